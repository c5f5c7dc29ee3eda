"""Every gauge, declared once. The collector and the check of the docs read this list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from monitor.stats.metrics import METRICS, Metric, Needs

MODEL = ("model",)
SLICE = (*MODEL, "dimension", "group")
ALERT = (*SLICE, "rule", "topic", "severity", "id")
REQUIREMENT = (*SLICE, "metric")
INTERIM = (*SLICE, "metric", "within_days")
CHALLENGER = (*SLICE, "challenger", "metric", "at")


@dataclass(frozen=True)
class Gauge:
    name: str  # without the prefix
    labels: tuple[str, ...]
    help: str
    has_interval: bool = False  # adds _ci_low and _ci_high


class Reading(NamedTuple):
    """One series. The labels' values are in the order that its gauge declares."""

    name: str
    labels: tuple[str, ...]
    value: float


class InBaseUnits(NamedTuple):
    """A metric as Prometheus's conventions want it, with no hours or days."""

    name: str
    scale: float
    meaning: str


_SECONDS = {"days": 86400, "hours": 3600}
_RENAMED = {
    "flags_per_100_days": InBaseUnits(
        "flags_per_patient_day",
        0.01,
        "Alarms for each day from a stay's first counted score to its last.",
    ),
}


def in_base_units(metric: Metric) -> InBaseUnits:
    if metric.unit in _SECONDS:
        meaning = re.sub(metric.unit, "seconds", metric.meaning, flags=re.IGNORECASE)
        meaning = meaning[0].upper() + meaning[1:]
        return InBaseUnits(f"{metric.name}_seconds", _SECONDS[metric.unit], meaning)
    return _RENAMED.get(metric.name, InBaseUnits(metric.name, 1, metric.meaning))


def _of_metric(metric: Metric, prefix: str, period: str) -> Gauge:
    name, _, meaning = in_base_units(metric)
    return Gauge(prefix + name, SLICE, f"{meaning} Of {period}.", metric.interval != "none")


LATEST_METRICS = tuple(
    m for m in METRICS.values() if not (Needs.LABELS in m.needs or m.of_label_feed)
)

METRIC_GAUGES = (
    *(_of_metric(metric, "", "the newest mature windows") for metric in METRICS.values()),
    *(_of_metric(metric, "latest_", "the last window that ended") for metric in LATEST_METRICS),
)

# fmt: off
OTHER_GAUGES = (
    Gauge("labelled", SLICE, "Predictions with a known outcome, in the newest mature windows."),
    Gauge("positives", SLICE, "Events in the newest mature windows."),
    Gauge("early_estimate", (*SLICE, "metric", "basis"),
          "An outcome metric of a window whose labels are still due.", has_interval=True),
    Gauge("interim", INTERIM, "An outcome metric that counts only events within some days.",
          has_interval=True),
    Gauge("interim_reference", INTERIM, "The reference's figure, within the same days."),
    Gauge("challenger_difference", CHALLENGER,
          "Challenger minus champion, in the newest mature windows.", has_interval=True),
    Gauge("challenger_verdict", CHALLENGER,
          "1 if the challenger is better, -1 if worse, 0 if not distinguishable."),
    Gauge("drift_psi", (*SLICE, "feature"), "Population stability index against the reference."),
    Gauge("drift_detected", (*SLICE, "feature"), "1 if the input has drifted, else 0."),
    Gauge("drift_seasonal", (*SLICE, "feature"), "1 if it drifted as a year before, else 0."),
    Gauge("missing_ratio", (*SLICE, "feature"), "Share of the input's values that are missing."),
    Gauge("evidence_ratio", (*SLICE, "rule"),
          "Evidence for a paging rule, as a share of the firing level."),
    Gauge("window_noise", (*SLICE, "rule"),
          "Standard deviation between windows, beyond chance, that a paging rule allows for."),
    Gauge("new_slice", SLICE, "1 while a new site or group is judged by its own scores."),
    Gauge("standing_gap", (*SLICE, "rule"),
          "1 if a slice was below target in the reference, or accepted."),
    Gauge("cannot_tell", SLICE, "1 if the evidence is old or unsound, overall or at a site."),
    Gauge("verdict_info", (*SLICE, "verdict", "summary"),
          "1, with the report's verdict and its sentence. Overall and by site."),
    Gauge("requirement_state", REQUIREMENT,
          "1 if a requirement is met, -1 if it is not, 0 if it is undecided."),
    Gauge("requirement_target", REQUIREMENT, "The figure that the metric is held to."),
    Gauge("requirement_wait_seconds", REQUIREMENT,
          "About how much longer an undecided requirement needs: the report's weeks needed."),
    Gauge("requirement_info", (*REQUIREMENT, "title", "target", "figure", "dates", "state"),
          "1, with the words of a row of the report's table of requirements."),
    Gauge("alert_firing", ALERT, "1 for each alert that is firing."),
    Gauge("alert_acknowledged", ALERT, "1 if a firing alert is acknowledged, else 0."),
    Gauge("alert_info", (*MODEL, "id", "lead", "summary"),
          "1, with the words of a firing alert. Lead is false if another explains it better."),
    Gauge("alerts_firing", (*MODEL, "severity"), "How many alerts are firing."),
    Gauge("recall_floor", MODEL, "The recall that the config asks for."),
    Gauge("threshold", MODEL, "The score at which the model flags today."),
    Gauge("site_threshold", SLICE, "The same, at a site that has its own."),
    Gauge("silences", MODEL, "How many silences are in force."),
    Gauge("alerts_silenced", MODEL, "How many alerts they hold back."),
    Gauge("period_start_timestamp_seconds", (*MODEL, "period"),
          "Start of the predictions behind the trailing, latest, early or drift gauges."),
    Gauge("period_end_timestamp_seconds", (*MODEL, "period"), "Their end, exclusive."),
    Gauge("results_timestamp_seconds", MODEL, "The as-of time of the stored results."),
    Gauge("newest_prediction_timestamp_seconds", MODEL,
          "When the newest prediction was made, rounded up to a 28th of a window."),
    Gauge("newest_label_timestamp_seconds", MODEL,
          "The day on which a label of a recent prediction last became known."),
    Gauge("finding_rows", (*MODEL, "reason"), "Rows with a data-quality finding, in all history."),
    Gauge("series_dropped", MODEL, "Series left out because the model is over max_series."),
    Gauge("series_limit", (), "The max_series setting: how many series a model's slices may have."),
    Gauge("last_success_timestamp_seconds", MODEL, "When the last successful run ended."),
    Gauge("run_duration_seconds", MODEL, "How long the last successful run took."),
    Gauge("run_rows_read", MODEL, "Predictions that the last successful run read."),
    Gauge("run_rows_rejected", MODEL, "Predictions that the last successful run could not use."),
    Gauge("run_failures", MODEL, "Runs that have failed since the last success."),
    Gauge("run_interval_seconds", (), "The time between runs."),
    Gauge("outbox_messages", (), "Messages that wait to be sent."),
    Gauge("outbox_oldest_timestamp_seconds", (), "When the oldest waiting message was written."),
    Gauge("outbox_abandoned_messages", (), "Messages that were ever given up on."),
    Gauge("config_up", (), "0 while a changed config cannot be used, else 1."),
    Gauge("store_up", (), "1 if this scrape could read the store, else 0."),
    Gauge("build_info", ("version",), "1, with the version of riskwatch."),
)
# fmt: on


def families() -> Iterator[Gauge]:
    """With the bounds of each interval as gauges of their own."""
    for gauge in (*METRIC_GAUGES, *OTHER_GAUGES):
        yield gauge
        if gauge.has_interval:
            for suffix, side in (("ci_low", "Lower"), ("ci_high", "Upper")):
                text = f"{side} bound of the 95% interval of riskwatch_{gauge.name}."
                yield Gauge(f"{gauge.name}_{suffix}", gauge.labels, text)
