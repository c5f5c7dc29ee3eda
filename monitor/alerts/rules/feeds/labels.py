"""Labels that stop, or that are fewer than they should be."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

import numpy as np

from monitor.alerts.counts.seasons import recurs
from monitor.alerts.counts.series import WHOLE
from monitor.alerts.detectors.departure import Change, chance_of, count_fall
from monitor.alerts.rules.feeds.complete import is_real_fall
from monitor.alerts.rules.feeds.events import FEWEST_USUAL_EVENTS, EventDays
from monitor.alerts.rules.feeds.sites import Feeds, dates_of
from monitor.alerts.rules.feeds.unmatched import undated_faults, unmatched_faults
from monitor.measure.feeds import quiet_label_feeds
from monitor.results.counts import FLAGGED, MISSED
from monitor.results.figures import Loss, Silence
from monitor.results.slices import OVERALL
from monitor.results.snapshot import RunState
from monitor.results.soundness import Effect, FeedFault
from monitor.stats.excursions import Excursion, excursions
from monitor.stats.intervals import Z95
from monitor.stats.noise import trailing_sum
from monitor.stats.sample import Bools, Floats

SHORT_LIMIT = 1 / 3  # of the events that were due
_NO_REAL_FALL = 0.85  # of them: risk does not fall this far
_NO_BETTER_MODEL = 0.7  # of one arm's: scores that gain in meaning do not take this many
_ENOUGH_EVENTS = 80  # that must come as usual again, for a loss to have ended
# The test is made every day, over several lengths and in each arm. Together those chances to fire
# count as this many independent tests a week.
_LOOKS_A_WEEK = 10
_SEASON = 0.15  # the fall in the logarithm of events from a reference in a bad season to a mild one
_PRIOR_EVENTS = 10  # that a small site's expectation borrows from the whole
_ARMS = {"flagged": FLAGGED, "unflagged": MISSED}


def label_faults(
    feeds: Feeds, state: RunState, of_predictions: Sequence[FeedFault]
) -> list[FeedFault]:
    faults = list(_silences(feeds))
    held = {start for fault in faults if fault.slice == OVERALL for start in fault.windows}
    usual = feeds.series.within(feeds.usual_span).mature.where(lambda w: w.start not in held)
    has_enough = usual and usual.events[:, WHOLE].sum() >= FEWEST_USUAL_EVENTS
    events = EventDays(feeds, usual) if has_enough else None
    across_windows = (profile.event_repeats for _, profile in state.profiles)
    repeats = max([float(feeds.series.repeats[:, WHOLE].mean()), *across_windows])
    faults += undated_faults(feeds, state)
    faults += unmatched_faults(feeds, state, events, of_predictions)
    return [
        *faults,
        *(_short(feeds, events, faults, repeats) if events and len(events.due) else ()),
    ]


def _silences(feeds: Feeds) -> Iterator[FeedFault]:
    for quiet in quiet_label_feeds(feeds.series.windows, feeds.model, feeds.as_of):
        first, last = min(quiet.held), quiet.last_day
        silence = Silence(last_day=last, rows=quiet.due, resumed=quiet.resumed, first_held=first)
        yield FeedFault(
            "labels_quiet", quiet.slice, "held", last or first, quiet.resumed, quiet.held, silence,
            is_total=True,
        )  # fmt: skip


def _short(
    feeds: Feeds, events: EventDays, known: Sequence[FeedFault], repeats: float
) -> Iterator[FeedFault]:
    """Events that are fewer than expected, apart from where a `known` fault explains it."""
    due, lost = events.due.copy(), events.due - events.seen
    for fault in known:
        if fault.effect == "held":
            spoilt = slice(
                events.position(fault.since - 2 * events.grace),
                fault.until and events.position(fault.until),
            )
            touched = [fault.touches(key) for key in feeds.slices]
            due[spoilt, touched] = lost[spoilt, touched] = 0
    share = trailing_sum(lost.sum(axis=-1), 28) / np.maximum(trailing_sum(due.sum(axis=-1), 28), 1)
    lost[recurs(np.arange(len(share)), share, share > SHORT_LIMIT / 2, SHORT_LIMIT)] = 0
    if len(feeds.slices) > 1:
        due[:, WHOLE], lost[:, WHOLE] = due[:, 1:].sum(axis=1), lost[:, 1:].sum(axis=1)

    found = [
        _short_at(feeds, events, at, lost[:, at], due[:, at], repeats) for at in range(due.shape[1])
    ]
    # An arm with events to spare must not hide where the other has lost them.
    lacking = (lost * (lost.sum(axis=0) > 0)).sum(axis=-1)
    days = events.first_day.toordinal() + np.arange(len(due))
    for at, one in feeds.placed(found, days, lacking, due.sum(axis=-1)):
        short, expected = (a[one.positions, at].sum(axis=0) for a in (lost, due))
        arm = _only_arm(short, expected)
        which = [_ARMS[arm]] if arm else list(_ARMS.values())
        usual = float(expected[which].sum())
        is_held = bool(short[which].sum() > _NO_REAL_FALL * usual > _ENOUGH_EVENTS / 2)
        since, until = dates_of(events.first_day, one)
        windows = feeds.windows_with_events(since, until)
        if is_real_fall(feeds, events, at, windows, float(short[which].sum())):
            continue
        faded = _has_faded(one, lost[:, at, which].sum(-1), due[:, at, which].sum(-1), repeats)
        effect: Effect = "held" if is_held else "none" if faded else "suspect"
        loss = Loss(
            since=since, until=until, count=usual - float(short[which].sum()), among=usual,
            usual=usual, arm=arm, is_held=is_held, also=feeds.also(at),
        )  # fmt: skip
        yield FeedFault(
            "labels_missing", feeds.slices[at], effect, since, until, windows, loss,
            is_total=is_held,
        )  # fmt: skip


def _has_faded(one: Excursion, lost: Floats, due: Floats, repeats: float) -> bool:
    """Whether a shortfall has ended, and is by now within chance of all the events since it began.

    It then moves a figure that spans that time by less than the figure's own interval.
    """
    if one.end is None:
        return False
    return bool(lost[one.positions].sum() < Z95 * np.sqrt(repeats * due[one.first :].sum()))


def _short_at(
    feeds: Feeds, events: EventDays, at: int, lost: Floats, due: Floats, repeats: float
) -> list[Excursion]:
    """One feed's shortfalls, among all its events or among the flagged or unflagged alone.

    The arrays are by day and flag.
    """
    noise, usual = events.noise[at], events.usual_events[at] + _PRIOR_EVENTS
    season = np.exp(-max(np.sqrt(noise), _SEASON))

    def departs(learnt_from: float, lacking: Floats, expected: Floats, weeks: float) -> Bools:
        seen, tolerated = np.maximum(expected - lacking, 0), np.maximum(season * expected, 0)
        # What is expected was learnt from a sample, whose error lasts however long we look.
        variance = repeats * (1 + tolerated / learnt_from) + noise * tolerated / max(weeks, 1)
        chance = chance_of(count_fall(seen + 0.5, tolerated), variance)
        change = Change(lacking, SHORT_LIMIT * expected, chance)
        return change.departs(feeds.significance / _LOOKS_A_WEEK)

    find = partial(excursions, clear_under=0.2, enough=_ENOUGH_EVENTS * repeats, a_week=7)
    found = list(find(lost.sum(axis=-1), due.sum(axis=-1), partial(departs, usual.sum())))
    for arm in _ARMS.values():
        for one in find(lost[:, arm], due[:, arm], partial(departs, usual[arm])):
            short = lost[one.positions].sum(axis=0)
            # Lost labels never raise the other arm, as a change in what scores mean does.
            is_emptied = short[arm] > _NO_BETTER_MODEL * due[one.positions, arm].sum()
            # A model that has got worse moves events out of the flagged arm, and must still page.
            chance = 2 * np.sqrt(repeats * due[one.positions].sum())
            least = max(2 * short[arm] / 3, chance) if arm == FLAGGED else short[arm] / 3
            is_lost = short.sum() > least or (is_emptied and arm == MISSED)
            if is_lost and not any(map(one.overlaps, found)):
                found.append(one)
    return sorted(found, key=lambda one: one.first)


def _only_arm(short: Floats, due: Floats) -> Literal["flagged", "unflagged"] | None:
    flagged, unflagged = (short[arm] / max(due[arm], 1e-9) for arm in (FLAGGED, MISSED))
    return (
        "flagged" if unflagged < flagged / 3 else "unflagged" if flagged < unflagged / 3 else None
    )
