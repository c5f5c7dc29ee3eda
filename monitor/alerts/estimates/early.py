"""Outcome metrics for windows whose labels are still due."""

from collections.abc import Iterator
from math import exp, log, sqrt

import numpy as np

from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.alerts.estimates.arrival import Arrival
from monitor.results.counts import BAND_AXIS, CARE_AXIS, FLAGGED, MISSED
from monitor.results.status import EarlyEstimate
from monitor.stats.intervals import Z95, Estimate, wilson
from monitor.stats.measure import FEW
from monitor.stats.sample import Floats

_LEAST_KNOWN = 0.1  # the share of events that must be in, for any estimate to be given
_BATCH_DOUBT = 1.25  # how far one load may move a rate. Recall is a ratio, in which it cancels.
_SAMPLED = "labels are sampled, and the sample is not complete"
_PRIOR_ROWS = 50  # how many of a slice's own rows in a band count as much as everyone's rate


def early_estimates(
    maturing: CountSeries, arrival: Arrival, coverage: Floats, has_probability: bool
) -> Iterator[EarlyEstimate]:
    """`coverage` is the share of each slice's predictions that get a label in the end."""
    names = ["recall", "precision", "prevalence", *["observed_expected"] * has_probability]
    worth = maturing.repeats * maturing.design_effect()
    # Precision alone needs the labels of flags only.
    waiting = {
        name: Estimate(None, reason=_SAMPLED)
        for name in names
        if (arrival.sampled[FLAGGED] if name == "precision" else arrival.sampled.any())
    }
    for w, window in enumerate(maturing.windows):
        for at in np.flatnonzero(maturing.predictions[w]).tolist():
            events, known = maturing.events_by_flag[w, at], arrival.known[w, at]
            rows = maturing.unignored[w, at] * coverage[at]
            if not arrival.on_pace[at]:
                found = dict.fromkeys(
                    names, Estimate(None, reason="labels are not arriving at their usual pace")
                )
            elif (
                events.sum() < FEW
                or known[rows > 0].min(initial=1) < _LEAST_KNOWN
                or not rows.any()
            ):
                found = dict.fromkeys(names, Estimate(None, reason="too few events are in yet"))
            else:
                doubt, repeats = arrival.log_variance(known, at), worth[w, at]
                risk = maturing.risk[w, at].sum(axis=(CARE_AXIS, BAND_AXIS)) * coverage[at]
                found = {
                    "recall": adjusted_recall(events, known, doubt, repeats),
                    "precision": adjusted_rate(events[1:], rows[1:], known[1:], doubt[1:], repeats),
                    "prevalence": adjusted_rate(events, rows, known, doubt, repeats),
                    "observed_expected": adjusted_ratio(events, rows, risk, known, doubt, repeats),
                }
                if rows @ arrival.at_most[w, at] > _BATCH_DOUBT * (rows @ known):
                    reason = "too much depends on when labels were last loaded"
                    found |= dict.fromkeys(names[1:], Estimate(None, reason=reason))
            found |= waiting
            for name in names:
                yield EarlyEstimate(
                    window.start, maturing.slices[at], name, "early_estimate", found[name]
                )


# In these three, arrays are by flag and `doubt` is the variance of log `known`.


def adjusted_recall(events: Floats, known: Floats, doubt: Floats, repeats: float) -> Estimate:
    if not events.any():
        return Estimate(None, reason="no events are in")
    share = float(events[FLAGGED] / events.sum())
    comparable = bool(known.all())  # else every row is flagged, or none is
    odds, low, high = (
        x / max(1 - x, 1e-12) for x in (share, *wilson(share, events.sum() / repeats))
    )
    bounds = widened(odds, low, high, float(doubt.sum()) if comparable else 0.0)
    adjusted = np.array([odds, *bounds]) * (known[MISSED] / known[FLAGGED] if comparable else 1.0)
    return _estimate((adjusted / (1 + adjusted)).round(10))


def adjusted_rate(
    events: Floats, rows: Floats, known: Floats, doubt: Floats, repeats: float
) -> Estimate:
    if not rows.sum():
        return Estimate(None, reason="no flags")
    eventual = events / np.maximum(known, 1e-12)
    weights = eventual if eventual.any() else rows
    counts = _arrived(events, rows, weights / weights.sum(), doubt, repeats)
    share_in = events.sum() / eventual.sum() if eventual.any() else rows @ known / rows.sum()
    return _estimate(np.minimum(counts / share_in / rows.sum(), 1))


def adjusted_ratio(
    events: Floats, rows: Floats, risk: Floats, known: Floats, doubt: Floats, repeats: float
) -> Estimate:
    due = risk * known
    if due.sum() <= 0:
        return Estimate(None, reason="every predicted risk is 0")
    return _estimate(_arrived(events, rows, due / due.sum(), doubt, repeats) / due.sum())


def _estimate(figures: Floats) -> Estimate:
    value, low, high = figures.tolist()
    return Estimate(value, low, high, "delay_adjusted")


def _arrived(
    events: Floats, rows: Floats, weights: Floats, doubt: Floats, repeats: float
) -> Floats:
    """The events that are in, and bounds that allow for chance and for the curve."""
    count, size = float(events.sum()), max(float(rows.sum()), float(events.sum()))
    low, high = (bound * size for bound in wilson(count / size, size / repeats))
    log_variance = float(weights**2 @ np.where(weights > 0, doubt, 0))
    return np.array([count, *widened(count, low, high, log_variance)])


def widened(value: float, low: float, high: float, log_variance: float) -> tuple[float, float]:
    """An interval with an independent error of the logarithm added in."""
    if value <= 0:
        return 0.0, high * exp(Z95 * sqrt(log_variance))
    extra = Z95**2 * log_variance
    below, above = (sqrt(log(bound / value) ** 2 + extra) for bound in (low, high))
    return value * exp(-below), value * exp(above)


def label_free_estimates(maturing: CountSeries, reference: CountSeries) -> Iterator[EarlyEstimate]:
    """What the scores imply if each still means what it did in the reference."""
    # By slice, flag and band.
    rows, events, _ = reference.effective.over_windows().each(lambda a: a.sum(axis=CARE_AXIS))
    if not rows.any():
        return
    by_flag = (events[WHOLE].sum(axis=-1) + 0.5) / (rows[WHOLE].sum(axis=-1) + 1)
    everyone = (events[WHOLE] + by_flag[:, None]) / (rows[WHOLE] + 1)
    behind = rows + np.minimum(rows[WHOLE] + 1, _PRIOR_ROWS)
    rate = (events + (behind - rows) * everyone) / behind

    scored = maturing.bands.rows
    expected = (scored * rate).sum(axis=-1)
    variance = (scored * rate * (1 - rate) * (1 + scored / behind)).sum(axis=-1)
    for w, window in enumerate(maturing.windows):
        for at in np.flatnonzero(maturing.predictions[w]).tolist():
            for name, estimate in _implied(
                expected[w, at], variance[w, at], maturing.unignored[w, at]
            ):
                yield EarlyEstimate(window.start, maturing.slices[at], name, "label_free", estimate)


def _implied(expected: Floats, variance: Floats, rows: Floats) -> Iterator[tuple[str, Estimate]]:
    missed, flagged = expected
    total = missed + flagged
    recall_variance = (missed**2 * variance[FLAGGED] + flagged**2 * variance[MISSED]) / total**2
    for name, part, whole, spread in (
        ("recall", flagged, total, recall_variance),
        ("precision", flagged, rows[FLAGGED], variance[FLAGGED]),
        ("prevalence", total, rows.sum(), variance.sum()),
    ):
        if total < FEW or not whole:
            yield (
                name,
                Estimate(None, reason="no flags" if total >= FEW else "too few events expected"),
            )
            continue
        share = float(part / whole)
        size = share * (1 - share) * whole**2 / spread if spread else whole
        yield name, Estimate(share, *wilson(share, float(size)), "reference_calibrated")
