"""Reading the rows that a decision rests on."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from os import PathLike
from pathlib import Path

from monitor.api.arguments import naming_bad_arguments
from monitor.config.load import load_config
from monitor.config.model import ScoreKind
from monitor.config.sources import LabelValue
from monitor.decisions.cohort import Cohort
from monitor.decisions.loading import configured_cohort, more_columns, table_cohort
from monitor.decisions.selection import Names, Selection
from monitor.ingest.table import TableSpec
from monitor.sources.frames import Frame


@naming_bad_arguments
def from_frame(
    frame: Frame,
    score: str,
    label: str,
    threshold: float | None = None,
    *,
    positive: LabelValue | None = None,
    negative: LabelValue | list[LabelValue] | None = None,
    by: str | Sequence[str | Sequence[str]] = (),
    subject: str | None = None,
    score_kind: ScoreKind = "probability",
    time: str | None = None,
    weeks: float | None = None,
    id: str | None = None,
    event_time: str | None = None,
    challenger: Names = (),
    challenger_threshold: float | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    slices: Mapping[str, Names] | None = None,
    where: Names = (),
) -> Cohort:
    """Reads a data frame whose outcomes are all in, and gives the cohort that a decision takes.

    The first arguments are those of `evaluate`; `threshold` is the one in use today. `time`, `id`,
    `event_time` and `challenger` name more columns. `weeks` says how long the rows took to arise.
    `start`, `end` (exclusive) and `slices`, such as {"site": "North"}, keep only some rows.
    So does `where`, which holds conditions on columns, such as "age>65 & stay<=4".
    """
    spec = TableSpec(
        score, label, threshold, positive, negative, [by] if isinstance(by, str) else by, subject,
        score_kind, extra=more_columns(time, event_time, id),
    )  # fmt: skip
    selection = Selection(start, end, slices, challenger, challenger_threshold, where)
    return table_cohort(frame, spec, selection, weeks)


@naming_bad_arguments
def from_config(
    config: str | PathLike[str] = "riskwatch.toml",
    model: str | None = None,
    *,
    challenger: Names = (),
    challenger_threshold: float | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    slices: Mapping[str, Names] | None = None,
    where: Names = (),
    inputs: bool = False,
) -> Cohort:
    """Reads a configured model's mature windows from its source, and gives them as a cohort.

    The source is seen as of the last run. With no `start`, the rows are those
    of the newest `trailing` windows, as in the report's headline.
    `challenger` names configured challengers or other columns, in place of all that are configured.
    `where` holds conditions on watched inputs. With `inputs`, `misses` gives each input too.
    """
    selection = Selection(start, end, slices, challenger, challenger_threshold, where, inputs)
    return configured_cohort(load_config(Path(config)), model, selection, datetime.now(UTC))
