"""The page for precision: too many flags are followed by no event."""

import numpy as np

from monitor.alerts.counts.noise import OUTCOME_NOISE
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.paging_test import Baseline, PagingTest
from monitor.alerts.estimates.arrival import Arrival
from monitor.alerts.estimates.pooled import PooledWindows
from monitor.alerts.rules import page_words
from monitor.alerts.rules.declaration import PageWords, PagingRule, Requires, Target, Usual
from monitor.config.alerts import Alerts
from monitor.config.model import Model
from monitor.measure.care import events_without_care
from monitor.results.alerts import Alert
from monitor.results.counts import FLAGGED
from monitor.results.figures import Harm
from monitor.results.requirements import Requirement
from monitor.results.status import StandingGap
from monitor.stats.cusum import scale_odds, share_evidence
from monitor.stats.intervals import Estimate, share_among, wilson
from monitor.stats.sample import Floats
from monitor.text.words import floor_text, plural, sentences, where

_HARMFUL_ODDS = 2 / 3
_PREDICTION_SLACK = 0.85  # in odds: scores never mean quite the same at a new site


class PrecisionTest(PagingTest):
    """It waits for mature windows, because a slow label feed imitates it."""

    direction, worse, prior_noise = -1, -1, OUTCOME_NOISE
    follows_event_rate = 0.5  # as for the level of risk

    def __init__(self, rule: PagingRule, baseline: Baseline) -> None:
        super().__init__(rule, baseline)
        self._floor = baseline.model.alerts.precision_floor or np.nan
        self.usual = self.tolerated = np.full(baseline.slices, self._floor)
        if baseline.history:
            right, flags = (a.sum(axis=0) for a in _flags(baseline, baseline.history))
            self.usual = baseline.or_overall(right / np.where(flags > 0, flags, np.nan))
            # Lowered by one standard error, since the reference is a sample.
            sizes = zip(self.usual, flags / self.history_repeats, strict=True)
            lowest = np.array([size and wilson(share, size, z=1.0)[0] for share, size in sizes])
            lowest = baseline.or_overall(np.minimum(lowest, self._floor))
            self.tolerated = np.where(lowest > 0, lowest, np.nan)

    def flagged_share(self, series: CountSeries) -> float:
        return 1.0

    def _or_predicted(self, precision: Floats, series: CountSeries, odds: float = 1.0) -> Floats:
        """By window and slice: `precision`, or what a new slice's scores predict."""
        bands = series.bands
        due = (bands.rows * self.baseline.expected.of(bands))[..., FLAGGED, :].sum(axis=-1)
        flags = bands.rows[..., FLAGGED, :].sum(axis=-1)
        predicted = scale_odds((due / flags.clip(1e-9)).clip(1e-3, 0.99), odds)
        return np.where(self.baseline.is_new & (flags > 0), predicted, precision)

    def _states(self, series: CountSeries) -> tuple[Floats, Floats]:
        tolerated = self._or_predicted(self.tolerated, series, _PREDICTION_SLACK)
        # A season in which events are fewer lowers precision, with nothing wrong in the model.
        in_a_mild_season = scale_odds(self.usual, np.exp(-self.noise.swing(series)))
        tolerated = np.minimum(np.minimum(tolerated, self._floor), in_a_mild_season)
        return tolerated, scale_odds(tolerated, _HARMFUL_ODDS)

    def states(self, recent: CountSeries) -> tuple[Floats, Floats]:
        tolerated, harmful = self._states(recent)
        return tolerated[-1], harmful[-1]

    def evidence(self, series: CountSeries, arrival: Arrival | None) -> Floats:
        right, flags = _flags(self.baseline, series)
        return share_evidence(right, flags - right, *self._states(series))

    def evidence_if_harmed(self, recent: CountSeries) -> Floats:
        flags = _flags(self.baseline, recent)[1].mean(axis=0)
        tolerated, harmful = self.states(recent)
        return np.asarray(flags * share_evidence(harmful, 1 - harmful, tolerated, harmful))

    def excess(self, series: CountSeries, known: Floats) -> tuple[Floats, Floats]:
        right, flags = _flags(self.baseline, series) * (known[..., FLAGGED] > 0)
        usual = self._or_predicted(self.usual, series).clip(1e-3, 0.99)
        return flags * usual - right, flags * usual * (1 - usual)

    def figures(self, bad: PooledWindows, at: int) -> Harm:
        right, flags = _flags(self.baseline, bad.series).sum(axis=1)[:, at]
        repeats = bad.repeats * self.weights_effect(bad.series)
        return Harm(
            estimate=share_among(right, flags, repeats[at]) if flags else None,
            reference=float(self.usual[at]) if self.baseline.history_of(at) else None,
            floor=self._floor,
            until=bad.end,
        )


def _flags(baseline: Baseline, series: CountSeries, with_newcomers: bool = False) -> Floats:
    """The flags that were right and all flags, each by window and slice."""
    counts = series.with_one_sided(
        series.by_care_and_band if with_newcomers else series.established
    )
    right = events_without_care(baseline.expected, counts)
    return np.array([right, counts.rows.sum(axis=(-1, -2))])[..., FLAGGED]


def _pooled(baseline: Baseline, series: CountSeries) -> list[Estimate]:
    right, flags = _flags(baseline, series, with_newcomers=True).sum(axis=1)
    return list(map(share_among, right, flags, series.mean_repeats * series.pooled_effect(1.0)))


def _target(settings: Alerts, usual: Usual | None) -> Target | None:
    if (floor := settings.precision_floor) is None:
        return None
    return Target.at_least(floor, "floor", float(scale_odds(np.asarray(floor), _HARMFUL_ODDS)))


def _finding(model: Model, alert: Alert, harm: Harm) -> str:
    opening = page_words.opening(alert, harm, "Precision", "low") + page_words.figure(harm)
    is_unexplained = not (model.predictions.intervention or harm.suspect_labels)
    return sentences(
        f"{opening}{page_words.against(harm)}.",
        f"Care that prevents {plural(model.outcome)} can explain this, as can missing labels."
        if is_unexplained
        else None,
    )


def _miss(miss: Requirement, figure: str) -> str:
    care = "" if miss.form == miss.metric else ", allowing for care,"
    return f"Precision {where(miss.slice)}{care} is {figure}, under {page_words.target(miss)}."


def _gap(model: Model, gap: StandingGap) -> tuple[str, str]:
    return f"Precision {where(gap.slice)} was below the floor of {floor_text(gap.target)}", ""


PRECISION_LOW = PagingRule(
    name="precision_low",
    fires="A clearly smaller share of flags is followed by an event than the floor for "
    "precision asks. It needs that floor.",
    title="Precision is low",
    needs=Requires.PRECISION_FLOOR,
    bad="low",
    metric="precision",
    metric_under_care="precision_without_care",
    use="flags",
    target=_target,
    pooled=_pooled,
    prior_noise=OUTCOME_NOISE,
    unit_at=lambda precision: precision * (1 - precision),
    tests=(PrecisionTest,),
    imitated_by=("flagged", "both"),
    moves_with_policy=True,
    says=page_words.page_saying(_finding),
    words=PageWords(
        _miss, _gap, "Under the floor",
        advice="A higher threshold would raise precision, and lower recall. `riskwatch threshold` "
        "shows what each would cost.",
    ),
    meanwhile="Many flags{where} are false, so confirm each one before you act on it.",
    runbook="precision_low",
)  # fmt: skip
