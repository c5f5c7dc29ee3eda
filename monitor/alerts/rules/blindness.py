"""Pages for when nothing has been seen for long: a dead feed, or runs that keep failing."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta

from monitor.alerts.counts.series import GONE_AFTER
from monitor.alerts.rules.declaration import BlindnessRule, Sentences
from monitor.alerts.rules.feeds.warnings import FEED_RULES, LABELS_QUIET, LABELS_UNMATCHED
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.calendar import Calendar
from monitor.results.figures import Blindness
from monitor.results.slices import OVERALL
from monitor.results.snapshot import Standing
from monitor.results.soundness import FeedFault
from monitor.text.words import long_day, where

# A daily run from cron that fails once has not yet failed for a day.
_LATE_START = timedelta(hours=2)


def _says_blind(model: Model, page: Alert) -> Sentences:
    assert isinstance(page.figures, Blindness) and page.figures.feed
    finding, *rest = FEED_RULES[page.topic].tells(model, page.slice, page.figures.feed)
    return [finding, f"A fault in the model would not be seen {where(page.slice)}.", *rest]


def _says_failing(model: Model, page: Alert) -> Sentences:
    assert isinstance(page.figures, Blindness)
    return [
        f"No run has succeeded since {long_day(page.figures.since)}, so a fault in the model would "
        "not be seen.",
        f"The last error: {page.figures.error}",
    ]


BLIND = BlindnessRule(
    name="blind",
    fires="Nothing new could be judged for as long as `blind_after`, because predictions or"
    " labels have stopped or cannot be used.",
    title="The model cannot be watched",
    bad="high",
    runbook="RiskwatchBlind",
    wanders=True,
    escalates=True,
    says=_says_blind,
)
RUNS_FAILING = BlindnessRule(
    name="runs_failing",
    fires="No run has succeeded for as long as `failing_after`.",
    title="Runs are failing",
    bad="high",
    runbook="RiskwatchStale",
    says=_says_failing,
)


def blind_pages(model: Model, faults: Iterable[FeedFault], today: date) -> Iterator[Alert]:
    """A page for each feed that has been dead for long. Its topic is the warning that says how."""
    dead = [f for f in faults if f.is_total and not f.until]
    for fault in dead:
        is_part = any(o.rule == fault.rule and o.slice == OVERALL != fault.slice for o in dead)
        # Labels that come and match nothing have not stopped.
        is_part |= fault.rule == LABELS_QUIET.name and any(
            o.rule == LABELS_UNMATCHED.name and o.slice.contains(fault.slice) for o in dead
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
