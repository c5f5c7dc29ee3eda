"""Pages and figures for each interim horizon. Each is held to the reference at the same age."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import compress

import numpy as np

from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.alerts.detectors.paging_test import Baseline
from monitor.alerts.facts import Facts
from monitor.alerts.incidents.symptoms import Symptom
from monitor.alerts.interim.facts import METRICS, InterimFacts
from monitor.alerts.rules.declaration import Requires, harm_of
from monitor.alerts.stages import Warnings, page_slices
from monitor.results.alerts import Alert
from monitor.results.interim import InterimFigure, interim_topic, is_interim
from monitor.results.periods import Window
from monitor.results.slices import Slice
from monitor.results.status import BlindSpot
from monitor.results.too_few import NOT_ENOUGH
from monitor.stats.intervals import Estimate
from monitor.stats.measure import FEW

# Few events come early, so a figure pools back until it has this many, or for this long.
_ENOUGH_EVENTS, _LONGEST_POOL = 100, timedelta(weeks=26)
_MAY_BE_LOST = 0.8  # of the reference's rate of events


@dataclass
class Interim:
    symptoms: list[Symptom] = field(default_factory=list)  # past and present
    carried: list[Alert] = field(default_factory=list)  # stored pages that could not be judged
    figures: list[InterimFigure] = field(default_factory=list)
    blind_spots: list[BlindSpot] = field(default_factory=list)


def judge_interim(facts: Facts, warnings: Warnings) -> Interim:
    found, unseen = Interim(), set()
    for days in facts.model.interim_days:
        if (shorter := InterimFacts.of(facts, days)) is None:
            continue
        pages = page_slices(shorter, warnings)
        found.symptoms += (_marked(page, shorter) for page in pages.symptoms)
        past = shorter.eras[-1].past.mature
        baseline = (
            pages.cusums.baseline if pages.cusums else Baseline(shorter.model, None, past, None)
        )
        found.figures += _figures(shorter, baseline, [page.alert for page in found.symptoms])
        found.blind_spots += _blind_spots(shorter)
        unseen |= {(days, key) for key in compress(shorter.series.slices, shorter.waiting[-1])}

    judged = {page.alert.key for page in found.symptoms if page.alert.state == "firing"}
    for stored in (a for a in facts.firing if is_interim(a) and a.key not in judged):
        days_then = harm_of(stored).within
        if days_then not in facts.model.interim_days or stored.slice not in facts.series.slices:
            found.carried.append(stored.ended("unwatched", facts.today))
        elif (days_then, stored.slice) in unseen and not _has_ended(stored, found.symptoms):
            found.carried.append(stored)  # a page never resolves for want of labels
    return found


def _has_ended(stored: Alert, pages: Sequence[Symptom]) -> bool:
    ends = (page.alert.resolved_window for page in pages if page.alert.key == stored.key)
    return any(end and end > stored.opened_window for end in ends)


def _marked(page: Symptom, facts: InterimFacts) -> Symptom:
    """It points no way, so pages that began together are one incident: without calibration, scores
    that are too low cannot be told from scores that have lost their meaning.
    """
    alert, harm = page.alert, harm_of(page.alert)
    is_suspect = harm.suspect_labels or _has_few_events(facts, alert)
    harm = replace(harm, within=facts.days, floor=None, suspect_labels=is_suspect)
    alert = replace(alert, figures=harm)
    return replace(page, alert=alert, direction=0, may_be_lost_labels=is_suspect)


def _has_few_events(facts: InterimFacts, page: Alert) -> bool:
    """The checks for lost labels need a mature reference, which is over a year in coming."""
    series, reference = facts.series.mature, facts.eras[-1].labelled_reference
    bad = series.within(Window(page.opened_window, harm_of(page).until))
    if not (bad and reference):
        return False
    at = series.slices.index(page.slice)
    (seen, rows), (before, rows_before) = (
        (one.events[:, at].sum(), one.rows[:, at].sum()) for one in (bad, reference)
    )
    due = before * rows / max(rows_before, 1)
    return bool(seen < min(_MAY_BE_LOST * due, due - 2 * np.sqrt(due)))


def _figures(
    facts: InterimFacts, baseline: Baseline, pages: Sequence[Alert]
) -> Iterator[InterimFigure]:
    pool, reference = _newest(facts), baseline.reference
    # What treated patients would have had is learnt from the reference.
    if not pool or (facts.model.predictions.intervention and not reference):
        return
    has = Requires.met_by(facts.model, facts.eras[-1])
    firing = {page.key: page.opened_window for page in pages if page.state == "firing"}
    rules = sorted(facts.paging_rules, key=lambda rule: METRICS.index(rule.metric))
    for rule in (rule for rule in rules if rule.needs in has):
        now = _if_enough(rule.pooled(baseline, pool), pool)
        then = _if_enough(rule.pooled(baseline, reference), reference) if reference else None
        for at in np.flatnonzero(pool.predictions.any(axis=0)).tolist():
            key = pool.slices[at]
            yield InterimFigure(
                facts.days, key, rule.metric, now[at], pool.windows[0].start, pool.windows[-1].end,
                then[at] if then else None, firing.get((rule.name, key, interim_topic(facts.days))),
            )  # fmt: skip


def _newest(facts: InterimFacts) -> CountSeries:
    """The windows that the figures are of. They reach back across no recorded change."""
    mature = facts.series.mature.take(
        ~facts.waiting[[window.status == "mature" for window in facts.windows], WHOLE]
    )
    if not mature:
        return mature
    newest = mature.windows[-1].start
    changes = (day for change in facts.changes for _, day in change.reached if day <= newest)
    recent = mature.within(Window(max(changes, default=date.min), date.max)).newest(_LONGEST_POOL)
    events = np.cumsum(recent.events_by_flag[::-1, WHOLE].sum(axis=-1))
    count = max(int(np.searchsorted(events, _ENOUGH_EVENTS)) + 1, facts.model.trailing)
    return recent.take(np.arange(len(recent))[-count:])


def _if_enough(estimates: Sequence[Estimate], series: CountSeries) -> list[Estimate]:
    events = series.events_by_flag.sum(axis=(0, -1))
    fewer = np.minimum(events, series.bands.rows.sum(axis=(0, -1, -2)) - events)
    absent = Estimate(None, reason=NOT_ENOUGH)
    return [one if n >= FEW else absent for one, n in zip(estimates, fewer, strict=True)]


def _blind_spots(facts: InterimFacts) -> Iterator[BlindSpot]:
    topic, calendar = interim_topic(facts.days), facts.calendar
    is_due = [calendar.status(window, facts.as_of) == "mature" for window in facts.windows]
    overdue = facts.waiting[:, WHOLE] & is_due
    if overdue.any() and overdue[sum(is_due) - 1]:
        first = np.flatnonzero(~overdue[: sum(is_due)]).max(initial=-1) + 1
        yield BlindSpot("interim waits", facts.windows[first].start, name=topic)
    for one in (one for one in facts.acceptances.in_force if one.topic == topic):
        what = f"{one.rule} {topic}, {Slice(one.dimension, one.group).in_words()}"
        yield BlindSpot("accepted", one.date, name=what, note=one.note)
