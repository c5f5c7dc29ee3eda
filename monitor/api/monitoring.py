"""Running a config, and reading what is stored."""

from datetime import UTC, date, datetime
from os import PathLike
from pathlib import Path
from typing import get_args

import pandas as pd

from monitor.api.arguments import naming_bad_arguments
from monitor.config.as_of import parse_as_of
from monitor.config.load import load_config
from monitor.decisions.selection import Selection
from monitor.errors import InputError, RiskwatchError
from monitor.export.stored import FIELDS, Pooling, What, stored_records
from monitor.pipeline.run import RunOptions
from monitor.pipeline.summary import run_and_sum_up, send_what_is_due
from monitor.pipeline.views import store_as_of
from monitor.store.database import Store
from monitor.store.snapshots import load_snapshot
from monitor.text.freshness import aged_unless_just_run


@naming_bad_arguments
def run(
    config: str | PathLike[str] = "riskwatch.toml",
    model: str | None = None,
    *,
    as_of: date | str | None = None,
    full: bool = False,
) -> pd.DataFrame:
    """Does what `riskwatch run` does, messages included, and gives a row for each model.

    A model that fails has its `error` in its row. If all fail, the first error is raised.
    `result.attrs["not_sent"]` says which messages could not be sent.
    """
    if full not in (True, False):
        raise InputError('"full" must be True or False.')
    loaded = load_config(Path(config))
    store = Store(loaded.store.url)
    options = RunOptions(parse_as_of(as_of, "as_of"), bool(full) or None)
    summaries = run_and_sum_up(loaded, loaded.select(model), store, options)
    delivered = send_what_is_due(loaded, store, reports=as_of is None)
    errors = [s.outcome for s in summaries if isinstance(s.outcome, RiskwatchError)]
    if len(errors) == len(summaries):
        raise errors[0]
    result = pd.DataFrame(summary.record() for summary in summaries)
    result.attrs["not_sent"] = list(delivered.failures)
    return result


@naming_bad_arguments
def read_results(
    config: str | PathLike[str] = "riskwatch.toml",
    what: What = "metrics",
    model: str | None = None,
    *,
    period: Pooling = "window",
    start: date | str | None = None,
    end: date | str | None = None,
    as_of: date | str | None = None,
    published: bool = False,
) -> pd.DataFrame:
    """Gives the records of `riskwatch export`. Small groups are protected only if `published`.

    With `as_of`, they are worked out from the source as of that time, and the store is not used.
    """
    for name, value, kind in (("what", what, What), ("period", period, Pooling)):
        if value not in get_args(kind):
            raise InputError(f'"{name}" must be one of: {", ".join(get_args(kind))}.')
    loaded, dates, records = load_config(Path(config)), Selection(start, end).dates, []
    models, moment = loaded.select(model), parse_as_of(as_of, "as_of")
    with store_as_of(loaded, models, moment) as store, store.reading() as connection:
        for chosen in models:
            snapshot = load_snapshot(
                connection, chosen.name, curves=False, small_slices=not published
            )
            if snapshot:
                snapshot = aged_unless_just_run(snapshot, loaded.service, datetime.now(UTC))
                records += stored_records(snapshot, what, period, dates)
    frame = pd.DataFrame(records, columns=list(FIELDS[what]))
    figures: tuple[str, ...] = (
        "before",
        "after",
        "value",
        "ci_low",
        "ci_high",
        "target",
        "weeks_needed",
    )
    figures += ("reference", "reference_ci_low", "reference_ci_high")
    return frame.astype({name: float for name in figures if name in frame})
