"""Pages and standing gaps quote the headline figure, so that each thing has one current value."""

from dataclasses import replace

from monitor.alerts.rules import PAGING_RULES
from monitor.results.alerts import Alert
from monitor.results.assessment import Assessment
from monitor.results.figures import Harm, Headline
from monitor.results.periods import Period
from monitor.results.slices import Slice
from monitor.results.status import StandingGap
from monitor.results.too_few import has_too_few


def with_headline(assessment: Assessment, pool: Period | None, year: Period | None) -> Assessment:
    """The periods are those that the reader may see, since this only chooses digits."""
    if pool is None:
        return assessment

    def quoting(alert: Alert) -> Alert:
        if not isinstance(harm := alert.figures, Harm):
            return alert
        is_within = alert.state == "firing" and alert.opened_window <= pool.start
        is_of_the_same_rows = is_within and not (alert.early or harm.leaves_out_new or harm.within)
        found = _figure(pool, alert.rule, alert.slice) if is_of_the_same_rows else None
        return replace(alert, figures=replace(harm, headline=found))

    def newest(gap: StandingGap) -> Headline | None:
        """A small group has few events in the reference and the headline. The year says more."""
        result = pool.slices.get(gap.slice)
        is_small = result is None or result.support != "ok"
        longer = _figure(year, gap.rule, gap.slice, gap.metric) if is_small and year else None
        return longer or _figure(pool, gap.rule, gap.slice)

    gaps = (replace(gap, headline=newest(gap)) for gap in assessment.status.standing_gaps)
    return replace(
        assessment,
        alerts=tuple(map(quoting, assessment.alerts)),
        status=replace(assessment.status, standing_gaps=tuple(gaps)),
    )


def _figure(pool: Period, rule: str, key: Slice, form: str | None = None) -> Headline | None:
    """`form` is the metric that it must be, to be set beside an earlier figure."""
    result = pool.slices.get(key)
    if result is None or key in pool.withheld or has_too_few(result):
        return None
    metric, estimate = PAGING_RULES[rule].judged(result)
    is_usable = estimate.value is not None and form in (None, metric)
    return Headline(estimate, pool.start, pool.end) if is_usable else None
