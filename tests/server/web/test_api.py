import shlex
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from monitor.export import records as exported
from monitor.export import requirements
from monitor.server.web import schemas
from tests.server.web.conftest import AWKWARD, MODEL, make_app, visit
from tests.support.numbers import numbers
from tests.support.reports import Page
from tests.support.servers import free_port
from tests.support.service import scraper
from tests.support.stays import make_stays, up_to_now, week

API = f"/api/v1/models/{MODEL}"


@pytest.mark.parametrize("period", ["window", "trailing", "reference"])
def test_metrics_are_the_exports_without_the_small_slices(client, hospital, period):
    exported = hospital.export("metrics", "--model", MODEL, "--period", period)
    served = client.get(f"{API}/metrics", params={"period": period}).json()

    def without_sites(records):
        return [record for record in records if record["dimension"] != "site"]

    assert without_sites(served) == without_sites(exported) != []
    assert any(record["group"] == "Tiny" for record in exported)
    assert not any(record["group"] == "Tiny" for record in served)
    assert served == hospital.export("metrics", "--model", MODEL, "--period", period, "--published")
    assert len({record["group"] for record in served if record["dimension"] == "site"}) == 3


def test_a_site_that_is_tiny_each_week_is_in_the_year(client):
    asked = {"period": "year", "metric": "predictions", "group": "Tiny"}
    (record,) = client.get(f"{API}/metrics", params=asked).json()
    assert (record["value"], record["method"]) == (pytest.approx(16, abs=10), "blurred")


def test_filters_narrow_the_records(client):
    asked = {"metric": "flagged", "dimension": "site", "group": "North", "windows": 2}
    found = client.get(f"{API}/metrics", params=asked).json()
    assert [(r["window_start"], r["metric"], r["group"]) for r in found] == [
        ("2025-03-31", "flagged", "North"),
        ("2025-04-07", "flagged", "North"),
    ]
    found = client.get(f"{API}/alerts", params={"state": "firing", "severity": "warning"}).json()
    assert [alert["group"] for alert in found] == [AWKWARD]


def test_models_give_their_verdict_and_say_when_it_is_old(client):
    never_run, firing = client.get("/api/v1/models").json()
    assert (never_run["verdict"], never_run["as_of"]) == ("cannot tell", None)
    assert (firing["verdict"], firing["stale"]) == ("needs attention", True)
    assert (firing["pages_firing"], firing["warnings_firing"]) == (2, 1)
    assert client.get("/api/v1/models/sepsis/metrics").json() == []


def test_an_archived_report_is_listed_and_served_under_its_own_model(client):
    (entry,) = client.get(f"{API}/reports").json()
    page = Page(client.get(f"/{entry['path']}").text)
    assert MODEL in page.text and numbers(page.texts(".web-archived b")[0]) == [14, 2025]
    assert len(page.select(".web-archived a")) == 2  # to the current report, and to the archive
    assert client.get(f"/models/sepsis/archive/{entry['id']}").status_code == 404


@pytest.mark.parametrize("what", ["requirements", "metrics", "drift", "alerts", "reports"])
def test_records_are_as_the_description_says(client, what):
    described = client.get("/openapi.json").json()
    answer = described["paths"][f"/api/v1/models/{{model}}/{what}"]["get"]["responses"]["200"]
    name = answer["content"]["application/json"]["schema"]["items"]["$ref"].rpartition("/")[2]
    records = client.get(f"{API}/{what}").json()
    assert records[0].keys() == described["components"]["schemas"][name]["properties"].keys()
    for record in records:
        (vars(schemas) | vars(exported) | vars(requirements))[name].model_validate(record)


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/api/v1/models/other/metrics", 404, 'There is no model "other"'),
        (f"{API}/metrics?metric=recal", 422, 'Did you mean "recall"'),
        (f"{API}/metrics?windows=0", 422, "windows"),
        (f"{API}/alerts?state=asleep", 422, "firing"),
        ("/api/v2", 404, "nothing at this address"),
    ],
)
def test_a_bad_request_is_told_why(client, path, status, words):
    response = client.get(path)
    assert response.status_code == status
    assert words in response.json()["detail"]


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_nothing_can_be_changed(client, method):
    assert client.request(method, f"{API}/alerts").status_code == 405


@pytest.mark.parametrize("path", ["/", "/api/v1/models"])
def test_a_store_that_is_away_is_a_503_without_its_password(project, path):
    project.store_url = f"postgresql://riskwatch:hunter2@127.0.0.1:{free_port()}/results"
    response = visit(project.configure()).get(path)
    assert response.status_code == 503
    assert "Cannot use the store" in response.text
    assert "hunter2" not in response.text


def test_every_live_output_agrees_on_a_site_that_cannot_be_seen(project):
    stays = make_stays(weeks=12, per_week=500, seed=1)
    unscored = (stays["site"] == "North") & (stays.index > 4000) & (stays.index % 4 == 0)
    stays = up_to_now(stays.assign(score=stays["score"].mask(unscored)))
    first = stays["scored_at"].min()
    reference = {"start": first, "end": first + timedelta(weeks=5)}
    project.load(stays).configure(reference=reference).run(datetime.now(UTC))
    client, gauges = visit(project), scraper(project.config, project.store)()
    (record,) = client.get("/api/v1/models").json()
    assert (record["verdict"], record["stale"]) == ("cannot tell", False)
    assert [gauges.value("cannot_tell", group=g) for g in ("all", "North", "South")] == [1, 1, 0]
    assert gauges.value("verdict_info", group="all", summary=record["cannot_tell"]) == 1
    for path in ("", "/groups", "/alerts", "/archive"):
        page = Page(client.get(f"/models/readmission{path}").text)
        assert record["cannot_tell"] in page.text
        assert "cannot tell" in page.texts("title")[0].lower()


@pytest.mark.parametrize(
    ("query", "nearest"),
    [
        ("metrics?dimention=site", "dimension"),
        ("metrics?dimension=sites", "site"),
        ("metrics?dimension=site&group=NORTH", "North"),
        ("metrics?group=Femal", "Female"),
        ("metrics?period=trailling", "trailing"),
        ("drift?feature=agee", "age"),
        ("alerts?state=fireing", "firing"),
        ("alerts?dimension=sex&group=male", "Male"),
        ("reports?limt=1", "limit"),
    ],
)
def test_a_filter_that_names_nothing_is_refused_with_the_nearest(client, query, nearest):
    answer = client.get(f"{API}/{query}")
    assert answer.status_code == 422
    assert f'Did you mean "{nearest}"?' in answer.json()["detail"]


@pytest.mark.parametrize("query", ["alerts?group=Female", "metrics?group=Tiny"])
def test_a_group_that_has_nothing_to_show_gives_an_empty_list(client, query):
    assert client.get(f"{API}/{query}").json() == []


def test_a_long_list_can_be_paged(client):
    whole, pages, query = client.get(f"{API}/alerts").json(), [], "?limit=20"
    while query:
        answer = client.get(f"{API}/alerts{query}")
        assert answer.headers["X-Total-Count"] == str(len(whole))
        pages.append(answer.json())
        query = answer.links.get("next", {}).get("url")
    assert len(pages) == 3 and [alert for page in pages for alert in page] == whole


def test_each_example_is_a_line_to_paste_that_gives_a_figure_from_the_pages(hospital):
    """The first model has never run."""
    client = TestClient(make_app(hospital), base_url="http://127.0.0.1:9187")
    lines = [shlex.split(line) for line in Page(client.get("/api").text).texts("pre")]
    answers = [client.get(address).json() for program, address in lines if program == "curl"]
    assert len(answers) == len(lines) >= 7 and all(answers)
    tile = Page(client.get(f"/models/{MODEL}").text).texts(".tile .value b")[0]
    assert [f"{record['value']:.2f}" for record in answers[1]] == [tile]


@pytest.mark.parametrize("path", ["/", "/healthz", "/api/v1/models", "/nowhere"])
def test_head_is_answered_as_get_is(client, path):
    head, get = client.head(path), client.get(path)
    assert (head.status_code, head.headers, head.content) == (get.status_code, get.headers, b"")


@pytest.mark.parametrize("feature", ["sex", "site", "age", "(score)"])
def test_a_watched_feature_is_known_though_the_window_has_no_figure_of_it(client, feature):
    asked = {"feature": feature, "windows": 1, "dimension": "site", "group": "Tiny"}
    assert client.get(f"{API}/drift", params=asked).json() == []


def test_changes_are_the_exports_and_can_be_filtered(project):
    stays = make_stays(weeks=12, per_week=600)
    stays.loc[(stays["site"] == "North") & (stays["scored_at"] >= week(6)), "score"] *= 0.3
    change = {"date": week(6), "note": "New feed", "sites": ["North"]}
    project.load(stays).configure(changes=[change]).run(week(20).tz_localize("UTC"))
    client, path = visit(project), "/api/v1/models/readmission/changes"
    assert client.get(path).json() == project.export("changes", "--published")
    at_north = {r["metric"]: r for r in client.get(path, params={"group": "North"}).json()}
    assert (at_north["recall"]["verdict"], at_north["recall"]["note"]) == ("worse", "New feed")
    assert client.get(path, params={"group": "South"}).json() == []
    assert client.get(path, params={"group": "Nroth"}).status_code == 422
    assert any("/changes?" in line for line in Page(client.get("/api").text).texts("pre"))
