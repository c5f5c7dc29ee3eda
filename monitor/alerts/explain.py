"""A page in one paragraph that a clinical lead can read."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from monitor.alerts.baseline import OVER, RECALL, TOO_EXTREME, UNDER, mean_risk
from monitor.alerts.estimates import adjusted_ratio, adjusted_recall
from monitor.alerts.ledger import Ledger
from monitor.alerts.paging import Charts, Signal
from monitor.alerts.stretch import Stretch
from monitor.config.model import Model
from monitor.results import words
from monitor.results.judgement import Alert
from monitor.stats.case_mix import split_change
from monitor.stats.intervals import Z95, Estimate
from monitor.stats.logistic import fit_logistic, logit
from monitor.stats.sample import Floats


class Explanation:
    def __init__(
        self, model: Model, charts: Charts, reference: Ledger | None, signal: Signal
    ) -> None:
        self._model, self._charts, self._signal = model, charts, signal
        self._chart, self._at, episode = signal.chart, signal.at, signal.episode
        self._key = charts.ledger.slices[signal.at]
        self._began = charts.start_of(episode.began)
        self._is_firing = episode.cleared is None
        self._has_reference = reference is not None
        in_reference = reference and reference.predictions[:, signal.at].any()
        self._before = Stretch.of(reference) if reference and in_reference else None

        # Recovery is left out: the paragraph is about the stretch that was bad.
        end = (
            episode.cleared if signal.chart in (RECALL, UNDER) else episode.cleared or charts.mature
        )
        path = charts.path[episode.began : end, signal.chart, signal.at]
        self._windows = episode.began + np.arange(np.flatnonzero(path >= path.max())[-1] + 1)
        self._bad = charts.ledger.take(self._windows)
        self._now = Stretch.of(self._bad, charts.known[self._windows])

    def paragraph(self, warnings: Sequence[Alert]) -> str:
        what = {RECALL: self._recall, UNDER: self._risk, OVER: self._risk}
        return words.sentences(
            what.get(self._chart, self._slope)(),
            self._basis(),
            self._case_mix(),
            self._drifted(warnings),
            words.recorded_changes(self._model, self._began, self._key, self._bad.slices),
        )

    def _opening(self, subject: str, state: str) -> str:
        place, began = words.where(self._key), words.day(self._began)
        if self._is_firing:
            return f"{subject} has been {state} {place} since about {began}"
        ended = words.day(self._bad.windows[-1].end)
        return f"{subject} was {state} {place} from about {began} to {ended}"

    def _doubt(self, known: Floats) -> Floats:
        arrival = self._charts.arrival
        return arrival.log_variance(known, self._at) if arrival else np.zeros(2)

    def _recall(self) -> str:
        at, now, floor = self._at, self._now, self._model.alerts.recall_floor
        known, repeats = now.known[at], now.repeats[at]
        recall = adjusted_recall(now.events[at], known, self._doubt(known), repeats)
        usual = self._charts.baseline.usual[RECALL, at] if self._before else floor
        against = [f"{usual:.2f} in the reference"] if self._before else []
        against += [f"a floor of {floor:.2f}"] if floor else []
        if usual is None or recall.value is None:
            return f"{self._opening('Recall', 'low')}: {words.with_interval(recall)}."
        extra = (usual - recall.value) * now.counts(RECALL)[0][:, at].sum() / repeats
        return (
            f"{self._opening('Recall', 'low')}: {words.with_interval(recall)}, against "
            f"{words.listing(against)}. That is about {words.about(max(extra, 1))} more "
            f"{words.plural(self._model.outcome)} missed than at {usual:.2f}."
        )

    def _risk(self) -> str:
        at, now, model = self._at, self._now, self._model
        under, outcomes = self._chart == UNDER, words.plural(model.outcome)
        known, repeats = now.risk_known[at], now.repeats[at]
        ratio = adjusted_ratio(
            now.untreated_events[at], now.rows[at], now.risk[at], known, self._doubt(known), repeats
        )
        figure = f": observed over expected {outcomes} is {words.with_interval(ratio)}"
        if self._before:
            observed, expected = self._before.counts(UNDER)[0][:, at]
            figure += f", against {observed / max(expected, 1e-12):.2f} in the reference"
        observed, expected = now.counts(UNDER)[0][:, at]
        other_causes = None
        if model.predictions.intervention:
            other_causes = (
                f"Only {words.plural(model.unit)} with no intervention count here, so a change in "
                "who is given one can explain this."
            )
        elif not under:
            other_causes = "Care that prevents them can explain this, as can missing labels."
        return words.sentences(
            f"{self._opening('Risk', 'underestimated' if under else 'overestimated')}{figure}.",
            f"That is about {words.about(abs(observed - expected) / repeats)} "
            f"{'more' if under else 'fewer'} {outcomes} than the model predicted.",
            other_causes,
        )

    def _slope(self) -> str:
        at, bad = self._at, self._bad
        rows, events, risk = (
            array[:, at, :, 0].sum(axis=(0, 1)) for array in (bad.rows, bad.events, bad.risk)
        )
        log_odds = logit(mean_risk(risk, rows))
        fit = fit_logistic(np.array([np.ones_like(log_odds), log_odds]), events, log_odds, rows)
        figure = ""
        if fit:
            slope, reach = 1 + fit[0][1], Z95 * np.sqrt(fit[1][1, 1] * self._now.repeats[at])
            usual = self._charts.baseline.usual[self._chart, at]
            against = f"{usual:.2f} in the reference" if self._before else "an ideal of 1"
            interval = words.with_interval(Estimate(slope, slope - reach, slope + reach))
            figure = f": the calibration slope is {interval}, against {against}"
        extreme = self._chart == TOO_EXTREME
        high, low = ("overstate", "understate") if extreme else ("understate", "overstate")
        opening = self._opening("Predicted risk", "too extreme" if extreme else "too moderate")
        return f"{opening}{figure}. High scores {high} the risk, and low scores {low} it."

    def _basis(self) -> str | None:
        if self._signal.early:
            return "This rests on early evidence. The figures allow for labels that are still due."
        if self._is_firing and self._charts.path[-1, self._chart, self._at] <= 0:
            return "Early labels suggest that it has recovered. It resolves once they are all in."
        if self._windows[-1] >= self._charts.mature:
            return "The figures allow for labels that are still due."
        return None

    def _case_mix(self) -> str | None:
        if self._before is None or self._chart > OVER:
            return None
        pairs = zip(self._before.counts(self._chart), self._now.counts(self._chart), strict=True)
        counts, variances = (np.array(pair) for pair in pairs)
        inside: dict[str, list[int]] = {}
        for at, other in enumerate(self._bad.slices):
            if other != self._key and self._key.contains(other):
                inside.setdefault(other.dimension, []).append(at)
        splits = {
            dimension: split_change(counts[..., at], variances[..., at], self._chart == RECALL)
            for dimension, at in inside.items()
            if len(at) > 1 and counts[..., at].sum(axis=(1, 2)).all()
        }
        if not splits:
            return None
        harm = 1 if self._chart == UNDER else -1
        dimension = max(splits, key=lambda name: harm * (splits[name][0].value or 0))
        mix, within = splits[dimension]
        if max(abs(mix.ci_low or 0), abs(mix.ci_high or 0)) < 0.01:
            return (
                "Case mix accounts for under 0.01 of the change. Within groups it is "
                f"{words.with_interval(within, '+')}."
            )
        share = (mix.value or 0) / ((mix.value or 0) + (within.value or 0) or 1)
        inner = words.with_interval(within, "+")
        return (
            f"Case mix explains {'most' if share > 0.5 else 'part' if share > 0.2 else 'little'} "
            f"of the change: {words.with_interval(mix, '+')} from a shift in "
            f"{dimension.replace('*', ' × ')}, and {inner} within groups."
        )

    def _drifted(self, warnings: Sequence[Alert]) -> str | None:
        """Only what had moved by about the time this began can have caused it."""
        moved = {
            (alert.rule, alert.topic)
            for alert in warnings
            if alert.slice == self._key
            and alert.opened_window <= self._began + words.NEAR
            and (alert.resolved_window or date.max) > self._began
        }
        missing = sorted(topic for rule, topic in moved if rule == "missing_values")
        drifted = sorted({topic for rule, topic in moved if rule == "drift"} - set(missing))
        clauses = [f"{words.listing(missing)} went missing more often"] if missing else []
        if drifted:
            clauses.append(f"{words.listing([words.feature_name(f) for f in drifted])} drifted")
        if clauses:
            return f"In the same {words.plural(self._model.unit)}, {', and '.join(clauses)}."
        return "No watched input drifted when it began." if self._has_reference else None
