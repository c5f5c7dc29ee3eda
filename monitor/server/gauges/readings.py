"""One model's stored results as series. Nothing is computed, and undefined values are left out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import accumulate

import numpy as np
import sqlalchemy as sa

from monitor.config.model import Model
from monitor.results.calendar import DAY, Calendar
from monitor.results.counts import TIME_STEPS
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.results.too_few import NOT_ENOUGH, published
from monitor.server.gauges.catalog import LATEST_METRICS, Reading, in_base_units
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS, Metric
from monitor.store.periods import current, load_periods
from monitor.store.runs import standing
from monitor.store.snapshots import load_snapshot
from monitor.store.tables import periods
from monitor.text.requirements import Row, Table
from monitor.text.verdict import ShownVerdict, verdict

_VERDICTS = {"better": 1, "not distinguishable": 0, "worse": -1}
_WEEK = timedelta(weeks=1).total_seconds()
_STATES = {"met": 1, "undecided": 0, "not met": -1}


def model_readings(
    connection: sa.Connection, model: Model, max_series: int, days_old: int | None
) -> list[Reading]:
    calendar = Calendar.of(model)
    # Those whose labels are due, and the open one and a mature one at either end.
    recent = int(calendar.wait / timedelta(days=365) * calendar.per_year) + 3
    snapshot = load_snapshot(connection, model.name, windows=recent, curves=False)
    if snapshot is None:
        return _verdict(model, OVERALL, verdict(model, None, runs=standing(connection, model.name)))
    snapshot = replace(snapshot, days_old=days_old)
    latest = next((w for w in reversed(snapshot.windows) if w.status != "open"), None)
    early = _newest(snapshot, {e.window_start for e in snapshot.estimates if _is_early(e.basis)})
    early = early or _newest(snapshot, {e.window_start for e in snapshot.estimates})
    drift = _newest(snapshot, {d.window_start for d in snapshot.drift})

    withheld = snapshot.trailing.withheld if snapshot.trailing else frozenset()
    table = Table.of(snapshot).by_slice
    required = [row for key in table if key not in withheld for row in table[key]]

    of_slices = [
        *_trailing(snapshot),
        *(_metrics(model.name, latest, LATEST_METRICS, "latest_") if latest else ()),
        *(_early(snapshot, early) if early else ()),
        *(_drift(snapshot, drift) if drift else ()),
        *_status(snapshot),
        *(reading for row in required for reading in _requirement_details(model, row)),
    ]
    # A site without a verdict could fail unseen, so verdicts are never dropped.
    verdicts = list(_verdicts(snapshot, model))
    room = max_series - len(verdicts)
    dimensions = ["overall", *model.shown_dimensions]
    # Every slice's states come before any slice's figures, which take some thirty times the room.
    states = [reading for row in required for reading in _requirement_state(model, row)]
    kept = _within_limit(states, dimensions, room)
    kept += _within_limit(of_slices, dimensions, room - len(kept))
    shown = {"trailing": snapshot.trailing, "latest": latest, "early": early, "drift": drift}
    return [
        *verdicts,
        *kept,
        Reading("series_dropped", (model.name,), len(states) + len(of_slices) - len(kept)),
        *_alerts(snapshot),
        *_context(snapshot, model, {name: period for name, period in shown.items() if period}),
        *_freshness(connection, snapshot, calendar),
    ]


def _is_early(basis: str) -> bool:
    return basis == "early_estimate"


def _newest(snapshot: Snapshot, starts: set[date]) -> Period | None:
    """The newest of these windows that has ended, else the open one."""
    windows = [window for window in snapshot.windows if window.start in starts]
    return max(windows, key=lambda w: (w.status != "open", w.start), default=None)


def _estimate(
    name: str, labels: tuple[str, ...], estimate: Estimate, scale: float = 1
) -> Iterator[Reading]:
    parts = {"": estimate.value, "_ci_low": estimate.ci_low, "_ci_high": estimate.ci_high}
    for suffix, value in parts.items():
        if value is not None:
            yield Reading(name + suffix, labels, value * scale)


def _metrics(
    model: str, period: Period, metrics: Iterable[Metric], prefix: str = ""
) -> Iterator[Reading]:
    for metric in metrics:
        name, scale, _ = in_base_units(metric)
        for key, result in period.slices.items():
            estimate = published(result, metric.name)
            yield from _estimate(prefix + name, (model, *key), estimate, scale)


def _trailing(snapshot: Snapshot) -> Iterator[Reading]:
    model, pool = snapshot.model, snapshot.trailing
    if pool is None:
        return
    yield from _metrics(model, pool, METRICS.values())
    for key, result in pool.slices.items():
        yield from _estimate("labelled", (model, *key), Estimate(result.labelled))
        yield from _estimate("positives", (model, *key), Estimate(result.positives))
    for c in pool.advice.comparisons if pool.advice else ():
        if (
            c.slice in pool.slices
            and published(pool.slices[c.slice], c.metric).reason != NOT_ENOUGH
        ):
            labels = (model, *c.slice, c.challenger, c.metric, c.at)
            yield from _estimate("challenger_difference", labels, c.difference)
            if c.verdict:
                yield Reading("challenger_verdict", labels, _VERDICTS[c.verdict])


def _early(snapshot: Snapshot, window: Period) -> Iterator[Reading]:
    for e in snapshot.estimates:
        if e.window_start == window.start:
            labels = (snapshot.model, *e.slice, e.metric, e.basis)
            yield from _estimate("early_estimate", labels, e.estimate)


def _drift(snapshot: Snapshot, window: Period) -> Iterator[Reading]:
    for d in snapshot.drift:
        if d.window_start == window.start:
            labels = (snapshot.model, *d.slice, d.feature)
            yield Reading("drift_psi", labels, d.psi)
            yield Reading("drift_detected", labels, d.drifted)
            yield Reading("drift_seasonal", labels, d.seasonal)
            yield Reading("missing_ratio", labels, d.missing_share)


def _status(snapshot: Snapshot) -> Iterator[Reading]:
    model, status = snapshot.model, snapshot.status
    withheld = snapshot.trailing.withheld if snapshot.trailing else frozenset()
    for chart in status.detections:
        if chart.slice not in withheld:
            yield Reading("evidence_ratio", (model, *chart.slice, chart.rule), chart.evidence)
            yield from _estimate(
                "window_noise", (model, *chart.slice, chart.rule), Estimate(chart.noise)
            )
    for one in status.interim:
        labels = (model, *one.slice, one.metric, str(one.days))
        yield from _estimate("interim", labels, one.estimate)
        if one.reference:
            yield from _estimate("interim_reference", labels, Estimate(one.reference.value))
    yield from (Reading("new_slice", (model, *new.slice), 1) for new in status.new_slices)
    for key, rule in sorted({(gap.slice, gap.rule) for gap in status.standing_gaps}):
        if key not in withheld:
            yield Reading("standing_gap", (model, *key, rule), 1)


def _requirement_state(model: Model, row: Row) -> Iterator[Reading]:
    one = row.requirement
    labels = (model.name, *one.slice, one.metric)
    yield Reading("requirement_state", labels, _STATES[one.state])
    yield from _estimate("requirement_wait_seconds", labels, Estimate(one.weeks_needed), _WEEK)


def _requirement_details(model: Model, row: Row) -> Iterator[Reading]:
    one = row.requirement
    labels = (model.name, *one.slice, one.metric)
    yield from _estimate("requirement_target", labels, Estimate(one.target))
    cells = (row.metric, row.target, row.figure, row.dates, row.outcome)
    yield Reading("requirement_info", (*labels, *cells), 1)


def _verdicts(snapshot: Snapshot, model: Model) -> Iterator[Reading]:
    periods = [period for period in (snapshot.trailing, *snapshot.windows[-2:]) if period]
    shown = [key for period in periods for key in period.slices]
    for key in dict.fromkeys([OVERALL, *shown, *(d.slice for d in snapshot.status.doubts)]):
        if key == OVERALL or key.dimension == "site":
            yield from _verdict(model, key, verdict(model, snapshot, key))


def _verdict(model: Model, key: Slice, shown: ShownVerdict) -> list[Reading]:
    labels = (model.name, *key)
    return [
        Reading("cannot_tell", labels, bool(shown.blindness)),
        Reading("verdict_info", (*labels, shown.state, shown.sentence), 1),
    ]


def _within_limit(readings: Sequence[Reading], dimensions: list[str], limit: int) -> list[Reading]:
    """Whole slices, in the config's order, so that no value is left without its interval."""
    sizes = Counter(Slice(*reading.labels[1:3]) for reading in readings)
    rank = {name: position for position, name in enumerate(dimensions)}
    ordered = sorted(sizes, key=lambda key: (rank.get(key.dimension, len(rank)), key))
    totals = accumulate(sizes[key] for key in ordered)
    kept = {OVERALL, *(key for key, total in zip(ordered, totals, strict=True) if total <= limit)}
    return [reading for reading in readings if reading.labels[1:3] in kept]


def _alerts(snapshot: Snapshot) -> Iterator[Reading]:
    model = snapshot.model
    for severity in ("page", "warning"):
        firing = sum(alert.severity == severity for alert in snapshot.firing)
        yield Reading("alerts_firing", (model, severity), firing)
    for alert in snapshot.firing:
        labels = (model, *alert.slice, alert.rule, alert.topic, alert.severity, alert.id)
        yield Reading("alert_firing", labels, 1)
        yield Reading("alert_acknowledged", labels, alert.acknowledged_at is not None)
        # Apart from the state, since the words change with each run and must not page again.
        yield Reading("alert_info", (model, alert.id, str(alert.lead).lower(), alert.summary), 1)


def _context(snapshot: Snapshot, model: Model, shown: dict[str, Period]) -> Iterator[Reading]:
    calendar, labels = Calendar.of(model), (model.name,)
    yield Reading("results_timestamp_seconds", labels, snapshot.as_of.timestamp())
    yield from _estimate("recall_floor", labels, Estimate(model.alerts.recall_floor))
    yield from _thresholds(snapshot, model, calendar.today(snapshot.as_of))
    silences = (silence.moments(model.zone) for silence in model.silences)
    yield Reading("silences", labels, sum(start <= snapshot.as_of < end for start, end in silences))
    yield Reading("alerts_silenced", labels, len(snapshot.silenced))
    for name, period in shown.items():
        for edge, day in (("start", period.start), ("end", period.end)):
            moment = calendar.midnight(day).timestamp()
            yield Reading(f"period_{edge}_timestamp_seconds", (*labels, name), moment)
    rows: Counter[str] = Counter()
    for finding in snapshot.findings:
        rows[finding.reason] += finding.rows
    for reason, count in rows.items():
        yield Reading("finding_rows", (*labels, reason), count)


def _thresholds(snapshot: Snapshot, model: Model, today: date) -> Iterator[Reading]:
    """Less any that the newest recorded flags contradict."""
    policy, newest = model.policy_on(today), snapshot.windows[-1] if snapshot.windows else None
    stated = [newest.threshold, *dict(newest.site_thresholds).values()] if newest else []

    def is_true(threshold: float | None) -> bool:
        return threshold is not None and (not model.predictions.flag or threshold in stated)

    if is_true(threshold := policy.threshold_at(None)):
        yield Reading("threshold", (model.name,), threshold or 0)
    for site, own in policy.site_thresholds:
        if is_true(policy.threshold_at(site)):
            yield Reading("site_threshold", (model.name, "site", site), own)


def _freshness(
    connection: sa.Connection, snapshot: Snapshot, calendar: Calendar
) -> Iterator[Reading]:
    if not snapshot.windows:
        return
    recent = (periods.c.kind == "window") & (periods.c.window_start >= snapshot.windows[0].start)
    windows = load_periods(connection, current(snapshot.model) & recent, (), counts=True)
    made, known = [], []
    for window in windows:
        if window.counts is None or not window.slices:
            continue
        start, end = calendar.midnight(window.start), calendar.midnight(window.end)
        for step in np.flatnonzero(window.counts.made[0].sum(axis=0))[-1:]:
            made.append(min(start + (end - start) * (int(step) + 1) / TIME_STEPS, snapshot.as_of))
        for day in np.flatnonzero(window.counts.arrivals[0])[-1:]:
            known.append(calendar.midnight(window.start + int(day) * DAY))
    for what, moments in (("prediction", made), ("label", known)):
        if moments:
            name = f"newest_{what}_timestamp_seconds"
            yield Reading(name, (snapshot.model,), max(moments).timestamp())
