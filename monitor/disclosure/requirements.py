"""A requirement quotes the figures that the reader may see. Its state stays as it was judged."""

from collections.abc import Callable
from dataclasses import replace

from monitor.disclosure.blurring import BLURRED
from monitor.disclosure.digits import ABSENT
from monitor.disclosure.rounding import in_twentieths, rough_estimate
from monitor.results.periods import Period
from monitor.results.requirements import Requirement, with_noise
from monitor.results.status import MonitorStatus
from monitor.results.too_few import published
from monitor.stats.intervals import Estimate


def quoting(
    status: MonitorStatus,
    headline: Period | None,
    pooled: Callable[[Requirement], Estimate] = lambda _: ABSENT,
) -> MonitorStatus:
    """`headline` is as published. `pooled` gives the figure of a longer period."""

    def figure(one: Requirement) -> Estimate:
        if headline is None or one.start is None:
            return one.estimate
        if one.start < headline.start:
            return pooled(one)
        if one.slice in headline.withheld or one.slice not in headline.slices:
            return ABSENT
        shown = published(headline.slices[one.slice], one.form)
        widened = with_noise(one.metric, shown, one.noise)
        return widened if shown.method != BLURRED else rough_estimate(widened)

    quoted = (replace(one, estimate=figure(one)) for one in status.requirements)
    return replace(status, requirements=tuple(quoted))


def with_coarse_target(one: Requirement, exact: float | None, shown: float | None) -> Requirement:
    """A target from the reference moves as the reference's figure did when it was published."""
    if one.target is None or not one.is_against_the_past:
        return one
    if one.source == "reference" and exact is not None:
        return replace(one, target=None if shown is None else round(one.target + shown - exact, 2))
    return replace(one, target=in_twentieths(one.target))
