"""Untidy tables of stays, with dates and times mixed, held to a slow and obvious rule."""

from collections import Counter
from random import Random
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from monitor.ingest import readmissions
from monitor.ingest.moments import Moments
from tests.ingest.test_labels import findings, outcomes, predictions
from tests.support.calendar_days import ZONES, Rules, is_date

HORIZON_DAYS, UNREADABLE = 3, "2025-01"
STAYS = {"kind": "readmission", "time": None, "recorded": None, "subject": "patient"}
STAYS |= {"admitted": "admitted", "discharged": "discharged"}


class Stay(NamedTuple):
    stay: str
    patient: str
    admitted: object
    discharged: object
    setting: str = "ward"
    urgency: str = "urgent"
    fate: str = "home"


def obvious(rules, stay, theirs):
    """1, 0, or -1 for no outcome. None where two stays could be its next part."""
    theirs = [other for other in theirs if other.setting == "ward"]
    dated = [other for other in theirs if other.admitted != UNREADABLE]

    def parts_after(one):
        return [
            other
            for other in dated
            if one.discharged
            and rules.same_instant(one.discharged, other.admitted)
            and (not other.discharged or rules.before(other.admitted, other.discharged))
        ]

    def has_outcome(one):
        is_sound = (
            one in dated and one.discharged and not rules.before(one.discharged, one.admitted)
        )
        return is_sound and one.fate == "home"

    def comes_after(other, one):
        if not rules.follows(other.admitted, one.discharged):
            return False
        if rules.before(one.admitted, other.admitted) or rules.before(other.admitted, one.admitted):
            return rules.before(one.admitted, other.admitted)
        outlasts = not other.discharged or rules.before(one.discharged, other.discharged)
        return outlasts and (is_date(one.admitted) or is_date(other.admitted))

    last = stay
    while parts := parts_after(last):
        if len(parts) > 1:
            return None
        (last,) = parts
    if not has_outcome(stay) or not has_outcome(last):
        return -1
    later_parts = [part for one in dated for part in parts_after(one)]
    later = [one for one in dated if one not in later_parts and comes_after(one, last)]
    for one in later:
        is_next = not any(
            other.urgency == "planned" and rules.before(other.admitted, one.admitted)
            for other in later
        )
        days = (rules.day(one.admitted) - rules.day(last.discharged)).days
        if is_next and one.urgency == "urgent" and days <= HORIZON_DAYS:
            return 1
    for one in theirs:
        ended_first = one.discharged and rules.day(one.discharged) < rules.day(last.discharged)
        if one not in dated and one.urgency == "urgent" and not ended_first:
            return -1
    return 0


def draw_stays(rules, random, patient):
    stays = []
    for number in range(random.randint(1, 5)):
        day = random.randint(-5, 3)
        admitted = rules.draw(random, day)
        discharged = rules.draw(random, day + random.choice([0, 0, 1, 2]))
        chance = random.random()
        if chance < 0.05:
            admitted = UNREADABLE
        elif chance < 0.1:
            discharged = None
        elif stays and chance < 0.2:
            admitted, discharged = stays[-1].admitted, stays[-1].discharged
        elif stays and chance < 0.35 and stays[-1].discharged:
            admitted = stays[-1].discharged
            discharged = rules.draw(random, (rules.day(admitted) - rules.change).days + 1)
        words = (
            random.choices(options, [6, 1])[0]
            for options in (["ward", "clinic"], ["urgent", "planned"], ["home", "died"])
        )
        stays.append(Stay(f"{patient}-{number}", patient, admitted, discharged, *words))
    return stays


def load(project, stays, scored=None, labels=None, **keys):
    scored = scored or [stay.stay for stay in stays]
    rows = predictions(*[(key, key, "2025-01-06 12:00", 0.2) for key in scored])
    project.write(predictions=rows, labels=stays)
    return project.configure(labels=STAYS | (labels or {}), **keys)


@pytest.mark.parametrize("zone", ZONES)
def test_any_stays_are_judged_as_the_obvious_rule_does(project, zone):
    rules, random = Rules(zone), Random(zone)
    patients = [draw_stays(rules, random, f"P{n}") for n in range(500)]
    wanted = {stay.stay: obvious(rules, stay, theirs) for theirs in patients for stay in theirs}
    wanted = {key: outcome for key, outcome in wanted.items() if outcome is not None}
    written = [
        stay._replace(
            admitted=rules.written(random, stay.admitted),
            discharged=rules.written(random, stay.discharged),
        )
        for theirs in patients
        for stay in theirs
    ]
    values = {"only": {"setting": ["ward"]}, "planned": {"urgency": ["planned"]}}
    values["exclude"] = {"fate": ["died"]}
    load(project, written, list(wanted), values, timezone=zone, horizon=f"{HORIZON_DAYS}d")
    assert outcomes(project) == wanted
    assert min(Counter(wanted.values()).values()) > 100


def test_all_of_day_30_counts_even_where_both_stays_have_times(project):
    stays = [
        Stay("1", "A", "2025-10-17 09:10", "2025-10-20 08:10"),
        Stay("2", "A", "2025-11-19 23:50", "2025-11-22 09:10"),
        Stay("3", "B", "2025-10-17 09:10", "2025-10-20 23:50"),
        Stay("4", "B", "2025-11-20 00:10", "2025-11-22 09:10"),
    ]
    found = outcomes(load(project, stays, ["1", "3"], timezone="America/Chicago"))
    assert found == {"1": 1, "3": 0}


def test_an_unreadable_admission_leaves_an_earlier_stay_unknown_and_says_so(project):
    stays = [
        Stay("1", "A", "2025-01-03", "2025-01-06"),
        Stay("2", "A", UNREADABLE, "2025-01-20"),
        Stay("3", "B", "2025-01-03", "2025-01-06"),
        Stay("4", "B", UNREADABLE, "2025-01-02"),
    ]
    assert outcomes(load(project, stays, ["1", "3"])) == {"1": -1, "3": 0}
    assert findings(project) == {readmissions.IN_DOUBT: 1}


@pytest.mark.parametrize(
    "times",
    [("2025-01-06", "2025-01-06"), ("2025-01-06 09:10", "2025-01-06"), ("2025-01-06 09:10",) * 2],
)
def test_a_copy_under_another_id_is_no_readmission(project, times):
    stays = [Stay("1", "A", *times), Stay("2", "A", *times)]
    assert outcomes(load(project, stays)) == {"1": 0, "2": 0}
    assert findings(project) == {readmissions.COPIED: 2}


def test_a_stay_that_goes_on_under_another_id_is_judged_from_its_last_discharge(project):
    first, moved = (
        ("2025-01-03 09:10", "2025-01-06 14:10"),
        ("2025-01-06 14:10", "2025-01-26 11:10"),
    )
    stays = [Stay(f"{who}1", who, *first) for who in "ABC"]
    stays += [
        Stay("A2", "A", *moved),
        Stay("B2", "B", *moved),
        Stay("C2", "C", *moved, fate="died"),
    ]
    stays += [Stay("B3", "B", "2025-02-20 10:10", "2025-02-21 10:10")]
    load(project, stays, ["A1", "B1", "C1"], {"exclude": {"fate": ["died"]}})
    assert outcomes(project) == {"A1": 0, "B1": 1, "C1": -1}


def test_a_placeholder_for_the_patient_makes_no_readmissions(project):
    days = pd.date_range("2025-01-01", periods=60).astype(str)
    stays = [Stay(str(n), "0", "2025-01-01", day) for n, day in enumerate(days)]
    assert set(outcomes(load(project, stays)).values()) == {-1}
    assert findings(project) == {readmissions.INCOMPLETE: 60}


@pytest.mark.parametrize("key", ["only", "planned", "exclude"])
@pytest.mark.parametrize(("named", "stored"), [("02", 2), (2, "02"), ("I.P.", "ip")])
def test_a_value_that_just_misses_the_tables_is_a_finding(project, key, named, stored):
    stays = [Stay(str(n), str(n), "2025-01-03", "2025-01-06", stored if n else 7) for n in range(4)]
    project = load(project, stays, labels={key: {"setting": [named, 7, "absent"]}})
    project.run()
    assert [finding[:2] for finding in project.snapshot().findings] == [
        (f'stay whose "setting" is "{stored}", which "{named}" in "{key}" does not match', 3)
    ]


def test_a_kind_of_stay_that_the_table_never_holds_is_a_finding(project):
    stays = [Stay(str(n), str(n), "2025-01-03", "2025-01-06") for n in range(4)]
    load(project, stays, labels={"only": {"setting": ["inpatient"]}}).run()
    assert [finding[:2] for finding in project.snapshot().findings] == [
        ('stay whose "setting" matches nothing in "only"', 4)
    ]


def test_an_upgrade_labels_settled_windows_again(project, monkeypatch):
    stays = [Stay("1", "A", "2025-01-03", "2025-01-06"), Stay("2", "A", "2025-02-06", "2025-02-07")]
    with monkeypatch.context() as earlier_release:  # whose rule took in one day more
        earlier_release.setattr("monitor.results.fingerprint.version", lambda: "0.2.0")
        earlier_release.setattr(Moments, "is_beyond", lambda self, *_: np.zeros(len(self.at), bool))
        load(project, stays, ["1"]).run("2026-10-01 08:00")
    assert dict(project.snapshot().windows[0].funnel) == {"readmitted": 1}
    project.run("2026-10-01 09:00")
    assert dict(project.snapshot().windows[0].funnel) == {"not readmitted": 1}
