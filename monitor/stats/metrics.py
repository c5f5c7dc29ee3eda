"""Every metric, declared once. The store, the report, the gauges and the docs read this list."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Flag, auto
from functools import cached_property
from typing import Any, Literal

import numpy as np

from monitor.stats.intervals import quantile_of_sorted
from monitor.stats.sample import UNKNOWN, Bools, Floats
from monitor.stats.totals import Totals


class Needs(Flag):
    """What a metric cannot exist without. Where it is lacking the metric is left out."""

    NOTHING = 0
    LABELS = auto()
    FLAGS = auto()  # always there; it marks the metrics that say something of who was flagged
    PROBABILITY = auto()
    THRESHOLD = auto()
    OVERRIDES = auto()
    CARE = auto()
    LABEL_TIMES = auto()
    STAYS = auto()  # each with all of its scores
    SCORE = auto()  # a model may give flags alone
    WEIGHTS = auto()  # labels are incomplete, for one of the next two reasons
    SAMPLING = auto()
    FOLLOW_UP = auto()


Formula = Callable[[Totals], Floats]
Masks = Callable[[Totals], tuple[Bools, Bools]]
Unit = Literal["count", "ratio", "number", "days", "hours"]
TrendSection = Literal["outcomes", "workload", "delays"]
Rows = Literal[
    "predictions", "flagged", "labelled", "events", "non-events", "labelled flags", "caught"
]
IntervalKind = Literal["none", "bootstrap", "proportion", "auc", "average_precision", "oe", "ece"]


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    meaning: str
    formula: Formula | None  # None if it takes the reference too. `measure/care.py` adds those
    needs: Needs = Needs.LABELS
    better: Literal["higher", "lower", "nearer"] | None = None
    ideal: float | None = None  # what "nearer" is nearer to
    unit: Unit = "ratio"
    interval: IntervalKind = "bootstrap"
    undefined: str = "no labelled predictions"  # the reason given when the formula has no value
    rows: Masks | None = None  # of a proportion: the rows that count, and the rows they are among
    # Shares of a population read best as percentages. Measures of the model match the config: 0.70.
    in_percent: bool = False
    decimals: int = 2
    trend: tuple[TrendSection, int] | None = None  # where the report draws it over time
    of_label_feed: bool = False  # it says nothing of the model, nor anything until labels are due
    # How it rests on counts, for a shareable report. One that declares none of these is left out.
    share_of: Rows | None = None
    scales_with: tuple[Rows, int] | None = None  # a count, and the power that it enters with
    is_free_of_counts: bool = False
    of_flagged: bool | None = None  # it needs the labels of flagged rows alone, or of unflagged
    beta: float = 0  # of an F score that a user chose

    def values(self, totals: Totals) -> Floats:
        """In the sample, and then in each resample."""
        assert self.formula is not None
        return self.formula(totals)

    @cached_property
    def is_outcome_rate(self) -> bool:
        return Needs.LABELS in self.needs and self.unit != "count"

    @cached_property
    def is_weighted(self) -> bool:
        """It has each label at its weight. Plain counts and label delays do not."""
        is_rate = self.is_outcome_rate and Needs.LABEL_TIMES not in self.needs
        return Needs.WEIGHTS in self.needs or (is_rate and not self.of_label_feed)

    @property
    def is_of_follow_up(self) -> bool:
        """Of what people did about flags."""
        return bool(self.needs & (Needs.OVERRIDES | Needs.CARE))

    @property
    def moves_with_threshold(self) -> bool:
        return Needs.FLAGS in self.needs and not self.is_of_follow_up

    @property
    def tells_models_apart(self) -> bool:
        return self.better is not None and not self.of_label_feed


def _count(name: str, title: str, meaning: str, formula: Formula, needs: Needs) -> Metric:
    return Metric(name, title, meaning, formula, needs, unit="count", interval="none")


def _proportion(
    name: str,
    title: str,
    meaning: str,
    rows: Masks,
    undefined: str,
    better: Literal["higher", "lower"] | None = None,
    needs: Needs = Needs.LABELS,
    **traits: Any,
) -> Metric:
    def formula(totals: Totals) -> Floats:
        hits, among = rows(totals)
        summed = totals.weighted if metric.is_weighted else totals.count
        part, whole = summed(hits & among, among)
        return np.asarray(part / whole)

    metric = Metric(
        name, title, meaning, formula, needs, better,
        interval="proportion", undefined=undefined, rows=rows, **traits,
    )  # fmt: skip
    return metric


def _estimated(name: str, title: str, what: str, formula: Formula) -> Metric:
    meaning = f"{what}, with each label counted at its weight."
    count = _count(f"estimated_{name}", title, meaning, formula, _CONFUSION | Needs.WEIGHTS)
    return replace(count, of_flagged=name.endswith("positives"))


def f_beta(totals: Totals, beta: float) -> Floats:
    weighted = (1 + beta**2) * totals.tp
    return np.asarray(weighted / (weighted + beta**2 * totals.fn + totals.fp))


def _all_rows(t: Totals) -> Bools:
    return np.ones(len(t.sample), bool)


def _overrides(t: Totals) -> tuple[Bools, Bools]:
    assert t.sample.overridden is not None
    return t.sample.overridden == 1, t.sample.flagged & (t.sample.overridden != UNKNOWN)


def _treated(t: Totals) -> Bools:
    assert t.sample.treated is not None
    return t.sample.treated


def _of_stays(t: Totals, name: str, rows: Floats | float = 1.0) -> Floats:
    return np.asarray(t.stays.total(getattr(t.sample, name) * rows)[0])


def _in_horizon(t: Totals) -> tuple[Bools, Bools]:
    assert t.sample.in_horizon is not None
    return t.sample.in_horizon, t.is_event


def _can_be_labelled(t: Totals) -> Bools:
    return _all_rows(t) if t.sample.exempt is None else ~t.sample.exempt


def _has_label(t: Totals) -> Bools:
    return np.asarray(t.sample.outcome != UNKNOWN)


def _lost(t: Totals) -> tuple[Bools, Bools]:
    assert t.sample.lost is not None
    return t.sample.lost, _can_be_labelled(t)


def _label_delay(t: Totals, quantile: float) -> Floats:
    assert t.sample.label_delay is not None
    delays = np.sort(t.sample.label_delay[np.isfinite(t.sample.label_delay)])
    return np.array([quantile_of_sorted(delays, quantile) if len(delays) else np.nan])


def _late_labels(t: Totals) -> Floats:
    assert t.sample.label_delay is not None and t.sample.label_late is not None
    return np.array([t.sample.label_late.sum() / np.isfinite(t.sample.label_delay).sum()])


_CONFUSION = Needs.LABELS | Needs.FLAGS
_OVERRIDES = Needs.FLAGS | Needs.OVERRIDES
_SAMPLED = Needs.FLAGS | Needs.SAMPLING
_RANKING = Needs.LABELS | Needs.SCORE
_CALIBRATION = Needs.LABELS | Needs.PROBABILITY
_DELAY = Needs.LABELS | Needs.LABEL_TIMES
_ONE_CLASS = "needs both events and non-events"

# fmt: off
_DECLARED = (
    _count("predictions", "Predictions", "Predictions made.", lambda t: t.rows, Needs.NOTHING),
    _count("flagged", "Flagged", "Predictions that raised a flag.",
           lambda t: t.flags, Needs.FLAGS),
    _proportion("flag_rate", "Flag rate", "Share of predictions that raised a flag.",
                lambda t: (t.sample.flagged, _all_rows(t)), "no predictions", needs=Needs.FLAGS,
                in_percent=True, trend=("workload", 1), share_of="predictions"),
    Metric("mean_score", "Mean score", "Average score, on the score's own scale.",
           lambda t: t.cells.total(t.sample.score)[0] / t.rows, Needs.SCORE, unit="number",
           decimals=3, trend=("workload", 2), is_free_of_counts=True),
    _proportion("override_rate", "Override rate", "Share of flags that a person overrode.",
                _overrides, "no flags", needs=_OVERRIDES, in_percent=True, trend=("workload", 3),
                share_of="flagged"),
    _proportion("label_coverage", "Label coverage", "Share of predictions whose outcome is known.",
                lambda t: (_has_label(t), _can_be_labelled(t)), "no predictions", "higher",
                Needs.NOTHING, in_percent=True, of_label_feed=True, share_of="predictions"),
    _proportion("flagged_label_coverage", "Label coverage, flagged",
                "Share of flags whose outcome is known.",
                lambda t: (_has_label(t), _can_be_labelled(t) & t.sample.flagged), "no flags",
                needs=_SAMPLED, in_percent=True, of_label_feed=True, share_of="flagged"),
    _proportion("unflagged_label_coverage", "Label coverage, unflagged",
                "Share of unflagged predictions whose outcome is known.",
                lambda t: (_has_label(t), _can_be_labelled(t) & ~t.sample.flagged),
                "every prediction was flagged", needs=_SAMPLED, in_percent=True,
                of_label_feed=True, share_of="predictions"),
    _proportion("lost_share", "Lost to follow-up",
                "Share of predictions whose patient was lost before the horizon ended.",
                _lost, "no predictions", needs=Needs.FOLLOW_UP, in_percent=True,
                of_label_feed=True, share_of="predictions"),
    _count("true_positives", "True positives", "Events that were flagged.",
           lambda t: t.labels[0], _CONFUSION),
    _count("false_positives", "False positives", "Flags that no event followed.",
           lambda t: t.labels[1], _CONFUSION),
    _count("false_negatives", "False negatives", "Events that were not flagged.",
           lambda t: t.labels[2], _CONFUSION),
    _count("true_negatives", "True negatives", "Predictions with neither a flag nor an event.",
           lambda t: t.labels[3], _CONFUSION),
    _estimated("true_positives", "Estimated true positives", "Events that were flagged",
               lambda t: t.tp),
    _estimated("false_positives", "Estimated false positives", "Flags that no event followed",
               lambda t: t.fp),
    _estimated("false_negatives", "Estimated false negatives", "Events that were not flagged",
               lambda t: t.fn),
    _estimated("true_negatives", "Estimated true negatives",
               "Predictions with neither a flag nor an event", lambda t: t.tn),
    _proportion("prevalence", "Prevalence", "Share of predictions that an event followed.",
                lambda t: (t.is_event, t.is_labelled), "no labelled predictions",
                in_percent=True, trend=("outcomes", 6), share_of="labelled"),
    _proportion("accuracy", "Accuracy", "Share of predictions whose flag matched the outcome.",
                lambda t: (t.sample.flagged == t.is_event, t.is_labelled),
                "no labelled predictions", "higher", _CONFUSION),
    _proportion("precision", "Precision", "Share of flags that an event followed.",
                lambda t: (t.is_event, t.sample.flagged & t.is_labelled), "no flags", "higher",
                _CONFUSION, trend=("outcomes", 3), share_of="labelled flags", of_flagged=True),
    _proportion("recall", "Recall", "Share of events that were flagged.",
                lambda t: (t.sample.flagged, t.is_event), "no events", "higher", _CONFUSION,
                trend=("outcomes", 1), share_of="events"),
    _proportion("specificity", "Specificity", "Share of non-events that were left unflagged.",
                lambda t: (~t.sample.flagged, t.is_non_event), "no non-events", "higher",
                _CONFUSION, share_of="non-events"),
    _proportion("npv", "Negative predictive value",
                "Share of unflagged predictions that no event followed.",
                lambda t: (t.is_non_event, ~t.sample.flagged & t.is_labelled),
                "every prediction was flagged", "higher", _CONFUSION, of_flagged=False),
    Metric("f1", "F1", "Harmonic mean of precision and recall.",
           lambda t: f_beta(t, 1), _CONFUSION, "higher", undefined="no events and no flags"),
    Metric("f2", "F2", "Like F1, with recall counting twice as much as precision.",
           lambda t: f_beta(t, 2), _CONFUSION, "higher", undefined="no events and no flags"),
    Metric("roc_auc", "ROC-AUC", "Chance that an event scores above a non-event; 0.5 is guessing.",
           lambda t: t.ranking[0], _RANKING, "higher", interval="auc", undefined=_ONE_CLASS,
           trend=("outcomes", 5), is_free_of_counts=True),
    Metric("average_precision", "Average precision",
           "Precision averaged over every level of recall; guessing gives the prevalence.",
           lambda t: t.ranking[1], _RANKING, "higher", interval="average_precision",
           undefined="no events", is_free_of_counts=True),
    Metric("brier", "Brier score", "Mean squared gap between predicted risk and outcome.",
           lambda t: t.risks.brier, _CALIBRATION, "lower", decimals=3),
    Metric("scaled_brier", "Scaled Brier score",
           "Gain in Brier score over always predicting the prevalence; 0 is none, 1 is perfect.",
           lambda t: 1 - t.risks.brier * t.risks.labelled**2
           / (t.risks.positives * t.risks.negatives),
           _CALIBRATION, "higher", unit="number", undefined=_ONE_CLASS, decimals=3),
    Metric("observed_expected", "Observed / expected",
           "Events seen over events predicted; above 1, risk is underestimated.",
           lambda t: t.risks.positives / t.risks.expected, _CALIBRATION, "nearer", 1.0, "number",
           "oe", "every predicted risk is 0", trend=("outcomes", 2), scales_with=("events", 1)),
    Metric("calibration_intercept", "Calibration intercept",
           "Shift in log-odds that makes predicted events equal observed; 0 is ideal.",
           lambda t: t.risks.calibration_intercept, _CALIBRATION, "nearer", 0.0, "number",
           undefined=_ONE_CLASS),
    Metric("calibration_slope", "Calibration slope",
           "Below 1, predicted risks are too extreme; above 1, too moderate.",
           lambda t: t.risks.calibration_slope, _CALIBRATION, "nearer", 1.0, "number",
           undefined="needs events and non-events whose scores overlap", trend=("outcomes", 4),
           is_free_of_counts=True),
    Metric("ece", "Calibration error",
           "Mean gap between predicted and observed risk over ten bins of equal size.",
           lambda t: np.abs(t.risks.calibration_gaps).sum(axis=0), _CALIBRATION, "lower",
           interval="ece", decimals=3),
    Metric("net_benefit", "Net benefit",
           "Events flagged per prediction, less false flags weighed by the threshold's odds.",
           lambda t: (t.tp - t.false_flag_cost) / t.labelled,
           _CALIBRATION | _CONFUSION | Needs.THRESHOLD, "higher", unit="number",
           undefined="needs a threshold below 1", decimals=3),
    _proportion("recall_in_horizon", "Recall in the horizon",
                "Share of events with a score over the threshold in the horizon before them.",
                _in_horizon, "no events", "higher", _CONFUSION | Needs.STAYS,
                trend=("outcomes", 8), share_of="events"),
    Metric("lead_time_median", "Median warning",
           "Median hours from a stay's first alarm to its event, among events caught.",
           lambda t: t.stays.median_lead, _CONFUSION | Needs.STAYS, unit="hours",
           undefined="no event was caught", trend=("outcomes", 9), is_free_of_counts=True),
    Metric("flags_fired", "Alarms", "Alarms raised, with the snooze applied.",
           lambda t: _of_stays(t, "fired"), Needs.FLAGS | Needs.STAYS, unit="count"),
    Metric("flags_per_100_days", "Alarms per 100 days",
           "Alarms for each 100 days from a stay's first counted score to its last.",
           lambda t: 100 * _of_stays(t, "fired") / _of_stays(t, "days"), Needs.FLAGS | Needs.STAYS,
           unit="number", undefined="no stay has two scores", decimals=1, trend=("workload", 0),
           scales_with=("flagged", 0)),
    Metric("flags_per_event_caught", "Alarms per case caught",
           "Alarms for each event that was flagged.",
           lambda t: _of_stays(t, "fired", t.sample.weights) / t.tp, _CONFUSION | Needs.STAYS,
           "lower", unit="number", undefined="no event was caught", decimals=1,
           scales_with=("caught", -1)),
    Metric("horizon_roc_auc", "ROC-AUC of single scores",
           "Chance that a score with an event in its horizon is above one without.",
           lambda t: t.stays.roc_auc, Needs.LABELS | Needs.STAYS, "higher", undefined=_ONE_CLASS,
           is_free_of_counts=True),
    _proportion("overridden_prevalence", "Outcome rate when overridden",
                "Share of overridden flags that an event followed.",
                lambda t: (t.is_event, _overrides(t)[0] & t.sample.flagged & t.is_labelled),
                "no overridden flags", "lower", _CONFUSION | _OVERRIDES, in_percent=True,
                trend=("workload", 4), of_flagged=True),
    _proportion("intervention_rate", "Flags acted on",
                "Share of flags that an intervention followed.",
                lambda t: (_treated(t), t.sample.flagged), "no flags",
                needs=Needs.FLAGS | Needs.CARE, in_percent=True, trend=("workload", 5),
                share_of="flagged"),
    _proportion("treated_prevalence", "Outcome rate, flagged and treated",
                "Share of flags with an intervention that an event followed.",
                lambda t: (t.is_event, _treated(t) & t.sample.flagged & t.is_labelled),
                "no treated flags", needs=_CONFUSION | Needs.CARE, in_percent=True,
                of_flagged=True),
    _proportion("untreated_prevalence", "Outcome rate, flagged and untreated",
                "Share of flags with no intervention that an event followed.",
                lambda t: (t.is_event, ~_treated(t) & t.sample.flagged & t.is_labelled),
                "no untreated flags", needs=_CONFUSION | Needs.CARE, in_percent=True,
                of_flagged=True),
    Metric("treated_observed_expected", "Observed / expected, treated",
           "Events seen over events predicted, with an intervention; care that works lowers it.",
           lambda t: t.risks.observed_expected(_treated(t)), _CALIBRATION | Needs.CARE,
           unit="number", undefined="no one was treated"),
    Metric("untreated_observed_expected", "Observed / expected, untreated",
           "Events seen over events predicted, with no intervention.",
           lambda t: t.risks.observed_expected(~_treated(t)), _CALIBRATION | Needs.CARE, "nearer",
           1.0, "number", undefined="everyone was treated", trend=("outcomes", 7),
           scales_with=("events", 1)),
    Metric("untreated_calibration_slope", "Calibration slope, untreated",
           "The calibration slope, among predictions with no intervention.",
           lambda t: t.untreated.risks.calibration_slope, _CALIBRATION | Needs.CARE, "nearer", 1.0,
           "number", undefined="needs untreated events and non-events whose scores overlap",
           is_free_of_counts=True),
    Metric("untreated_roc_auc", "ROC-AUC, untreated",
           "ROC-AUC among predictions with no intervention, whose scores span a narrower range.",
           lambda t: t.untreated.ranking[0], _RANKING | Needs.CARE, "higher",
           undefined="needs untreated events and non-events", is_free_of_counts=True),
    Metric("recall_without_care", "Recall, allowing for care",
           "Share of events that were flagged, counting those that care is expected to have "
           "prevented.", None, _CONFUSION | Needs.CARE, "higher", share_of="events"),
    Metric("prevalence_without_care", "Prevalence, allowing for care",
           "Share of predictions that an event followed, or would have without care.",
           None, Needs.LABELS | Needs.CARE, in_percent=True, share_of="labelled"),
    Metric("precision_without_care", "Precision, allowing for care",
           "Share of flags that an event followed, or would have without care.",
           None, _CONFUSION | Needs.CARE, "higher", share_of="labelled flags"),
    Metric("roc_auc_without_care", "ROC-AUC, allowing for care",
           "ROC-AUC, counting the events that care is expected to have prevented.",
           None, _RANKING | Needs.CARE, "higher", is_free_of_counts=True),
    Metric("label_delay_median", "Median label delay", "Median days from an event to its record.",
           lambda t: _label_delay(t, 0.5), _DELAY, "lower", None, "days", "none", "no events",
           trend=("delays", 1), is_free_of_counts=True),
    Metric("label_delay_p90", "Label delay, 90th percentile",
           "Days within which nine in ten events were recorded.",
           lambda t: _label_delay(t, 0.9), _DELAY, "lower", None, "days", "none", "no events",
           trend=("delays", 2), is_free_of_counts=True),
    Metric("late_label_share", "Recorded after the label lag",
           "Share of events recorded more than the label lag after they happened.",
           _late_labels, _DELAY, "lower", interval="none", undefined="no events", in_percent=True,
           trend=("delays", 3), share_of="events"),
)
# fmt: on

METRICS = {metric.name: metric for metric in _DECLARED}
# The metrics that have a form in which treated rows count as the events to expect of them.
WITHOUT_CARE = {
    name: f"{name}_without_care" for name in ("recall", "prevalence", "precision", "roc_auc")
}
