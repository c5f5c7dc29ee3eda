"""The newest version of the model beside the one before."""

from collections.abc import Sequence
from dataclasses import dataclass

from monitor.config.model import SCORE_CEILING, Model
from monitor.results.calendar import Calendar
from monitor.results.periods import SliceResult, has_care
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.results.too_few import NOT_ENOUGH
from monitor.stats.intervals import Estimate
from monitor.stats.measure import FEW
from monitor.stats.metrics import METRICS, Needs
from monitor.stats.pooling import difference, pooled

_METRICS = ("recall", "precision", "roc_auc", "observed_expected", "flag_rate")
# Recall without care rests on what scores meant in the reference, which a new version changes.
_UNDER_CARE = ("npv", "untreated_prevalence", "untreated_observed_expected", "flag_rate")
_WEEKS = 13  # of each version, the newest


@dataclass(frozen=True)
class VersionComparison:
    old: str
    new: str
    sites: Sequence[str]  # that have run both, if not all have
    rows: dict[str, tuple[Estimate, Estimate, Estimate]]  # by metric: old, new and the difference
    events: tuple[int, int]
    has_care: bool


def compare_versions(model: Model, snapshot: Snapshot, key: Slice) -> VersionComparison | None:
    """On the sites that have run both, so that a staged rollout compares like with like."""
    switches = [switch for switch in snapshot.status.switches if not switch.slice.excludes(key)]
    if not switches or key.dimension not in (OVERALL.dimension, "site"):
        return None
    old, new = switches[-1].old, switches[-1].new
    places = [key] if key != OVERALL else sorted({s.slice for s in switches if s.new == new})
    sites = [] if OVERALL in places else [place.group for place in places]
    before, after = (_results(model, snapshot, version, sites) for version in (old, new))
    rows, is_cared_for = {}, any(map(has_care, (*before, *after)))
    for metric in _UNDER_CARE if is_cared_for else _METRICS:
        if Needs.PROBABILITY not in METRICS[metric].needs or model.risk_kind != "rank":
            was, now = (_pooled(results, metric, model) for results in (before, after))
            rows[metric] = was, now, difference(now, was)
    events = sum(r.positives or 0 for r in before), sum(r.positives or 0 for r in after)
    return VersionComparison(old, new, sites, rows, events, is_cared_for)


def _results(
    model: Model, snapshot: Snapshot, version: str, sites: Sequence[str]
) -> list[SliceResult]:
    """Its newest mature windows or, until it has one, all of its windows."""
    keys = [Slice.of("site*version", (site, version)) for site in sites] or [
        Slice("version", version)
    ]
    count, results = _WEEKS * Calendar.of(model).per_year // 52, []
    for key in keys:
        every = [window.slices[key] for window in snapshot.windows if key in window.slices]
        results += ([result for result in every if result.positives is not None] or every)[-count:]
    return results


def _pooled(results: Sequence[SliceResult], metric: str, model: Model) -> Estimate:
    if metric != "flag_rate":
        results = [result for result in results if result.positives is not None]
        if sum(result.positives or 0 for result in results) < FEW:
            return Estimate(None, reason=NOT_ENOUGH if results else "outcomes are still due")

    def value(result: SliceResult, name: str) -> float:
        return result.metrics[name].value or 0

    def weight(result: SliceResult) -> float:
        if metric == "npv":
            return value(result, "true_negatives") + value(result, "false_negatives")
        if metric == "untreated_prevalence":
            return result.rows_of(metric)
        if metric == "untreated_observed_expected":  # the untreated rows, near enough
            treated_flags = result.rows_of("precision") - result.rows_of("untreated_prevalence")
            return (result.labelled or 0) - treated_flags
        if metric == "precision":
            return value(result, "true_positives") + value(result, "false_positives")
        if metric == "observed_expected" and model.counts_every_score:
            return result.predictions  # the events that single scores expect are not stored
        if metric == "observed_expected":
            risk = value(result, "mean_score") / SCORE_CEILING[model.score_kind]
            ratio = value(result, metric)
            return (result.positives or 0) / ratio if ratio else (result.labelled or 0) * risk
        return result.predictions if metric == "flag_rate" else result.positives or 0

    return pooled([(r.metrics[metric], weight(r)) for r in results if metric in r.metrics])
