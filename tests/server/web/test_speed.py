"""What makes the web view quick must never change an answer. benchmarks/web.py times it."""

from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from monitor.reports.building import build_report
from monitor.results.alerts import Alert
from monitor.results.slices import OVERALL, Slice
from monitor.server.web import reader
from tests.server.web.conftest import AS_OF, MODEL, visit
from tests.support.reports import Page
from tests.support.stays import make_stays, up_to_now

METRICS = f"/api/v1/models/{MODEL}/metrics"


@pytest.mark.parametrize(
    "filters",
    [{}, {"metric": "recall"}, {"group": "North"}, {"dimension": "site", "metric": "flag_rate"}],
)
def test_pages_of_metrics_join_up_to_the_export(client, hospital, filters):
    every = hospital.export("metrics", "--model", MODEL, "--published")
    wanted = [record for record in every if filters.items() <= record.items()]
    assert any(record["basis"] != "observed" for record in every)
    found, query = [], None
    while query != "":
        asked = filters | {"limit": len(wanted) // 4}
        answer = client.get(METRICS + query) if query else client.get(METRICS, params=asked)
        assert answer.headers["X-Total-Count"] == str(len(wanted))
        found += answer.json()
        query = answer.links.get("next", {}).get("url", "")
    assert found == wanted
    assert client.get(METRICS, params={"offset": 10**30, "limit": 10**30}).json() == []


def test_metrics_are_read_from_postgresql_too(project, database):
    project.store_url = database("postgresql")
    project.configure().load(make_stays(weeks=8)).run(AS_OF - timedelta(weeks=4))
    answer = visit(project).get("/api/v1/models/readmission/metrics?group=North")
    wanted = [r for r in project.export("metrics", "--published") if r["group"] == "North"]
    assert (answer.json(), answer.headers["X-Total-Count"]) == (wanted, str(len(wanted)))


@pytest.mark.parametrize("key", [Slice("site", "North"), Slice("sex", "Male")], ids=str)
def test_a_groups_report_is_the_same_without_the_other_groups_history(hospital, key):
    (model,) = hospital.config.select(MODEL)
    whole, part = (hospital.snapshot(MODEL, only=only) for only in (None, key.__eq__))
    assert set(part.windows[0].slices) == {OVERALL, key}
    reports = {build_report(hospital.store, model, focus=key, snapshot=s) for s in (whole, part)}
    assert len(reports) == 1


def test_a_page_is_remembered_until_a_run_an_acknowledgement_or_its_age_changes_it(project):
    stays, now = up_to_now(make_stays(weeks=2)), datetime.now(UTC)
    project.load(stays[::2]).run(now)
    client, paths = visit(project), ("/", "/models/readmission")

    def shown():
        return [Page(client.get(path).text).text.lower() for path in paths]

    first = shown()
    with mock.patch.object(reader, "load_snapshot", side_effect=AssertionError):
        assert shown() == first
    project.load(stays).run(now)
    assert all(new != old for new, old in zip(shown(), first, strict=True))

    project.pretend([Alert("recall_low", OVERALL, "", "page", "firing", now.date(), "Fell.")], now)
    assert not any("acknowledged" in page for page in shown())
    project.command("ack", project.snapshot().firing[0].id)
    assert all("acknowledged" in page for page in shown())

    with mock.patch.object(reader, "datetime", now=lambda _: now + timedelta(days=3)):
        assert all("3 days old" in page for page in shown())
