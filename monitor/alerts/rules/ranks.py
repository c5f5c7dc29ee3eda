"""The pages for rank scores: the same ranks bring more events than in the reference, or fewer."""

from dataclasses import replace
from datetime import date
from functools import partial
from typing import Self

import numpy as np

from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.alerts.detectors.paging_test import TOLERATED_ODDS, Baseline, PagingTest
from monitor.alerts.estimates.early import widened
from monitor.alerts.estimates.pooled import PooledWindows
from monitor.alerts.rules import page_words
from monitor.alerts.rules.declaration import PageWords, PagingRule, Requires
from monitor.alerts.rules.risk import RiskTest, noise_in_words, other_causes
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.counts import Bands
from monitor.results.figures import Harm
from monitor.results.requirements import Requirement
from monitor.results.status import StandingGap
from monitor.stats.sample import Bools, Floats
from monitor.text.words import plural, sentences, where


class RankTest(RiskTest):
    """The test of the level of risk, with each rank's rate in the reference as its prediction."""

    def __init__(self, rule: PagingRule, baseline: Baseline) -> None:
        model, self._rates = baseline.model, baseline.rank_rates
        began = baseline.past.start_of(0) if baseline.past else date.min
        # A new reference may come with a new version, whose ranks mean something else.
        later = (c.date for c in model.changes if c.reference and c.reference.start > began)
        self._until = min(later, default=date.max)
        super().__init__(rule, baseline)
        # The rank of a stay that is still being scored may yet change.
        self.is_early &= model.predictions.pick in (None, "first")
        if self._rates is None:
            self.tolerated = np.full(baseline.slices, np.nan)

    def _bands(self, series: CountSeries) -> Bands:
        bands = series.untreated
        if self._rates is None:
            return bands.each(np.zeros_like)
        is_judged = (series.starts < self._until.toordinal())[:, None, None, None]
        bands = bands._replace(risk=bands.rows * self._rates.of(bands))
        return bands.each(lambda counts: counts * is_judged)

    def _least_tolerated(self, error: Floats) -> float:
        """The rates are no ideal: they may be off by a season of their own, and by chance."""
        season = np.log(TOLERATED_ODDS)
        return float(season + np.hypot(season, error[WHOLE]))

    def figures(self, bad: PooledWindows, at: int) -> Harm:
        """The interval allows for the reference's rates being a sample too."""
        harm = super().figures(bad, at)
        if not (self._rates and (ratio := harm.estimate) and ratio.value is not None):
            return harm
        # The rates were learnt from labels, most of which may be of the arm that matters least.
        repeats = bad.repeats[at] * self.weights_effect(bad.series)[at]
        low, high = widened(ratio.value, *ratio.bounds, repeats / self._rates.events)
        return replace(harm, estimate=replace(ratio, ci_low=low, ci_high=high))

    def holding(self, slices: Bools, other: PagingTest, tolerated: Floats | None = None) -> Self:
        """An earlier reference's limits may go on, but its rates give no figure for later ranks."""
        test = super().holding(slices, other, tolerated)
        if other.baseline.rank_rates is not self._rates:
            test.set_by = self.set_by
        return test


def _finding(is_higher: bool, model: Model, alert: Alert, harm: Harm) -> str:
    outcomes, more = plural(model.outcome), "more" if is_higher else "fewer"
    opening = page_words.opening(alert, harm, "The event rate by rank", _state(is_higher))
    figure = page_words.figure(harm, f"observed over expected {outcomes}")
    against = "" if harm.reference is None else f", against {page_words.standard(harm)}"
    return sentences(
        f"{opening}{figure and figure + against}.",
        f"The expected {outcomes} are those that the same ranks brought in the reference.",
        page_words.toll(model, harm, more, "than expected"),
        other_causes(is_higher, model, harm),
    )


def _state(is_higher: bool) -> str:
    return "high" if is_higher else "low"


def _miss(miss: Requirement, figure: str) -> str:
    return f"The event rate by rank is {_state(miss.is_above)} {where(miss.slice)}: {figure}."


def _gap(model: Model, gap: StandingGap) -> tuple[str, str]:
    finding = f"The event rate by rank was {_state(gap.is_above)} {where(gap.slice)}"
    return finding, f"observed over expected {plural(model.outcome)} was "


_rule = partial(
    PagingRule,
    needs=Requires.RANK,
    # No period stores this figure for a rank score, so a page quotes that of its own windows.
    metric="observed_expected",
    metric_under_care="untreated_observed_expected",
    chart="events",
    use="flags",
    tests=(RankTest,),
    remedy="new rates",
)
RANK_RATES = (
    _rule(
        name="rank_rate_high",
    fires="Patients with a given rank score have clearly more events than they did in the "
    "reference period.",
        title="The event rate by rank is high",
        bad="high",
        says=page_words.page_saying(partial(_finding, True)),
        words=PageWords(_miss, _gap, "More events by rank", noise_in_words, state_prefix="odds ×"),
        runbook="rank_rate_high",
    ),
    _rule(
        name="rank_rate_low",
    fires="Patients with a given rank score have clearly fewer events than they did in the "
    "reference period.",
        title="The event rate by rank is low",
        bad="low",
        imitated_by=("flagged", "unflagged", "both"),
        says=page_words.page_saying(partial(_finding, False)),
        words=PageWords(
            _miss, _gap, "Fewer events by rank",
            state_prefix="odds ×",
            advice="Care that works also makes them fewer, so rule that out first.",
        ),
        runbook="rank_rate_low",
    ),
)  # fmt: skip
