"""Pages for when nothing has been seen for long: a dead feed, or runs that keep failing."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta

from monitor.alerts.counts.series import GONE_AFTER
from monitor.alerts.rules.declaration import BlindnessRule
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.calendar import Calendar
from monitor.results.figures import Blindness
from monitor.results.slices import OVERALL
from monitor.results.snapshot import Standing
from monitor.results.soundness import FeedFault

# A daily run from cron that fails once has not yet failed for a day.
_LATE_START = timedelta(hours=2)

BLIND = BlindnessRule(
    name="blind",
    title="The model cannot be watched",
    bad="high",
    runbook="RiskwatchBlind",
    wanders=True,
)
RUNS_FAILING = BlindnessRule(
    name="runs_failing", title="Runs are failing", bad="high", runbook="RiskwatchStale"
)


def blind_pages(model: Model, faults: Iterable[FeedFault], today: date) -> Iterator[Alert]:
    """One for each feed that is dead, whose topic is the rule that says how."""
    dead = [f for f in faults if f.is_total and not f.until]
    for fault in dead:
        is_part = any(o.rule == fault.rule and o.slice == OVERALL != fault.slice for o in dead)
        # Labels that come and match nothing have not stopped.
        is_part |= fault.rule == "labels_quiet" and any(
            o.rule == "labels_unmatched" and o.slice.contains(fault.slice) for o in dead
        )
        if today - fault.since < model.alerts.blind_after or is_part:
            continue
        page = Alert(
            BLIND.name, fault.slice, fault.rule, "page", "firing",
            Calendar.of(model).window_of(fault.since).start,
            figures=Blindness(since=fault.since, feed=fault.figures, also=fault.figures.also),
        )  # fmt: skip
        yield page.ended("unwatched", fault.since + GONE_AFTER) if fault.has_gone else page


def failing_runs(model: Model, runs: Standing, as_of: datetime) -> Alert | None:
    since = runs.failing_since or as_of
    if runs.last_success:
        since = min(since, runs.last_success.as_of + _LATE_START)
    if as_of - since < model.alerts.failing_after:
        return None
    calendar = Calendar.of(model)
    day = calendar.today(runs.last_success.as_of if runs.last_success else since)
    figures = Blindness(since=day, error=runs.error)
    return Alert(
        RUNS_FAILING.name,
        OVERALL,
        "",
        "page",
        "firing",
        calendar.window_of(day).start,
        figures=figures,
    )
