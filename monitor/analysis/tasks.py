"""Units of work that read their own rows and return only aggregates, so they can run anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from monitor.analysis.advising import advise
from monitor.analysis.calendar import DAY, Calendar, Window
from monitor.analysis.features import make_yardstick
from monitor.analysis.fingerprint import config_fingerprint, fingerprint
from monitor.analysis.measuring import measure_slices
from monitor.analysis.privacy import withheld_slices
from monitor.analysis.reader import Reader
from monitor.analysis.rows import Rows, stack, to_sample
from monitor.analysis.slices import groups_split_by_case, partition
from monitor.analysis.tallying import tally_window
from monitor.config.model import Model
from monitor.results.periods import Kind, Period, Status, merge_findings
from monitor.results.slices import OVERALL
from monitor.results.tally import Yardstick
from monitor.sources.times import instant
from monitor.stats.intervals import Estimate
from monitor.stats.sample import Ints, Sample


@dataclass(frozen=True)
class WindowOrder:
    window: Window
    status: Status
    yardstick: Yardstick | None
    known_fingerprint: str | None  # of the stored result, which stands if nothing has changed


@dataclass(frozen=True)
class WindowResults:
    periods: Mapping[Window, Period | None]  # None where the stored result stands
    rows_read: int
    rows_dropped: int


def measure_windows(reader: Reader, orders: Sequence[WindowOrder]) -> WindowResults:
    """Windows that hold no row at all are left out."""
    model = reader.model
    rows = reader.read(Window(orders[0].window.start, orders[-1].window.end))
    partition(rows.frame, model.dimensions)  # refuses an id given as a subgroup before any work
    settings = config_fingerprint(model)
    periods: dict[Window, Period | None] = {}
    for order in orders:
        part = _within(rows, order.window, model)
        if part.frame.empty and not part.findings:
            continue
        digest = fingerprint(
            part.frame["content"].to_numpy().tobytes(),
            repr(part.findings),
            settings,
            order.status,
            order.yardstick.fingerprint if order.yardstick else "",
        )
        unchanged = digest == order.known_fingerprint
        periods[order.window] = None if unchanged else _measure_window(part, model, order, digest)
    dropped = sum(finding.rows for finding in rows.findings if finding.dropped)
    return WindowResults(periods, len(rows.frame) + dropped, dropped)


def _measure_window(rows: Rows, model: Model, order: WindowOrder, digest: str) -> Period:
    window, mature = order.window, order.status == "mature"
    period = Period(
        "window", *window, order.status, model.threshold_on(window.end - DAY), {},
        findings=rows.findings, fingerprint=digest,
    )  # fmt: skip
    if rows.frame.empty:
        return period
    parts = partition(rows.frame, model.dimensions)
    slices = measure_slices(model_sample(rows.frame, model), parts, mature=mature)
    if not (mature or model.labels.value):
        # Until an event is overdue, its absence says nothing.
        due = {"label_coverage": Estimate(None, reason="labels are still due")}
        slices = {k: replace(r, metrics={**r.metrics, **due}) for k, r in slices.items()}
    return replace(
        period,
        slices=slices,
        findings=merge_findings(
            [*rows.findings, *groups_split_by_case(rows.frame, model.dimensions)]
        ),
        withheld=withheld_slices(parts, model.min_cell),
        tally=tally_window(rows.frame, parts, model, window, mature, order.yardstick),
    )


def measure_pool(
    reader: Reader, kind: Kind, members: Sequence[Period], spans: Sequence[Window], digest: str
) -> Period:
    """Mature windows as one sample, with curves. `spans` cover them in pieces that are read."""
    model = reader.model
    windows = [Window(member.start, member.end) for member in members]
    frame = read_windows(reader, spans, windows, drop=("id", "number:"))
    members = [member for member in members if _is_still_whole(member, Rows(frame), model)]
    if not members:
        return Period(kind, windows[0].start, windows[-1].end, "mature", None, {})
    if len(members) < len(windows):
        frame = frame.loc[_positions(Rows(frame), members, model)]
    start, end = members[0].start, members[-1].end
    period = Period(kind, start, end, "mature", model.threshold_on(end - DAY), {})
    parts = partition(frame, model.dimensions)
    return replace(
        period,
        slices=measure_slices(model_sample(frame, model), parts, with_curves=True),
        withheld=withheld_slices(parts, model.min_cell, pooled_from=members),
        fingerprint=digest,
        advice=advise(frame, parts, model) if kind == "trailing" else None,
    )


def measure_yardstick(reader: Reader, spans: Sequence[Window]) -> Yardstick | None:
    frame = read_windows(reader, spans, spans, drop=("id",))
    return None if frame.empty else make_yardstick(frame, reader.model)


def read_windows(
    reader: Reader, spans: Sequence[Window], windows: Sequence[Window], drop: tuple[str, ...] = ()
) -> pd.DataFrame:
    """The rows of `windows`, read a span at a time, less the columns that start as in `drop`."""
    frames = []
    for span in spans:
        rows = reader.read(span)
        kept = [name for name in rows.frame.columns if not name.startswith(drop)]
        frames.append(rows.frame.loc[_positions(rows, windows, reader.model), kept])
    return stack(frames)


def model_sample(frame: pd.DataFrame, model: Model) -> Sample:
    timed = model.labels.time and model.labels.recorded
    return to_sample(frame, model.score_kind, model.label_lag if timed else None)


def _is_still_whole(window: Period, rows: Rows, model: Model) -> bool:
    """A window that was kept through a purge cannot be pooled from what is left of it."""
    outcome = _within(rows, window, model).frame["outcome"]
    events = window.slices[OVERALL].positives or 0
    return bool(len(outcome) >= 0.98 * window.predictions and (outcome == 1).sum() >= 0.98 * events)


def _positions(rows: Rows, windows: Sequence[Window | Period], model: Model) -> Ints:
    return np.concatenate([_within(rows, window, model).frame.index for window in windows])


def _within(rows: Rows, window: Window | Period, model: Model) -> Rows:
    calendar = Calendar.of(model)
    return rows.between(*(instant(calendar.midnight(day)) for day in (window.start, window.end)))
