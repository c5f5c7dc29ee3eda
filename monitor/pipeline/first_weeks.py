"""A model that is given no reference takes its first weeks as one, and then keeps them."""

from dataclasses import replace

from monitor.pipeline.plan import Plan
from monitor.results.periods import Window


def with_reference(plan: Plan) -> Plan:
    """The same plan, for the model with its first weeks as its reference once they have passed."""
    remembered = None if plan.forget_purged else plan.history.state.first_weeks
    model = plan.model.with_first_weeks(remembered or _chosen(plan))
    reader = replace(plan.survey.reader, model=model)
    return replace(plan, survey=replace(plan.survey, reader=reader))


def _chosen(plan: Plan) -> Window | None:
    """A purge may have begun on the first weeks. If it has taken them all, they give no bins."""
    calendar, as_of = plan.calendar, plan.survey.reader.as_of
    readable = plan.sizes(plan.windows)
    stored = {} if plan.forget_purged else plan.stored
    known = readable | {w: period.predictions for w, period in stored.items() if period.slices}
    span = calendar.passed_first_weeks(known, as_of)
    if span and not any(rows for window, rows in readable.items() if span.covers(window)):
        return calendar.passed_first_weeks(readable, as_of)
    return span
