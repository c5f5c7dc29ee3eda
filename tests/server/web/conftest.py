from datetime import UTC, date, datetime, timedelta

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from monitor.alerts.lifecycle.acknowledge import acknowledge
from monitor.delivery.weekly import queue_due_reports
from monitor.results.alerts import Alert
from monitor.results.slices import OVERALL, Slice
from monitor.server.web import add_web_view
from monitor.store.alerts import load_alerts
from tests.support.project import Project
from tests.support.stays import make_stays

AWKWARD = "../<img src=x onerror=alert(1)> & #?%2F " + "Llanfairpwllgwyngyll" * 4
AS_OF = datetime(2025, 4, 14, 7, 0, tzinfo=UTC)
MODEL = "30-day readmission (v2)"


@pytest.fixture(autouse=True)
def no_token_from_outside(monkeypatch):
    monkeypatch.delenv("RISKWATCH_TOKEN", raising=False)


def make_app(project):
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    for path in ("/metrics", "/healthz", "/readyz"):
        app.get(path)(lambda: "ok")
    add_web_view(app, project.config, project.store)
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
