"""The hospital of `stream`, made quickly enough to simulate hundreds of times.

Counting predictions is most of a stream's cost. So each week's predictions are dealt from a deck of
weeks that were counted once, and only their noise and outcomes are drawn afresh.
"""

from dataclasses import replace
from datetime import timedelta
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.stream import (
    FIRST_DAY,
    GROUPS,
    ONSET,
    Case,
    event_times,
    make_model,
    moment,
    week_effects,
    week_of_rows,
)
from monitor.alerts.facts import Facts
from monitor.measure.counting import count_labels, count_window
from monitor.measure.partitions import partition
from monitor.results.calendar import Calendar
from monitor.results.periods import Period, SliceResult, Window
from monitor.stats.cusum import scale_odds

_DECK = 40  # weeks of each case


def span_of(week):
    return Window(FIRST_DAY + timedelta(weeks=week), FIRST_DAY + timedelta(weeks=week + 1))


@cache
def _card(case, number):
    """A week with no noise, dated as the week in which the `case` begins."""
    model, calm = make_model(case), np.zeros(len(GROUPS["site"]))
    rows = week_of_rows(np.random.default_rng(number), ONSET, calm, case, model.threshold)
    parts = partition(rows, model.dimensions)
    slices = {
        key: SliceResult(int(size), None, None, None, {})
        for part in parts
        for key, size in zip(part.slices, part.sizes(), strict=True)
    }
    counts = count_window(rows, parts, model, span_of(ONSET), True, None)
    names = ("time", "score", "flagged", "intervention", "true risk")
    columns = {name: rows[name].to_numpy() for name in names}
    return columns, rows["group:site"].cat.codes.to_numpy(), parts, slices, counts


class Dealt:
    """`cases` has a case for each week, which holds in that week whatever its number."""

    def __init__(self, seed, cases, changes=(), versions=lambda week: ()):
        rng = np.random.default_rng(seed)
        model = make_model(Case(care=any(case.care for case in cases)))
        self.model = model.model_copy(update={"changes": tuple(changes)})
        self._versions, self._counted, self._weeks = versions, {}, []
        for case, effects in zip(cases, week_effects(rng, len(cases)), strict=True):
            rows, sites, parts, slices, counts = _card(case, int(rng.integers(_DECK)))
            risk = scale_odds(rows["true risk"], np.exp(case.noise * effects[sites]))
            event = np.flatnonzero(rng.random(len(risk)) < risk / (1 + rows["intervention"]))
            events = {name: column[event] for name, column in rows.items()}
            events["event"], events["known"] = event_times(rng, events["time"], risk[event])
            events["outcome"] = np.ones(len(event), np.int8)
            parts = [replace(part, codes=part.codes[event]) for part in parts]
            self._weeks.append((events, parts, slices, counts))

    def _period(self, week, day):
        events, parts, slices, counts = self._weeks[week]
        now = np.datetime64(moment(day + 7 * (ONSET - week)).replace(tzinfo=None))
        seen = events["known"] <= now
        if (key := (week, seen.sum())) not in self._counted:
            frame = pd.DataFrame({name: column[seen] for name, column in events.items()})
            parts = [replace(part, codes=part.codes[seen]) for part in parts]
            labels = count_labels(frame, parts, self.model, span_of(ONSET))
            self._counted[key] = replace(counts, **labels)
        status = Calendar.of(self.model).status(span_of(week), moment(day))
        return Period(
            "window", *span_of(week), status, self.model.threshold, slices,
            counts=self._counted[key], versions=self._versions(week),
        )  # fmt: skip

    def facts(self, week, firing=()):
        """As a run at the start of that week would find them."""
        windows = [self._period(w, 7 * week) for w in range(min(week, len(self._weeks)))]
        return Facts(self.model, moment(7 * week), windows, firing=firing)
