"""Doing a job. It reads its own rows and returns only aggregates, so it can run anywhere."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from monitor.config.model import Model
from monitor.ingest.packed import PackedRows, stacked
from monitor.ingest.reader import Reader, rows_in
from monitor.ingest.rows import Rows, without_open_outcomes
from monitor.measure.features import profile_by_column
from monitor.measure.open_stays import status_of_stays
from monitor.measure.partitions import partition
from monitor.measure.periods import WindowOrder, measure_window
from monitor.pipeline.jobs import Job
from monitor.pipeline.memory import release_memory_of
from monitor.pipeline.pools import measure_pool
from monitor.results.calendar import Calendar
from monitor.results.counts import ReferenceProfile
from monitor.results.fingerprint import config_fingerprint, fingerprint
from monitor.results.periods import Kind, Period, Window

Kept = dict[Window, PackedRows]


@dataclass(frozen=True)
class JobResults:
    # Windows that hold no row at all are left out. None where the standing result stands.
    periods: Mapping[Window, Period | None] = field(default_factory=dict)
    profiles: Mapping[Window, ReferenceProfile] = field(default_factory=dict)
    pools: Mapping[tuple[Kind, str], Period] = field(default_factory=dict)  # by kind and digest
    rows_read: int = 0
    rows_dropped: int = 0

    def __add__(self, later: "JobResults") -> "JobResults":
        return JobResults(
            {**self.periods, **later.periods},
            {**self.profiles, **later.profiles},
            {**self.pools, **later.pools},
            self.rows_read + later.rows_read,
            self.rows_dropped + later.rows_dropped,
        )


def do_job(reader: Reader, job: Job) -> JobResults:
    kept: Kept = {}
    for batch in job.batches:
        kept |= _read(reader, batch)
    profiles = dict(job.profiles)
    for order in job.to_profile:
        if profile := order.result(_profile([kept[w] for w in order.windows], reader.model)):
            profiles[order.span] = profile

    periods, rows_read, rows_dropped = {}, 0, 0
    for window in sorted(job.to_measure):
        rows = kept[window].unpacked()
        if len(rows.frame) or rows.findings or rows.scored:
            periods[window] = _window(rows, reader, _order(window, job, profiles, reader.model))
            dropped = sum(finding.rows for finding in rows.findings if finding.dropped)
            rows_read, rows_dropped = rows_read + rows.predictions + dropped, rows_dropped + dropped

    unread = {w: period for w, period in job.standing.items() if w not in job.to_measure}
    windows = unread | {w: fresh or job.standing[w] for w, fresh in periods.items()}
    pools = dict(_pools(reader, job, [windows[w] for w in sorted(windows)], kept))
    return JobResults(periods, profiles, pools, rows_read, rows_dropped)


def _read(reader: Reader, windows: Sequence[Window]) -> Kept:
    rows = reader.read(Window(windows[0].start, windows[-1].end))
    partition(rows.frame, reader.model.shown_dimensions)  # refuses an id given as a subgroup
    kept = {window: PackedRows.of(rows_in(rows, window, reader.model)) for window in windows}
    size = rows.predictions
    del rows
    release_memory_of(size)
    return kept


def _profile(parts: Sequence[PackedRows], model: Model) -> ReferenceProfile | None:
    if not any(part.size for part in parts):
        return None

    def columns(roles: list[str]) -> pd.DataFrame:
        if "event" not in roles or "open" not in parts[0].columns:
            return stacked(parts, roles)
        return without_open_outcomes(stacked(parts, [*roles, "outcome", "known", "open"]))[roles]

    return profile_by_column(columns, model)


def _order(
    window: Window, job: Job, profiles: Mapping[Window, ReferenceProfile], model: Model
) -> WindowOrder:
    reference, standing = model.reference_on(window.start), job.standing.get(window)
    span = Calendar.of(model).whole_windows(reference) if reference else None
    profile = profiles.get(span) if span and window.start >= span.start else None
    status, held = job.to_measure[window]
    newest = max((one for one in profiles if one.start <= window.start), default=None)
    known = standing.fingerprint if standing else None
    return WindowOrder(window, status, profile, known, held, profiles[newest] if newest else None)


def _window(rows: Rows, reader: Reader, order: WindowOrder) -> Period | None:
    model = reader.model
    status = status_of_stays(rows.frame, model, order.window, order.status, reader.as_of)
    order, still_open = replace(order, status=status), ""
    if status == "mature" and "open" in rows.frame:
        rows = replace(rows, frame=without_open_outcomes(rows.frame))
        still_open = str(rows.frame["open"].sum())
    digest = fingerprint(
        rows.frame["content"].to_numpy().tobytes(),
        repr((rows.site_findings, rows.site_scores, order.held_sites)),
        config_fingerprint(model),
        status + still_open,
        order.profile.fingerprint if order.profile else "",
        *map(repr, order.rank_edges),
        order.newest.joint_key if order.newest else "",
    )
    return None if digest == order.known_fingerprint else measure_window(rows, model, order, digest)


def _pools(
    reader: Reader, job: Job, windows: Sequence[Period], kept: Kept
) -> Iterator[tuple[tuple[Kind, str], Period]]:
    """Empties `kept` as it goes, to make room."""
    orders = [o for rule in job.to_pool if (o := rule.order(windows)) and not o.is_current]
    wanted = [[member.span for member in order.members] for order in orders]
    for batch in job.spare:
        if members := [w for w in batch if any(w in spans for spans in wanted)]:
            kept |= _read(reader, members)
    parts = [[kept[w].without("number:", "content", "repeats") for w in spans] for spans in wanted]
    kept.clear()
    for order in orders:
        size = sum(part.size for part in parts[0])
        release_memory_of(size)
        yield (order.kind, order.digest), measure_pool(reader, order, parts.pop(0))
        release_memory_of(size)
