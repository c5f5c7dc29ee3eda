"""The stage of judging that searches for pockets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from monitor.alerts.counts.series import COVERAGE_LIMIT, WHOLE, CountSeries
from monitor.alerts.detectors.cusums import Cusums
from monitor.alerts.facts import Facts
from monitor.alerts.incidents.symptoms import Symptom
from monitor.alerts.pockets.figures import standing_pockets
from monitor.alerts.pockets.following import Follower
from monitor.alerts.pockets.history import JointHistory, Known
from monitor.alerts.pockets.pages import PocketPage, accepted_gap, page_of
from monitor.alerts.pockets.search import Search
from monitor.alerts.rules.declaration import harm_of
from monitor.results.alerts import Alert
from monitor.results.periods import Window
from monitor.results.pockets import Pocket
from monitor.results.slices import OVERALL, POCKET
from monitor.results.status import StandingGap


@dataclass(frozen=True)
class Pockets:
    search: Search | None = None  # None until the newest reference has its labels
    pages: Sequence[PocketPage] = ()  # past and present
    carried: Sequence[Symptom] = ()  # pages of the last run that cannot be judged now
    standing: tuple[Pocket, ...] = ()
    accepted_gaps: Sequence[StandingGap] = ()


def search_for_pockets(facts: Facts, cusums: Cusums | None, warnings: Sequence[Symptom]) -> Pockets:
    firing = [alert for alert in facts.pockets if alert.state == "firing"]
    history = joint_history(facts, cusums)
    if history is None:
        return Pockets(carried=list(_carried(facts, firing, None)))
    search, alerts = Search.for_changes(history), [symptom.alert for symptom in warnings]
    accepted = [one for one in facts.acceptances.in_force if one.dimension == POCKET]
    courses = Follower(search).courses(firing, accepted)
    every = (page_of(course, facts.series.slices, alerts) for course in courses)
    pages = [
        replace(page, alert=facts.acceptances.applied_to(page.alert))
        for page in every
        if not _is_told_otherwise(page, facts.pockets)
    ]
    lost = [alert for alert in firing if all(page.slice != alert.slice for page in pages)]
    gaps = list(filter(None, map(accepted_gap, pages)))
    return Pockets(
        search, pages, list(_carried(facts, lost, history)), standing_pockets(search), gaps
    )


def joint_history(facts: Facts, cusums: Cusums | None) -> JointHistory | None:
    """Against the newest reference, and without the windows whose labels are in doubt."""
    span = max(facts.profiles, default=None)
    if not span or facts.calendar.status(span, facts.as_of) != "mature":
        return None
    doubted = {day for f in facts.unaccepted_faults if f.effect == "suspect" for day in f.windows}
    if cusums:
        covered = zip(cusums.series.windows, cusums.is_covered[:, WHOLE], strict=False)
        doubted |= {window.start for window, is_covered in covered if not is_covered}
    windows = [w for w in facts.windows if w.start not in doubted or span.covers(w.span)]
    early = dict(_early_windows(facts, cusums)) if cusums else {}
    return JointHistory.of(facts.model, facts.profiles[span], span, windows, early)


def _early_windows(facts: Facts, cusums: Cusums) -> Iterator[tuple[date, Known]]:
    """A row with no label yet counts as having no event, so nearly all must be due one."""
    arrival, series, past = cusums.arrival, cusums.series, cusums.baseline.past.windows
    is_settled = facts.model.predictions.pick in (None, "first")  # or its score may yet change
    if not (arrival and arrival.on_pace.all() and is_settled and past):
        return
    # Unweighted too, since a window gets its weights for lost patients only when it is mature.
    as_read = CountSeries.as_read(past, [OVERALL])
    if min(cusums.usual_coverage[WHOLE], as_read.usual_coverage[WHOLE]) < 1 - COVERAGE_LIMIT:
        return
    for at, window in enumerate(series.windows[cusums.mature :]):
        known = arrival.known[at, series.feeds].clip(1e-6)
        ahead = (arrival.at_most[at, series.feeds].sum(axis=-1) / known.sum(axis=-1)).max()
        missed, flagged = known[WHOLE].tolist()
        yield window.start, Known(missed, flagged, min(ahead * (missed + flagged) / 2, 1))


def _is_told_otherwise(page: PocketPage, known: Sequence[Alert]) -> bool:
    """With hindsight, a fault that is over may fit another pocket best. Its record stands."""
    if page.alert.state != "resolved" or any(alert.slice == page.slice for alert in known):
        return False
    dates = (Window(alert.opened_window, alert.resolved_window or date.max) for alert in known)
    return any(map(page.dates.overlaps, dates))


def _carried(
    facts: Facts, lost: Sequence[Alert], history: JointHistory | None
) -> Iterator[Symptom]:
    """A page that is no longer found has resolved only if the weeks that raised it were judged."""
    span = max(facts.profiles, default=None)
    for alert in lost:
        raised = alert.opened_at.date() if alert.opened_at else facts.today
        if history is None:
            has_inputs = span and facts.profiles[span].joint
            alert = alert if has_inputs else alert.ended("unwatched", facts.today)
        elif span and alert.opened_window < span.end:
            alert = alert.ended("superseded", facts.today)
        elif history.space.find(alert.slice) is None:
            alert = alert.ended("unwatched", facts.today)
        elif history.dates_of(history.is_mature).end >= min(raised, harm_of(alert).until):
            continue
        yield Symptom.of(alert, facts.calendar, is_failure=True)
