"""Which patients and inputs account for a change."""

from datetime import date
from os import PathLike
from pathlib import Path

import pandas as pd

from monitor.api.arguments import naming_bad_arguments
from monitor.config.load import load_config
from monitor.decisions.selection import Selection
from monitor.errors import InputError
from monitor.export.explanations import EXPLANATION_FIELDS
from monitor.pipeline.explaining import explain_stored
from monitor.results.slices import OVERALL, Slice


@naming_bad_arguments
def explain(
    config: str | PathLike[str] = "riskwatch.toml",
    model: str | None = None,
    *,
    alert: str | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    slices: dict[str, str] | None = None,
) -> pd.DataFrame:
    """The records of `riskwatch explain`, for an `alert`'s id or for any dates.

    `slices` may name one site or group, such as {"site": "North"}. `result.attrs["notes"]` says
    which windows were used, if they are not the dates that were asked for.
    """
    key, *more = [Slice(name, str(group)) for name, group in (slices or {}).items()] or [OVERALL]
    if more:
        raise InputError('"slices" can name only one site or group.')
    found = explain_stored(
        load_config(Path(config)), model, alert, Selection(start, end).dates, key
    )
    frame = pd.DataFrame(found.records, columns=list(EXPLANATION_FIELDS))
    frame.attrs["notes"] = list(found.notes)
    return frame
