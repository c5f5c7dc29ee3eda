"""Pages and standing gaps quote the headline figure, so that each thing has one current value."""

from dataclasses import replace

from monitor.alerts.rules import PAGING_RULES
from monitor.config.model import Model
from monitor.disclosure.too_few import published
from monitor.results.alerts import Alert
from monitor.results.figures import Harm, Headline
from monitor.results.periods import Period
from monitor.results.slices import Slice
from monitor.results.status import Judgement, StandingGap


def with_headline(
    model: Model, judged: Judgement, pool: Period | None, year: Period | None
) -> Judgement:
    if pool is None:
        return judged
    without_care = dict(judged.status.recall_without_care)

    def headline(rule: str, key: Slice, pool: Period | None = pool) -> Headline | None:
        if pool is None or key not in pool.slices or key in pool.withheld:
            return None
        declared = PAGING_RULES[rule]
        metric = declared.metric_under_care if model.predictions.intervention else declared.metric
        if metric is None:
            return None
        estimate = published(pool.slices[key], metric)
        estimate = without_care.get(key, estimate) if metric == "recall" else estimate
        return None if estimate.value is None else Headline(estimate, pool.start, pool.end)

    def quoting(alert: Alert) -> Alert:
        harm = alert.figures
        if not isinstance(harm, Harm):
            return alert
        is_within = alert.state == "firing" and alert.opened_window <= pool.start
        is_of_the_same_rows = is_within and not (alert.early or harm.leaves_out_new)
        found = headline(alert.rule, alert.slice) if is_of_the_same_rows else None
        return replace(alert, figures=replace(harm, headline=found))

    def newest(gap: StandingGap) -> Headline | None:
        """A small group has few events in the reference and the headline. The year says more."""
        result = pool.slices.get(gap.slice)
        is_small = result is None or result.support != "ok"
        longer = is_small and not model.predictions.intervention  # its recall is as observed
        found = headline(gap.rule, gap.slice, year) if longer else None
        return found or headline(gap.rule, gap.slice)

    gaps = (replace(gap, headline=newest(gap)) for gap in judged.status.standing_gaps)
    return replace(
        judged,
        alerts=tuple(map(quoting, judged.alerts)),
        status=replace(judged.status, standing_gaps=tuple(gaps)),
    )
