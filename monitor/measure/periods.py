"""A window, or a whole table, measured."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import pandas as pd

from monitor.config.model import Model
from monitor.errors import InputError, did_you_mean
from monitor.ingest.flagging import stated_thresholds
from monitor.ingest.lookalikes import groups_that_look_alike
from monitor.ingest.rows import (
    Rows,
    local_days,
    sites_of,
    without_outcomes,
)
from monitor.ingest.table import TableSpec, load_table
from monitor.measure.counting import count_window
from monitor.measure.interim import count_interim
from monitor.measure.joint import with_joint_counts
from monitor.measure.nesting import find_nests
from monitor.measure.open_stays import funnel
from monitor.measure.partitions import partition
from monitor.measure.slices import measure_slices
from monitor.measure.weights import weigh, weigh_table, weighted_sample
from monitor.results.calendar import DAY
from monitor.results.counts import ReferenceProfile
from monitor.results.fingerprint import fingerprint
from monitor.results.periods import Period, Status, VersionDay, Window, merge_findings
from monitor.sources.frames import Frame
from monitor.sources.opening import group_role
from monitor.stats.intervals import Estimate
from monitor.stats.measure import applicable
from monitor.stats.metrics import METRICS
from monitor.stats.sample import Bools, Sample


@dataclass(frozen=True)
class WindowOrder:
    window: Window
    status: Status
    profile: ReferenceProfile | None
    known_fingerprint: str | None  # of the stored result, which stands if nothing has changed
    held_sites: tuple[str, ...] = ()
    # A new reference's own windows are counted in its bands and bins, even before it is in force.
    newest: ReferenceProfile | None = None

    @property
    def rank_edges(self) -> tuple[float, ...]:
        return self.newest.rank_edges if self.newest else ()


def measure_window(rows: Rows, model: Model, order: WindowOrder, digest: str) -> Period:
    window, mature = order.window, order.status == "mature"
    stated = stated_thresholds(rows.frame, model, window.end - DAY)
    period = Period(
        "window", *window, order.status, stated.common, {},
        findings=rows.findings, fingerprint=digest, site_findings=rows.site_findings,
        held_sites=order.held_sites, site_thresholds=stated.by_site, site_scores=rows.site_scores,
    )  # fmt: skip
    if rows.frame.empty:
        return period
    parts = partition(rows.frame, model.shown_dimensions)
    watched = parts[: 1 + len(model.dimensions)]
    held = (
        sites_of(rows.frame, model).isin(order.held_sites).to_numpy() if order.held_sites else None
    )
    interim = count_interim(rows.frame, watched, model, window, order.profile, order.rank_edges)
    if mature:
        rows = replace(rows, frame=weigh(rows.frame, model, held))
    slices = measure_slices(model_sample(rows.frame, model, held), parts, mature=mature)
    if not (mature or model.labels.value):
        # Until an event is overdue, its absence says nothing.
        due = {"label_coverage": Estimate(None, reason="labels are still due")}
        slices = {k: replace(r, metrics={**r.metrics, **due}) for k, r in slices.items()}
    counts = count_window(
        rows.frame, watched, model, window, mature, order.profile, held, order.rank_edges
    )
    counts = replace(counts, interim=interim)
    return replace(
        period,
        slices=slices,
        findings=merge_findings(
            [*rows.findings, *groups_that_look_alike(rows.frame, model.dimensions)]
        ),
        counts=with_joint_counts(counts, rows.frame, watched, model, order.newest, mature, held),
        funnel=funnel(rows.frame, mature),
        versions=_versions(rows.frame, model),
        nests=find_nests(parts),
    )


def _versions(frame: pd.DataFrame, model: Model) -> tuple[VersionDay, ...]:
    if not model.predictions.version:
        return ()
    version = frame[group_role(model.predictions.version)]
    known = frame[version.notna()]
    columns = sites_of(known, model), local_days(known, model.zone).tolist(), version.dropna()
    counts = Counter(zip(*columns, strict=True))
    return tuple(VersionDay(*key, rows) for key, rows in sorted(counts.items()))


def model_sample(frame: pd.DataFrame, model: Model, held: Bools | None = None) -> Sample:
    timed = model.labels.time and model.labels.recorded
    frame = frame if held is None else without_outcomes(frame, held)
    sample = weighted_sample(
        frame, model.risk_kind, model.has_score, model.label_lag if timed else None
    )
    return replace(sample, held=held)


def evaluate_table(
    table: Path | Frame,
    spec: TableSpec,
    metrics: Sequence[str] | None = None,
    with_curves: bool = False,
) -> Period:
    """A period of kind `table`, whose dates mean nothing."""
    for name in set(metrics or ()) - METRICS.keys():
        raise InputError(f'There is no metric "{name}".{did_you_mean(name, METRICS)}')
    frame, findings = load_table(table, spec)
    sample = weighted_sample(weigh_table(frame, spec), spec.score_kind, bool(spec.score))
    parts = partition(frame, spec.dimensions)
    wanted = [metric for metric in applicable(sample) if metrics is None or metric.name in metrics]
    return Period(
        "table",
        date.min,
        date.max,
        "mature",
        None if "flag" in spec.extra else spec.threshold,
        measure_slices(sample, parts, wanted, with_curves=with_curves),
        findings=findings,
        fingerprint=fingerprint(frame["subject"].to_numpy().tobytes(), sample.score.tobytes()),
        nests=find_nests(parts),
    )
