"""Which windows still lack the events of an interim horizon, though `label_lag` has passed.

Deaths often come from a registry once a quarter. Between loads the newest windows look as if few
had died, so they are found by that very shortfall, and wait.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np

from monitor.alerts.counts.noise import OUTCOME_NOISE
from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.alerts.detectors.departure import count_fall
from monitor.alerts.facts import Facts
from monitor.measure.feeds import LONGEST_BETWEEN_LOADS, arrivals_by_day, large_loads
from monitor.results.calendar import DAY
from monitor.results.slices import OVERALL, Slice
from monitor.stats.sample import Bools, Floats

_SHORT = 0.75  # of the usual events. Any more could be a season, and would not raise a page
_NO_REAL_FALL = 0.15  # risk does not fall to this share of itself, however long we wait
_BEYOND_CHANCE = 3.0  # standard deviations. A false wait costs only some days
_USUAL = timedelta(weeks=8)  # before a shortfall, which say what was to be expected
_FEWER_FOLLOWED = 0.1  # of a window's patients, which means that their dates are not up to date
_NEARLY_ALL = 0.95


def waiting_windows(facts: Facts, series: CountSeries, days: int) -> Bools:
    """By window and slice, for overall and each site. The `series` is of the interim horizon."""
    waiting = np.zeros(series.predictions.shape, bool)
    ends = np.array([window.end.toordinal() for window in series.windows])
    longest = max(LONGEST_BETWEEN_LOADS, _slowest_labels(series.mature) - days * DAY)

    def short_of_events(keys: Sequence[Slice]) -> Bools:
        stops = _day_events_fell_off(facts, keys), _last_top_up(facts, keys)
        stopped = min(filter(None, stops), default=date.max)
        # A gap in the events shows in windows by degrees, and is dated half way through that.
        first = _first_short_window(series.mature, keys, longest) or date.max
        return np.asarray(ends > min(stopped.toordinal() - days, first.toordinal() - days / 2))

    sites = {at: key for at, key in enumerate(series.slices) if key.dimension == "site"}
    for at, key in sites.items():
        waiting[:, at] = short_of_events([key])
    # Small sites may show together what none shows alone. One that is known to wait is left out,
    # so that it does not hold up the others.
    rest = [key for at, key in sites.items() if not waiting[:, at].any()] if sites else [OVERALL]
    waiting[:, WHOLE] = short_of_events(rest) if rest else waiting[:, list(sites)].all(axis=1)
    for fault in facts.faults:
        if fault.effect == "held" and fault.slice in series.slices:
            since, until = fault.since - facts.model.label_lag, fault.until or date.max
            is_touched = (series.starts < until.toordinal()) & (ends + days > since.toordinal())
            waiting[:, series.slices.index(fault.slice)] |= is_touched
    if facts.model.predictions.followed_until:
        waiting[:, WHOLE] |= _are_not_followed_up(series)
    return np.asarray(waiting & (series.predictions > 0))


def _day_events_fell_off(facts: Facts, keys: Sequence[Slice]) -> date | None:
    """By the day of each event, at any age. This finds the end of the last load most sharply."""
    first = facts.windows[0].start
    length = max((facts.today - first - facts.model.label_lag).days, 0)
    windows = [
        ((w.start - first).days, w.slices[key].predictions, w.counts.event_days[w.position(key)])
        for w in facts.windows
        for key in keys
        if w.counts and key in w.slices
    ]
    # Events come from ever more patients in the first year, so the windows that have reached each
    # age say how many to expect at that age.
    seen, due, at_age, reached = np.zeros((4, length))
    for start, rows, events in windows:
        own = events.sum(axis=0)[: max(length - start, 0)]
        seen[start : start + len(own)] += own
        at_age[: len(own)] += own
        reached[: len(own)] += rows
    course = at_age / np.maximum(reached, 1)
    for start, rows, _ in windows:
        due[start:] += rows * course[: len(due[start:])]
    repeats = float(facts.series.mean_repeats[WHOLE])
    at = _short_tail(seen, due, DAY, LONGEST_BETWEEN_LOADS, repeats)
    return None if at is None else first + at * DAY


def _last_top_up(facts: Facts, keys: Sequence[Slice]) -> date | None:
    """The newest large load that came on top of a running feed, if another may be on its way.

    A hospital records its own deaths at once, and learns of the others from the registry. A load
    that ends a silence is no such thing: it is a backlog, or the first filling of the table.
    """
    arrivals = sum((arrivals_by_day(facts.windows, key) for key in keys), Counter[date]())

    def before(day: date, days: int) -> int:
        return sum(arrivals[day - n * DAY] for n in range(1, days + 1))

    for day in reversed(large_loads(arrivals)):
        is_large = arrivals[day] > (1 - _SHORT) * before(day, LONGEST_BETWEEN_LOADS.days)
        if facts.today - day <= LONGEST_BETWEEN_LOADS and is_large and before(day, 14):
            return day
    return None


def _first_short_window(due: CountSeries, keys: Sequence[Slice], longest: timedelta) -> date | None:
    """By window. This also finds events that are recorded only when their year is over."""
    if not due:
        return None
    at, step = list(map(due.slices.index, keys)), due.windows[0].end - due.windows[0].start
    seen, rows = (a[:, at].sum(axis=(1, 2, 3)) for a in (due.bands.events, due.bands.rows))
    found = _short_tail(seen, rows, step, longest, float(due.mean_repeats[WHOLE]))
    return None if found is None else due.start_of(found)


def _short_tail(
    seen: Floats, size: Floats, step: timedelta, longest: timedelta, repeats: float
) -> int | None:
    """The position from which events for each unit of `size` are clearly fewer than just before.

    A shortfall that has lasted for the `longest` time is taken to be real, unless it is total.
    """
    starts = np.arange(1, len(seen))
    usual_from = np.maximum(starts - max(_USUAL // step, 2), 0)
    events, rows = (np.append(0, np.cumsum(values)) for values in (seen, size))
    before, got = events[starts] - events[usual_from], events[-1] - events[starts]
    due = before * (rows[-1] - rows[starts]) / np.maximum(rows[starts] - rows[usual_from], 1e-9)
    days = (len(seen) - starts) * step.days
    variance = repeats * (1 + due / np.maximum(before, 1))
    variance = variance + OUTCOME_NOISE**2 * due / np.maximum(days / 7, 1)
    score = count_fall(got + 0.5, _SHORT * due) / np.sqrt(variance)
    score *= (days <= longest.days) | (got < _NO_REAL_FALL * due)
    return int(starts[score.argmax()]) if score.max(initial=0) > _BEYOND_CHANCE else None


def _slowest_labels(due: CountSeries) -> timedelta:
    """The age of a window by which nearly all of its events have been recorded."""
    ages = [
        np.repeat((day - window.start).days, count)
        for window in due.windows
        for day, count in arrivals_by_day([window], due.slices[WHOLE]).items()
    ]
    return float(np.quantile(np.concatenate(ages), _NEARLY_ALL)) * DAY if ages else 0 * DAY


def _are_not_followed_up(series: CountSeries) -> Bools:
    """By window: many more of its patients seem lost than in the first windows.

    A date of last contact lags, so most of those patients will yet be seen again.
    """
    followed, rows = series.labelled[:, WHOLE], series.due[:, WHOLE]
    first = series.starts < series.starts[0] + _USUAL.days
    usual = followed[first].sum() / max(rows[first].sum(), 1)
    by_chance = _BEYOND_CHANCE * np.sqrt(rows * usual * (1 - usual))
    return np.asarray(usual * rows - followed > np.maximum(_FEWER_FOLLOWED * rows, by_chance))
