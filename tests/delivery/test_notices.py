import pandas as pd
import pytest

from monitor.alerts.lifecycle.record import record_alerts
from monitor.delivery.notices import announce
from monitor.delivery.sending import send_due
from tests.support.mail import Receiver
from tests.support.stays import make_stays, week

SETTINGS = {
    "reference": {"start": week(0), "end": week(6)},
    "subgroups": ["sex", ["site", "sex"]],
    "alerts": {"recall_floor": 0.65},
}


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


def faulty(first, last=99, site="North", stays=None, weeks=28):
    if stays is None:
        stays = make_stays(weeks, per_week=1200, sites=("East", "North", "South"))
    rows = stays["scored_at"].between(week(first), week(last))
    stays.loc[rows & (stays["site"] == site if site else True), "score"] *= 0.2
    return stays


def listen(project, receiver, severities=("page",), **settings):
    channel = {"name": "hook", "url": receiver.url, "severities": list(severities)}
    return project.configure({"channels": [channel]}, **SETTINGS | settings)


def run(project, *weeks):
    for number in weeks:
        result = project.command("run", "--as-of", week(number).date())
        assert result.code == 0, result.err


@pytest.fixture
def tell(project, counted, receiver):
    """Judges stays on their counts in each of some weeks, and sends what a run would send."""

    def tell(stays, weeks, severities=("page",), **settings):
        config, store = listen(project, receiver, severities, **settings).config, project.store
        counted.load(stays).configure(**SETTINGS | settings)
        for number in weeks:
            found, as_of = counted.run(week(number)).assessment, counted.snapshot().as_of
            with store.writing() as connection:
                record_alerts(connection, "readmission", found.alerts, as_of, as_of.date())
                announce(connection, config, config.models[0], found.status, as_of, as_of)
            assert send_due(config, store, as_of).failures == ()
        return counted.snapshot().alerts

    return tell


def test_one_fault_is_one_page_and_one_all_clear_however_many_charts_it_trips(tell, receiver):
    alerts = tell(faulty(10, 15, weeks=33), (12, 13, 14, 16, 19, 25, 33, 33))
    assert len([alert for alert in alerts if alert.severity == "page"]) >= 6
    assert receiver.titles == [
        "[riskwatch] readmission: Recall is low at North",
        "[riskwatch] readmission: Resolved: Recall is low at North",
    ]


def test_a_first_run_over_old_history_records_what_ended_and_tells_only_what_is_firing(
    tell, receiver
):
    alerts = tell(faulty(21, site="East", stays=faulty(7, 10)), [28], ("page", "warning"))
    assert receiver.titles == ["[riskwatch] readmission: Recall is low at East"]
    states = {a.slice.group: a.state for a in alerts if a.rule == "recall_low"}
    assert (states["North"], states["East"]) == ("resolved", "firing")


def test_a_fault_that_spreads_is_one_page_and_then_updates_with_one_acknowledgement(
    project, receiver
):
    stays = faulty(17, site="South", stays=faulty(13, site="East", stays=faulty(8)))
    listen(project.load(stays), receiver, subgroups=["sex"])
    run(project, 12, 17)
    first, second = (
        a
        for a in project.snapshot().firing
        if a.rule == "recall_low" and a.slice.dimension == "site"
    )
    assert project.command("ack", second.id, "--note", "Seen").code == 0
    run(project, 24)
    kinds = [post.json["kind"] for post in receiver.posts]
    assert kinds == ["page", "update", "update"]
    assert receiver.titles[1].endswith("Update: Recall is low at East too")
    pages = [alert for alert in project.snapshot().firing if alert.severity == "page"]
    assert {alert.incident for alert in pages} == {first.incident}
    assert all(
        a.acknowledged_at and [e.text for e in a.acknowledgements] == ["Seen"] for a in pages
    )


def test_a_standing_gap_is_told_once(tell, receiver):
    tell(faulty(99, weeks=15), (13, 14, 15), ("warning",), alerts={"recall_floor": 0.9})
    assert receiver.titles == ["[riskwatch] readmission: 1 standing gap"]


def test_acknowledging_a_lead_covers_its_incident_and_keeps_it_firing(project):
    project.load(faulty(10, weeks=18)).configure(**SETTINGS | {"subgroups": []}).run(week(18))
    lead = project.export("alerts")[0]
    assert project.command("ack", lead["id"], "--note", "Feed ticket raised").code == 0
    project.run(week(18))
    related = [a for a in project.export("alerts") if a["incident"] == lead["incident"]]
    assert len(related) > 1
    assert {(a["state"], a["note"]) for a in related} == {("firing", "Feed ticket raised")}
    assert ": Feed ticket raised" in " ".join(project.command("alerts").out.split())
    assert project.command("ack", "nonsense").code == 2


def test_a_new_site_is_told_once(tell, receiver):
    stays = faulty(99, weeks=14)
    west = stays[stays["scored_at"] >= week(8)][::4].assign(site="West")
    stays = pd.concat([stays, west.assign(stay=west["stay"] + 10**6)], ignore_index=True)
    tell(stays, (9, 14), ("page", "warning"))
    assert receiver.titles == ["[riskwatch] readmission: Now watching site West"]


def test_a_warning_is_told_before_its_page_and_the_page_is_still_news(tell, receiver):
    tell(faulty(12, weeks=17), (12.5, 17), ("page", "warning"))
    assert [post.json["kind"] for post in receiver.posts] == ["warning", "page"]
