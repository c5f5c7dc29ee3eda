"""The words of the web view's own pages, over results made by hand."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from monitor.results.snapshot import Standing
from monitor.server.web.access.viewer import Viewer
from monitor.server.web.layout import add_error_pages
from monitor.server.web.pages import router
from monitor.server.web.reader import Reader, Results
from monitor.store.archive import Entry
from tests.support.figures import (
    AS_OF,
    NORTH,
    SOUTH,
    judged,
    make_alert,
    make_model,
    make_period,
    make_snapshot,
)
from tests.support.reports import Page

MODEL = make_model()
ALERTS = (
    make_alert(incident="i"),
    make_alert(key=SOUTH, incident="i", lead=False, summary="So.", note="Seen"),
    *(make_alert("drift", NORTH, f"f{n}", "warning", "resolved") for n in range(51)),
)
FIRING = make_snapshot(MODEL, alerts=ALERTS, trailing=make_period(withheld=frozenset({SOUTH})))
RESULTS = {
    "never run": Results(MODEL, None, Standing()),
    "failed": Results(MODEL, None, Standing(failures=1, error="No table.")),
    "new": Results(MODEL, judged(MODEL, FIRING, alerts=(), trailing=None), Standing()),
    "old": Results(MODEL, replace(FIRING, days_old=3), Standing()),
}


def visit(results, path):
    class Given(Reader):
        config = SimpleNamespace(models=[MODEL])

        def results(self, *_, **__):
            return results

        def remembered(self, model, what, make):
            return make()

        def archive(self, model):
            return {1: Entry("falls", "", "2025-04-14", AS_OF, AS_OF, "A subject")}

    app = FastAPI()
    app.include_router(router)
    app.dependency_overrides[Reader] = Given
    add_error_pages(app)
    client = TestClient(app)
    client.app_state["viewer"] = Viewer.of_everything(Given.config, b"")
    return Page(client.get(path).text).text


@pytest.mark.parametrize(
    ("state", "path", "phrases"),
    [
        ("never run", "/", ["Cannot tell", "No run has succeeded yet."]),
        ("never run", "/models/falls", ["No results yet"]),
        ("failed", "/", ["Cannot tell", "The last run failed. The error: No table."]),
        ("failed", "/models/falls", ["The last run failed"]),
        ("failed", "/models/falls/alerts", ["The last run failed"]),
        ("new", "/", ["Not enough data yet"]),
        ("old", "/", ["Needs attention", "These results are 3 days old"]),
        ("old", "/models/falls/groups", ["Sites and subgroups", "withheld", "Cannot tell."]),
        ("old", "/models/falls/alerts", ["1 more alert", "So. Acknowledged: Seen", "Older"]),
        ("old", "/models/falls/alerts?page=2", ["Page 2", "Drift in f50 at North"]),
        ("old", "/models/falls/archive", ["A subject The whole model"]),
        ("old", "/nowhere", ["All models"]),
    ],
)
def test_what_a_page_says(state, path, phrases):
    text = visit(RESULTS[state], path)
    assert [phrase for phrase in phrases if phrase not in text] == []
