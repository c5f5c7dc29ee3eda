import re
from datetime import UTC, datetime

import pytest

from monitor.disclosure.small_slices import WITHHELD
from monitor.errors import RiskwatchError
from monitor.text.verdict import verdict
from tests.server.web.conftest import AWKWARD, MODEL, make_app, visit
from tests.support.browser import DESKTOP, PHONE, open_tab
from tests.support.provider import serving
from tests.support.reports import Page
from tests.support.stays import make_stays, up_to_now

PAGES = f"/models/{MODEL}"


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_reader_clicks_through_every_page(hospital, browser, monkeypatch, viewport):
    monkeypatch.setenv("RISKWATCH_TOKEN", "sesame")
    login = {"username": "ada", "password": "sesame"}
    with (
        serving(make_app(hospital)) as url,
        open_tab(browser, viewport, http_credentials=login) as tab,
    ):
        page = tab.page

        def follow(link, *expected, has=(), within="body"):
            with page.expect_navigation():
                page.locator(within).get_by_role("link", name=link).first.click()
            shown = page.locator("body").inner_text()
            assert [words for words in expected if words not in shown] == [], page.url
            assert [part for part in has if not page.locator(part).first.is_visible()] == [], (
                page.url
            )
            assert tab.sideways_scroll() == 0, page.url

        page.goto(url)
        assert page.locator("h2").all_inner_texts() == [MODEL, "sepsis"]  # the urgent one first
        follow("sepsis", "sepsis", has=["h1"])
        assert page.locator(".verdict, .tile").count() == 0
        follow("riskwatch", has=[".badge.page"])
        follow(MODEL, "days old", has=[".verdict.page"])
        follow("Groups", WITHHELD, has=[".web-groups", "[role=status]"], within=".web-bar")
        follow(AWKWARD, AWKWARD)
        follow("Alerts", "Recall fell.", "<i>Feed</i> fault", AWKWARD, within=".web-bar")
        page.locator("summary").click()
        (related,) = page.locator(".web-related p").all()
        assert related.is_visible() and re.match(r"So\. .*<i>Feed</i> fault", related.inner_text())
        follow("Older", "f51", has=["a[rel=prev][href='?page=1']"])
        follow("f51 at North", "Moved.", has=["#history"])
        follow("See the report for North", "North", has=[".focus"])
        follow("Archive", has=["td[data-name=for]"], within=".web-bar")
        follow("needs attention", has=[".verdict.page"], within="table")
        page.goto(url)
        follow("API", "GET /api/v1/models/{model}/metrics")

    assert tab.errors == []
    assert all(request.startswith((url, "data:")) for request in tab.requests)


def test_a_withheld_site_has_a_page_that_says_so(client):
    page = client.get(PAGES, params={"dimension": "site", "group": "Tiny"})
    assert page.is_success
    shown = Page(page.text)
    assert shown.texts(".verdict.blind") and WITHHELD in shown.texts(".tile .value")[0]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/models/<b>other", 404),
        (f"{PAGES}?dimension=site&group=<b>Atlantis%00", 404),
        (f"{PAGES}/alerts?page=3", 404),
        (f"{PAGES}/archive/2", 404),
        (f"{PAGES}/archive/{10**30}", 422),
        (f"{PAGES}/archive?page=<b>", 422),
    ],
)
def test_a_wrong_address_gets_a_page_that_leads_home(client, path, status):
    page = client.get(path)
    assert page.status_code == status
    *_, last_link = (found["href"] for tag, found in Page(page.text).tags if tag == "a")
    assert page.url.join(last_link).path == "/"
    assert "<b>other" not in page.text
    assert "<b>Atlantis" not in page.text


def test_a_failed_run_is_shown_until_one_succeeds(project):
    client, pages = visit(project), ("/", "/models/readmission", "/models/readmission/alerts")
    with pytest.raises(RiskwatchError):
        project.run()  # the source has no tables yet
    error = project.stored("SELECT error FROM rw_runs")[0][0]
    for page in (Page(client.get(path).text) for path in pages):
        assert error in page.text and page.texts("title")[0].startswith("Cannot tell")
    project.load(up_to_now(make_stays(weeks=2))).run(datetime.now(UTC))
    assert not any("Cannot tell" in client.get(path).text for path in pages)


def test_a_model_with_no_mature_window_has_every_page(project):
    project.load(up_to_now(make_stays(weeks=2))).run(datetime.now(UTC))
    client, found = visit(project), verdict(project.config.models[0], project.snapshot())
    assert found.state == "not enough data yet"
    assert Page(client.get("/").text).texts(".badge.waiting") == [found.title, *["Undecided"] * 4]
    for path in ("", "?dimension=site&group=North", "/groups", "/alerts", "/archive"):
        assert client.get(f"/models/readmission{path}").is_success


@pytest.mark.parametrize(("column", "group"), [("site", "North"), ("sex", "Female")])
def test_a_group_can_be_asked_for_by_its_column(client, column, group):
    answer = client.get(PAGES, params={column: group})
    assert dict(answer.url.params) == {"dimension": column, "group": group}
    assert group in Page(answer.text).texts("h1")[0]


@pytest.mark.parametrize(
    "path",
    [
        "/?site=North",
        f"{PAGES}?Site=North",
        f"{PAGES}?site=North&sex=Male",
        f"{PAGES}?dimension=site&group=North&group=South",
        *(f"{PAGES}/{page}?site=North" for page in ("groups", "alerts", "alerts/a1", "archive")),
    ],
)
def test_no_page_ignores_a_filter(client, path):
    assert client.get(path).status_code == 422
