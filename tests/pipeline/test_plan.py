"""The plan, from a made-up survey and stored state. No source or store is touched."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from monitor.config.model import Model
from monitor.ingest.reader import Reader
from monitor.ingest.survey import LabelAudit, Survey
from monitor.pipeline.plan import Hold, Plan, PoolOrder, settled_stretch
from monitor.results.counts import SCORE_FEATURE, TIME_STEPS, ReferenceProfile, WindowCounts
from monitor.results.fingerprint import config_fingerprint, label_fingerprint
from monitor.results.periods import Period, SliceResult, Window
from monitor.results.slices import OVERALL
from monitor.results.snapshot import RunState
from monitor.results.soundness import FeedFault
from monitor.store.models import History


def day(weeks):
    return date(2025, 1, 6) + timedelta(weeks=weeks)


def moment(weeks):
    return datetime(2025, 1, 6, tzinfo=UTC) + timedelta(weeks=weeks)


def span(first, last=None):
    return Window(day(first), day(first + 1 if last is None else last))


SOURCE = {"url": "sqlite://", "table": "t", "id": "id", "time": "time"}
MODEL = Model.model_validate(
    {
        "name": "m",
        "threshold": 0.1,
        "horizon": "7d",
        "revisit": "14d",
        "trailing": 2,
        "labels": SOURCE,
        "predictions": SOURCE | {"score": "score"},
        "reference": {"start": day(0), "end": day(2)},
    }
)


def period(week, status="mature", from_step=0, labels=30, fingerprint="f"):
    made = np.zeros((1, 2, TIME_STEPS), int)
    made[0, 0, from_step:] = 10
    unused = dict.fromkeys(("rows", "risk", "events", "delays", "overrides", "repeats"))
    counts = WindowCounts(
        made=made, arrivals=np.array([[labels]]), daily=None, event_days=None, **unused
    )
    slices = {OVERALL: SliceResult(int(made.sum()), None, None, None, {})}
    return Period(
        "window", *span(week), status, 0.1, slices, counts=counts, fingerprint=fingerprint
    )


def history(as_of=8, pools=(), **state):
    windows = [period(week, "mature" if week < 7 else "maturing") for week in range(8)]
    state = RunState(**{"label_definition": label_fingerprint(MODEL)} | state)
    return History(moment(as_of), config_fingerprint(MODEL), state, windows, list(pools))


def plan(first_week=0, settled=None, forget=False, stored=None, orphans=None):
    days = {day(week) + timedelta(days=n): 40 for week in range(first_week, 8) for n in range(7)}
    reader = Reader(MODEL, moment(8), has_repeats=False, vocabulary=None, label_rows=240)
    survey = Survey(
        reader, days, 0, sum(days.values()), LabelAudit({day(1): 240}, 0, orphans or {}, None)
    )
    return Plan(survey, stored or history(), settled, forget)


@pytest.mark.parametrize(
    ("stored", "as_of", "depth", "settled"),
    [
        pytest.param(history(), 8, "recent", span(0, 5), id="mature for the revisit"),
        pytest.param(history(), 30, "recent", span(0, 5), id="as of the last read, not now"),
        pytest.param(history(), 5, "recent", span(0, 2), id="a clock that was put back"),
        pytest.param(history(), 3, "recent", None, id="nothing is old enough"),
        pytest.param(history(), 8, "full", None, id="a full run"),
        pytest.param(history(), 8, "forget_purged", None, id="forgetting is a full run"),
        pytest.param(
            replace(history(), config_fingerprint="x"), 8, "recent", None, id="a new config"
        ),
        pytest.param(replace(history(), as_of=None), 8, "recent", None, id="a first run"),
    ],
)
def test_what_is_settled(stored, as_of, depth, settled):
    assert settled_stretch(MODEL, stored, moment(as_of), depth) == settled


def test_what_is_read():
    statuses = {span(5): "mature", span(6): "mature", span(7): "maturing", span(8): "open"}
    assert plan(first_week=5, settled=span(0, 5)).to_read == statuses


GONE = object()


@pytest.mark.parametrize(
    ("week", "fresh", "options", "fate"),
    [
        pytest.param(3, None, {}, "keep", id="unchanged"),
        pytest.param(3, GONE, {"settled": span(0, 5)}, "keep", id="settled"),
        pytest.param(3, period(3, labels=29), {}, "replace", id="a corrected label"),
        pytest.param(0, GONE, {}, "purged", id="its rows are gone"),
        pytest.param(0, GONE, {"forget": True}, "forget", id="gone, and to be forgotten"),
        pytest.param(0, period(0, from_step=9), {}, "purged", id="the oldest lost its start"),
        pytest.param(
            0, period(0, from_step=9), {"forget": True}, "replace", id="cut, and to be forgotten"
        ),
        pytest.param(3, period(3, from_step=9), {}, "replace", id="a later one lost its start"),
        pytest.param(3, period(3, labels=0), {}, "purged", id="all its labels are gone"),
        pytest.param(
            3,
            period(3, labels=0),
            {"stored": history(label_definition="old")},
            "replace",
            id="labels mean something else now",
        ),
        pytest.param(7, GONE, {}, "drop", id="gone before it matured"),
        pytest.param(8, period(8, "open"), {}, "replace", id="new"),
        pytest.param(8, GONE, {}, "drop", id="it never had a row"),
    ],
)
def test_what_is_kept_and_dropped(week, fresh, options, fate):
    read = {span(n): None for n in range(8)} | {span(week): fresh}
    read = {window: result for window, result in read.items() if result is not GONE}
    assert plan(**options).fates(read)[span(week)] == fate


@pytest.mark.parametrize(("settled", "weeks"), [(None, [4, 5, 6]), (span(0, 5), [5, 6])])
def test_what_is_held(settled, weeks):
    quiet = FeedFault(
        "labels_quiet", OVERALL, "held", day(5), None, frozenset(map(day, range(4, 8))), None
    )
    held = plan(settled=settled).to_hold(history().windows, [quiet])
    assert held == {span(week): Hold("maturing") for week in weeks}


def profile(rows):
    return ReferenceProfile("p", {}, [OVERALL], {SCORE_FEATURE: [[rows]]})


@pytest.mark.parametrize(
    ("options", "measured", "reads", "rows"),
    [
        pytest.param({}, profile(500), True, 500, id="corrected"),
        pytest.param({"settled": span(0, 5)}, None, False, 560, id="settled"),
        pytest.param({"first_week": 1}, profile(280), True, 560, id="purged"),
        pytest.param({"first_week": 1, "forget": True}, profile(280), True, 280, id="forgotten"),
    ],
)
def test_which_profile_stands(options, measured, reads, rows):
    planned = plan(stored=history(profiles=((span(0, 2), profile(560)),)), **options)
    order = planned.profile_order(span(0, 2))
    assert (bool(order.windows), order.result(measured).rows) == (reads, rows)


def test_a_pool_is_measured_again_only_when_a_member_changed():
    windows = history().windows
    orders = [rule.order(windows) for rule in plan().pools(windows)]
    members = [(order.kind, [w.span for w in order.members]) for order in orders]
    assert members == [("trailing", [span(5), span(6)]), ("reference", [span(0), span(1)])]
    pools = [replace(o.members[-1], kind=o.kind, fingerprint=o.digest) for o in orders]
    windows[6] = period(6, fingerprint="corrected")
    again = plan(stored=history(pools=pools)).pools(windows)
    assert [rule.order(windows).is_current for rule in again] == [False, True]


@pytest.mark.parametrize(("from_step", "stands"), [(0, "new"), (9, "stored")])
def test_a_stored_pool_outlasts_a_purge(from_step, stands):
    order = PoolOrder("reference", [period(0)], "new", period(0, fingerprint="stored"))
    assert order.result(period(0, from_step=from_step, fingerprint="new")).fingerprint == stands


@pytest.mark.parametrize(
    ("options", "orphans"),
    [
        pytest.param({}, {day(1): 5, day(6): 6}, id="counted afresh"),
        pytest.param({"settled": span(0, 5)}, {day(1): 1, day(6): 6}, id="settled counts stand"),
        pytest.param({"first_week": 2}, {day(1): 1, day(6): 6}, id="a purge orphans no label"),
    ],
)
def test_which_labels_count_as_having_no_prediction(options, orphans):
    planned = plan(
        stored=history(orphans={day(1): 1, day(6): 2}), orphans={day(1): 5, day(6): 6}, **options
    )
    assert planned.next_state({}, {}).orphans == orphans
