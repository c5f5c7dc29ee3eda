"""Events by the day on which they happened, against those that were to be expected."""

from datetime import date, timedelta
from math import ceil

import numpy as np

from monitor.alerts.counts.noise import OUTCOME_NOISE
from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.alerts.estimates.expected import learn_risk
from monitor.alerts.rules.feeds.sites import Feeds
from monitor.measure.feeds import time_between_loads
from monitor.results.calendar import DAY
from monitor.results.counts import Bands
from monitor.stats.cusum import matching_intercept
from monitor.stats.logistic import expit, logit
from monitor.stats.noise import noise_of, trailing_sum
from monitor.stats.sample import Bools, Floats
from monitor.stats.shift import histogram_moments

FEWEST_USUAL_EVENTS = 30
_SCORES_FELL = 0.15  # in log-odds


class EventDays:
    """The events of untreated rows that were `seen` and that were `due`, by day, feed and flag.

    The days follow the usual span. Both are 0 on the newest days, whose events may not all be
    recorded yet.
    """

    def __init__(self, feeds: Feeds, usual: CountSeries) -> None:
        self._feeds, series = feeds, feeds.series
        self.first_day = feeds.usual_span.end
        by_window = self._by_window_and_day()
        # By feed and flag, since an audit labels every flag and few of the other rows.
        labelled, made = usual.bands.rows.sum(axis=(0, -1)), usual.unignored.sum(axis=0)
        coverage = labelled / np.maximum(made, 1)
        self.usual_coverage = np.where(made > 0, coverage, coverage[WHOLE])
        learnt_from = usual.untreated.events.sum(axis=(0, -1))
        # The events that each feed's expectation rests on. A new site's rests on everyone's.
        self.usual_events = np.where(made.any(axis=-1)[:, None], learnt_from, learnt_from[WHOLE])
        expected = self._expected(usual)
        in_usual = np.isin(series.starts, usual.starts)
        course = by_window[in_usual, WHOLE].sum(axis=0)
        course = course + course.sum(axis=0) * FEWEST_USUAL_EVENTS / max(course.sum(), 1)
        course /= np.maximum(course.sum(axis=-1, keepdims=True), 1e-9)

        origin = series.starts[0]
        length = max(series.starts[-1], feeds.today.toordinal()) - origin + course.shape[-1]
        seen, due = np.zeros((2, length, *expected.shape[1:]))
        for w, start in enumerate(series.starts - origin):
            days = slice(start, start + course.shape[-1])
            seen[days] += np.moveaxis(by_window[w], -1, 0)
            due[days] += expected[w] * course.T[:, None]
        self.grace = self._grace(by_window)
        watched = slice(
            self.first_day.toordinal() - origin, max(feeds.today.toordinal() - origin, 0)
        )
        self.seen, self.due = seen[watched], due[watched]
        self.seen[-self.grace.days :] = self.due[-self.grace.days :] = 0
        dates = (self.first_day + n * DAY for n in range(len(self.due)))
        is_closed = np.array([feeds.model.is_closed(day) for day in dates], bool)
        self.seen[is_closed] = self.due[is_closed] = 0
        self.seen_by_window, self.due_by_window = by_window.sum(axis=(-1, -2)), expected.sum(-1)
        self.noise = self._noise(self.seen_by_window, self.due_by_window)

    def position(self, day: date) -> int:
        return max((day - self.first_day).days, 0)

    def _by_window_and_day(self) -> Floats:
        """Window, feed, flagged, day since the window began."""
        feeds, windows = self._feeds, self._feeds.series.windows
        longest = max((w.end - w.start).days for w in windows) + feeds.model.horizon.days + 1
        found = np.zeros((len(windows), len(feeds.slices), 2, longest))
        for row, window in zip(found, windows, strict=True):
            assert window.counts
            days = window.counts.event_days
            at = [feeds.slices.index(key) for key in list(window.slices)[: len(days)]]
            row[at, :, : days.shape[-1]] = days[..., :longest]
            row[at, :, -1] += days[..., longest:].sum(axis=-1)  # so that no event is lost
        return found

    def _expected(self, usual: CountSeries) -> Floats:
        """By window, feed and flag: what the scores predict, and no more than the usual rate.

        Either alone would take scores that rose, or patients at lower risk, for lost labels.
        """
        feeds, series = self._feeds, self._feeds.series
        bands, before = series.untreated, usual.bands.over_windows()
        by_scores = learn_risk(usual, feeds.model.score_kind == "rank")
        known = before.rows.sum(axis=(-1, -2))
        rate = (before.rows * by_scores.of(before)).sum(axis=(-1, -2)) / np.maximum(known, 1)
        risk, every = by_scores.of(bands), series.bands.rows
        rows, log_odds = (a.reshape(*a.shape[:2], -1) for a in (every, logit(risk)))
        shift = matching_intercept(rows, log_odds, rows.sum(axis=-1) * rate) * (known > 0)
        too_low = _scores_too_low(bands, risk, shift, 4 * series.lag)
        risk = expit(logit(risk) + np.where(too_low, shift, np.minimum(shift, 0))[..., None, None])
        # A mature window counts only the rows that have a label.
        scale = series.unignored * self.usual_coverage / np.maximum(every.sum(axis=-1), 1)
        newest, calendar = series.windows[-1], feeds.calendar
        began, ends = calendar.midnight(newest.start), calendar.midnight(newest.end)
        scale[-1] /= np.clip((feeds.as_of - began) / (ends - began), 0.25, 1)
        return np.asarray(np.nan_to_num((bands.rows * risk).sum(axis=-1) * scale))

    def _grace(self, by_window: Floats) -> timedelta:
        """How long after an event it can be taken to be on record."""
        feeds, model = self._feeds, self._feeds.model
        loads = max(time_between_loads(feeds.series.windows, key) for key in feeds.slices)
        grace = max(model.label_lag, loads + model.alerts.quiet_after)
        mature = np.flatnonzero([w.status == "mature" for w in feeds.series.windows])
        recent = mature[-4 * feeds.series.lag :]
        delays = feeds.series.delays_by_step[recent, WHOLE].sum(axis=0)
        # If most are recorded after their window is due, a reload has rewritten those times.
        if model.labels.time and 2 * delays[-1] < delays.sum():
            known = histogram_moments(delays)[1] * (feeds.calendar.delay_step / DAY)
            half_window = 365 / feeds.calendar.per_year / 2
            happened = histogram_moments(by_window[recent, WHOLE].sum(axis=(0, 1)))[1] - half_window
            grace = max(grace, 1.5 * float(known - happened) * DAY)
        return ceil(grace / DAY) * DAY

    def _noise(self, seen: Floats, due: Floats) -> Floats:
        """By feed: the variance between weeks, in the logarithm of their events."""
        feeds, series = self._feeds, self._feeds.series
        is_due = [feeds.calendar.status(w, feeds.as_of) == "mature" for w in series.windows]
        seen, due = (trailing_sum(a[is_due], series.lag) for a in (seen, due))
        due = np.where((due > 1) & (seen > 0), due, np.nan)
        learnt = noise_of(np.log(seen / due), 1 / due, series.pools, OUTCOME_NOISE, series.lag)
        return np.asarray(learnt[-1])


def _scores_too_low(bands: Bands, risk: Floats, fall: Floats, pooled: int) -> Bools:
    """By window and feed: scores have fallen, and events were seen not to fall with them.

    Lost labels would bring events down to those scores, and read as the model's recovery.
    """
    seen, due, rows = (
        trailing_sum(a.sum(axis=(-1, -2)), pooled)
        for a in (bands.events, bands.rows * risk, bands.rows)
    )
    fall = trailing_sum(fall * bands.rows.sum(axis=(-1, -2)), pooled) / np.maximum(rows, 1)
    shown = seen - 2 * np.sqrt(seen) > due * np.exp(np.maximum(fall / 2, _SCORES_FELL))
    too_low = (shown | shown[:, :1]) & (fall > _SCORES_FELL)
    for w in range(1, len(too_low)):
        too_low[w] |= too_low[w - 1] & (fall[w] > _SCORES_FELL)
    return np.asarray(too_low)
