"""A site's reader gets nothing of any other site, by any route."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from itertools import product

import pytest
from fastapi.testclient import TestClient

from monitor.alerts.lifecycle.acknowledge import acknowledge
from monitor.delivery.weekly import queue_due_reports
from monitor.results.figures import Movement, Shift
from monitor.results.slices import OVERALL, Slice
from monitor.server.web.access.own_sites import only_sites
from monitor.store.runs import finish_run, start_run
from tests.server.web.conftest import logged, make_app, signed_in, with_sign_in
from tests.support.figures import make_alert, make_model, make_snapshot
from tests.support.project import Project
from tests.support.reports import Page
from tests.support.stays import make_stays, week

AS_OF = datetime(2025, 6, 2, 7, 0, tzinfo=UTC)
NORTH, OTHER = Slice("site", "North"), Slice("site", "Quarry")
ACCESS = [
    {"groups": ["ml-team"]},
    {"groups": ["north-leads"], "models": ["readmission"], "sites": ["North"]},
    {"users": ["sam@hospital.example"], "models": ["readmission"]},
]
API, PAGES = "/api/v1/models/readmission", "/models/readmission"


@pytest.fixture(scope="module")
def two_sites(tmp_path_factory):
    """Faults at both sites, one that spreads from the other, and settings and notes for each."""
    stays = make_stays(weeks=20, per_week=1500, sites=("North", "Quarry", "Quarry"))
    at_north, time = stays["site"] == "North", stays["scored_at"]
    stays.loc[time >= week(9), "score"] *= 0.4
    stays["age"] = stays["age"].mask(~at_north & time.between(week(6), week(15)))
    stays["age"] = stays["age"].mask(at_north & (time >= week(12)))
    stays.loc[time >= at_north.map({True: week(14), False: week(8)}), "source"] = "Planned"
    stays["build"] = (~at_north & (time >= week(7))).map({True: "quarry-v2", False: "v1"})
    project = Project(tmp_path_factory.mktemp("access")).load(stays)
    to = {"North": ["n@hospital.example"], "Quarry": ["q@hospital.example"]}
    model = project.model(
        predictions={"version": "build"},
        subgroups=["sex", ["site", "sex"]],
        features={"numeric": ["age"], "categorical": ["source"]},
        reference={"start": week(0), "end": week(5)},
        site_thresholds={"Quarry": 0.12345},
        alerts={"recall_floor": 0.7, "capacity": {"North": 900, "Quarry": 987}},
        changes=[
            {"date": week(9), "note": "New forms", "sites": ["North", "Quarry"]},
            {"date": week(10), "note": "Quarry has a new feed"},
        ],
        silences=[{"start": week(19), "end": week(30), "note": "Quarry moves", "rules": ["drift"]}],
        report={"to": ["all@hospital.example"], "sites": to},
    )
    email = {"host": "127.0.0.1", "sender": "riskwatch@hospital.example"}
    project.configure({"email": email, "models": [model]}).run(AS_OF)
    queue_due_reports(project.config, project.store, AS_OF)
    project.configure({"email": email, "models": [model, project.model(name="quarry-falls")]})
    firing = project.snapshot().firing
    with project.store.writing() as connection:
        for alert in firing:
            if alert.lead:
                acknowledge(connection, alert.id, "Quarry is worse", AS_OF, "Ada")
            if alert.slice == OTHER:
                acknowledge(connection, alert.id, "Ours", AS_OF, "Quarry's lead", True, "Quarry")
        run = start_run(connection, "readmission", AS_OF, AS_OF, False)
        finish_run(connection, run, "failed", AS_OF, error="Quarry's table is locked.")
    return project


@pytest.fixture
def app(two_sites, provider):
    app = make_app(two_sites, with_sign_in(two_sites.config, provider, ACCESS))
    app.state.config_error = 'Unknown site "Quarry".'
    app.get("/added/later")(lambda: "Quarry")
    return app


def addresses(app, project):
    """Every route, with each kind of thing that its path and its query can name."""
    snapshot = project.snapshot()
    kinds = {(a.rule, a.topic, a.covers(NORTH), a.lies_within(NORTH)): a for a in snapshot.alerts}
    models = ["readmission", "quarry-falls"]
    values = {
        **dict.fromkeys(("name", "model", "model_name"), models),
        "alert_id": [alert.id for alert in kinds.values()],
        "number": [row.id for row in project.stored("SELECT id FROM rw_reports")],
    }
    keys = [OVERALL, NORTH, OTHER, Slice("sex", "Male"), Slice("site", "Quary")]
    keys += [Slice("site*sex", f"{site}*Male") for site in ("North", "Quarry")]
    queries = {
        "dimension": [*(key._asdict() for key in keys), {"dimension": "site"}, {"site": "Quarry"}],
        "windows": [{"limit": 9}],
        "period": [{"period": period} for period in ("trailing", "reference", "year")],
    }
    for route in app.routes:
        taken = [p.name for p in route.dependant.query_params]
        asked = [{}, *(query for name in taken for query in queries.get(name, ()))]
        names = re.findall(r"{(\w+)}", route.path)
        for chosen, query in product(product(*(values[name] for name in names)), asked):
            if query and "windows" in taken:
                query = query | {"windows": 3}  # for speed; all of history is asked for once
            path = route.path.format(**dict(zip(names, chosen, strict=True)))
            yield from ((route, method, path, query) for method in route.methods)


def secrets_of(project):
    """Whatever would show that an answer is about more than North."""
    snapshot = project.snapshot()
    ids = {a.id for a in snapshot.alerts if not any(map(NORTH.contains, a.slices))}
    counts = {
        pool.slices[key].predictions
        for pool, key in product((snapshot.trailing, snapshot.reference), (OTHER, OVERALL))
    }
    numbers = [*(f"{n:,}".replace(",", ",?") for n in counts), r"0\.12345", "987"]
    return re.compile(
        "|".join(["[Qq]uarry", *ids, *(rf"(?<![\d.,]){n}(?![\d.])" for n in numbers)])
    )


def said(answer):
    """All but a page's styles and the coordinates of its charts."""
    if "html" not in answer.headers.get("content-type", ""):
        return f"{answer.headers} {answer.text}"
    return re.sub(
        r'(?s)<style>.*?</style>| (d|points|viewBox|c?[xy]\d?|width)="[^"]*"', "", answer.text
    )


def test_no_route_gives_a_sites_reader_anything_of_another_site(app, two_sites):
    client, secret = signed_in(app, "nora"), secrets_of(two_sites)
    ada, answered, leaks = signed_in(app, "ada"), set(), []
    for path in ("/", PAGES, f"{PAGES}?site=North", "/api/v1/models", f"{API}/metrics?limit=9"):
        assert ada.get(path).is_success  # so that the service remembers what she was shown
    for route, method, path, query in addresses(app, two_sites):
        if method == "POST":  # one that is allowed would change the store that other tests read
            sent = {"json": {"note": "\0"}} if path.startswith("/api") else {"data": {}}
            answer = client.post(path, **sent, follow_redirects=False)
        else:
            answer = client.request(method, path, params=query, follow_redirects=False)
        text = said(answer)
        if answer.is_redirect:  # it may repeat what was asked for, and is then refused there
            text = text.replace(answer.headers["location"], "")
        leaks += [
            (path, query, text[m.start() - 80 : m.end() + 40]) for m in secret.finditer(text)
        ][:1]
        assert answer.status_code < 500, path
        if answer.is_success:
            answered.add(route.path.partition("}")[2] or route.path)
        if answer.is_success and path.startswith(f"{API}/"):
            groups = {record.get("group", record.get("site")) for record in answer.json()}
            assert groups <= {"North", "North*Male", "North*Female", "North*v1"}, (path, query)
    assert leaks == []
    assert answered == {
        *("/models/{name}", "/groups", "/alerts", "/alerts/{alert_id}"),
        *("/archive", "/archive/{number}", "/api/v1/models", "/metrics", "/requirements"),
        *("/drift", "/interim", "/changes", "/reports", "/healthz", "/readyz", "/auth/signed-out"),
    }


def test_the_same_search_finds_the_other_site_for_someone_who_may_see_it(app, two_sites):
    client, secret = signed_in(app, "ada"), secrets_of(two_sites)
    routes = ("alerts", "changes", "reports", "drift?windows=3", "metrics?period=trailing")
    pages = ("/", f"{PAGES}/groups", f"{PAGES}/alerts", f"{PAGES}/archive/1", "/added/later")
    assert all(secret.search(said(client.get(f"{API}/{route}"))) for route in routes)
    assert all(secret.search(said(client.get(path))) for path in pages)
    found = set(secret.findall(said(client.get(f"{PAGES}?site=Quarry"))))
    assert {"0.12345", "987"} < found
    assert any("," in one for one in secret.findall(said(client.get(f"{PAGES}/groups"))))


@pytest.mark.parametrize("login", ["zed", None])
def test_no_route_answers_someone_with_no_entry_or_no_sign_in(app, two_sites, login):
    client = signed_in(app, login) if login else TestClient(app)
    first = {
        route.name + method: (method, path)
        for route, method, path, _ in reversed([*addresses(app, two_sites)])
    }
    for method, path in first.values():
        answer = client.request(method, path, json={}, follow_redirects=False)
        if path not in ("/healthz", "/readyz") and not path.startswith("/auth/"):
            is_sent_to_sign_in = "auth/sign-in" in answer.headers.get("location", "")
            assert answer.status_code == (403 if login else 303 if is_sent_to_sign_in else 401), (
                path
            )
        assert "readmission" not in answer.text and "Quarry" not in answer.text, path


def test_a_sites_reader_lands_on_their_report_and_can_follow_every_link(app):
    client = signed_in(app, "nora")
    seen, waiting = set(), [client.get("/").url]
    assert dict(waiting[0].params) == NORTH._asdict()
    while waiting:
        answer = client.get(waiting.pop())
        assert answer.is_success, answer.url
        links = (at["href"].partition("#")[0] for tag, at in Page(answer.text).tags if tag == "a")
        found = {answer.url.join(link) for link in links if link} - seen
        seen |= found
        waiting += found
    assert sum("/alerts/" in url.path for url in seen) >= 3


def test_a_sites_reader_gets_the_same_figures_and_verdict_as_everyone(app):
    nora, ada = signed_in(app, "nora"), signed_in(app, "ada")
    for route in ("metrics", "drift", "requirements", "changes"):
        own, whole = (
            one.get(f"{API}/{route}", params=NORTH._asdict()).json() for one in (nora, ada)
        )
        assert own == whole != [], route
    (record,) = nora.get("/api/v1/models").json()
    (title,) = Page(ada.get(f"{PAGES}?site=North").text).texts(".verdict h2")
    assert record["site"] == "North" and title.lower().startswith(record["verdict"])


def test_a_models_reader_sees_all_of_its_sites_and_no_other_model(app):
    client = signed_in(app, "sam")
    assert [record["model"] for record in client.get("/api/v1/models").json()] == ["readmission"]
    assert "Quarry" in client.get(f"{PAGES}/groups").text
    closed = ("/models/quarry-falls", "/api/v1/models/quarry-falls/alerts", "/metrics", "/api")
    assert {client.get(path).status_code for path in closed} == {403}


def test_entries_add_up(two_sites, provider):
    access = [{"groups": ["north-leads"], "sites": [site]} for site in ("North", "Quarry", "Gone")]
    client = signed_in(
        make_app(two_sites, with_sign_in(two_sites.config, provider, access)), "nora"
    )
    found = client.get(f"{API}/metrics?period=trailing&metric=recall&dimension=site").json()
    assert {record["group"] for record in found} == {"North", "Quarry"}
    assert client.get(PAGES).url.path.endswith("/groups")
    assert Page(client.get(f"{PAGES}?site=Gone").text).texts("h1") == ["No results for Gone"]
    assert client.get(f"{API}/metrics?dimension=overall").status_code == 403


def test_a_refusal_is_logged_with_who_asked_for_what(app, caplog):
    client = signed_in(app, "nora")
    for path in (f"{PAGES}?site=Quarry", "/metrics", "/models/quarry-falls"):
        assert client.get(path).status_code == 403
    assert [(one["user"], one["asked"]) for one in logged(caplog, "access_refused")] == [
        ("nora@hospital.example", 'site Quarry of "readmission"'),
        ("nora@hospital.example", "/metrics"),
        ("nora@hospital.example", 'the model "quarry-falls"'),
    ]


def test_a_warning_does_not_name_the_site_that_it_spread_from():
    """That site has been mended, so the warning now stands for North alone."""
    spread = ((OTHER, week(1).date()), (NORTH, week(6).date()))
    figures = Shift(window=week(6).date(), movement=Movement("higher", ()), outbreaks=spread)
    alert = make_alert("drift", NORTH, "age", "warning", summary="It began at Quarry.")
    snapshot = make_snapshot(make_model(), alerts=(replace(alert, figures=figures),))
    (shown,) = only_sites(snapshot, [NORTH]).alerts
    assert shown.id == alert.id and "Quarry" not in repr(shown)
