from datetime import UTC, date, datetime, timedelta

import httpx
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from monitor.alerts.lifecycle.acknowledge import acknowledge
from monitor.config.service import ServiceSettings
from monitor.delivery.weekly import queue_due_reports
from monitor.results.alerts import Alert
from monitor.results.slices import OVERALL, Slice
from monitor.server.web import add_web_view
from monitor.store.alerts import load_alerts
from tests.support.browser import chromium
from tests.support.project import Project
from tests.support.provider import Provider
from tests.support.reports import Page
from tests.support.stays import make_stays

AWKWARD = "../<img src=x onerror=alert(1)> & #?%2F " + "Llanfairpwllgwyngyll" * 4
AS_OF = datetime(2025, 4, 14, 7, 0, tzinfo=UTC)
MODEL = "30-day readmission (v2)"
PEOPLE = {
    "ada": {"email": "ada@hospital.example", "name": "Ada Lovelace", "groups": ["ml-team"]},
    "nora": {"email": "nora@hospital.example", "name": "Nora North", "groups": ["north-leads"]},
    "sam": {"email": "Sam@Hospital.example"},
    "zed": {"email": "zed@hospital.example", "groups": ["catering"]},
    "mallory": {"email": "sam@hospital.example", "email_verified": False},
}
ACCESS = [
    {"groups": ["ml-team"]},
    {"groups": ["north-leads"], "sites": ["North"]},
    {"users": ["sam@hospital.example"], "sites": ["South"]},
]


@pytest.fixture(autouse=True)
def no_token_from_outside(monkeypatch):
    monkeypatch.delenv("RISKWATCH_TOKEN", raising=False)


@pytest.fixture(autouse=True)
def everything_is_logged(caplog):
    caplog.set_level("INFO", "monitor")


def make_app(project, config=None):
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    for path in ("/metrics", "/healthz", "/readyz"):
        app.get(path)(lambda: "ok")
    add_web_view(app, config or project.config, project.store)
    return app


def visit(project):
    return TestClient(make_app(project), base_url="http://127.0.0.1")


@pytest.fixture(scope="session")
def hospital(tmp_path_factory):
    """A model with a tiny site, alerts and an emailed report, and a model that has never run."""
    project = Project(tmp_path_factory.mktemp("web"))
    stays = make_stays(weeks=14, per_week=600, sites=("North", "North", "South", AWKWARD))
    stays.loc[::300, "site"] = "Tiny"
    model = project.model(
        name=MODEL,
        subgroups=["sex"],
        reference={"start": date(2025, 1, 6), "end": date(2025, 2, 3)},
        features={"numeric": ["age"]},
        report={"to": ["ada@hospital.example"]},
    )
    email = {"host": "127.0.0.1", "sender": "riskwatch@hospital.example"}
    project.configure({"email": email, "models": [model]}).load(stays).run(AS_OF)
    project.configure({"email": email, "models": [project.model(name="sepsis"), model]})

    north, opened = Slice("site", "North"), date(2025, 3, 3)
    alerts = [
        Alert("recall_low", north, "", "page", "firing", opened, "Recall fell.", incident="i"),
        Alert("recall_low", OVERALL, "", "page", "firing", opened, "So.", incident="i", lead=False),
        Alert("drift", Slice("site", AWKWARD), "age", "warning", "firing", opened, AWKWARD),
    ]
    for number in range(52):
        day = opened - timedelta(weeks=number + 2)
        alerts.append(
            Alert("drift", north, f"f{number}", "warning", "resolved", day, "Moved.", day)
        )
    project.pretend(alerts, AS_OF, MODEL)
    with project.store.writing() as connection:
        acknowledge(connection, load_alerts(connection, MODEL)[0].id, "<i>Feed</i> fault", AS_OF)
    queue_due_reports(project.config, project.store, AS_OF)
    return project


@pytest.fixture
def client(hospital):
    return visit(hospital)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def running_provider():
    with Provider(PEOPLE).running() as provider:
        yield provider


@pytest.fixture
def provider(running_provider):
    running_provider.reset()
    return running_provider


def with_sign_in(config, provider, access=ACCESS, sign_in=(), **service):
    settings = {"sign_in": provider.settings | dict(sign_in), "access": access, **service}
    return config.model_copy(update={"service": ServiceSettings.model_validate(settings)})


def come_back(client, login, path="/"):
    """Ask for a page and sign in. Gives the address that the provider sends the browser to."""
    start = client.get(path, follow_redirects=False)
    at_provider = client.get(start.url.join(start.headers["location"]), follow_redirects=False)
    answer = httpx.post(at_provider.headers["location"], data={"login": login}, trust_env=False)
    return answer.headers["location"]


def signed_in(app, login):
    client = TestClient(app, base_url="http://127.0.0.1")
    assert client.get(come_back(client, login), follow_redirects=False).status_code == 303
    return client


def form_on(client, path):
    """The hidden fields of a page's forms."""
    tags = Page(client.get(path).text).tags
    return {at["name"]: at["value"] for tag, at in tags if at.get("type") == "hidden"}


def logged(caplog, event):
    found = (getattr(record, "facts", {}) for record in caplog.records)
    return [facts for facts in found if facts.get("event") == event]
