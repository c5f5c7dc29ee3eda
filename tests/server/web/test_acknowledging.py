from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from monitor.results.alerts import Alert
from monitor.results.figures import Movement, Shift
from monitor.results.slices import OVERALL, Slice
from tests.server.web.conftest import form_on, logged, make_app, signed_in, visit, with_sign_in
from tests.support.browser import PHONE, open_tab
from tests.support.project import Project
from tests.support.provider import serving
from tests.support.reports import Page
from tests.support.stays import make_stays

NOW, OPENED = datetime(2025, 3, 10, tzinfo=UTC), date(2025, 3, 3)
NORTH, SOUTH = Slice("site", "North"), Slice("site", "South")
AT_NORTH = Alert("recall_low", NORTH, "", "page", "firing", OPENED, "Recall fell.", incident="i")
ECHO, AT_SOUTH = (replace(AT_NORTH, slice=key, lead=False) for key in (OVERALL, SOUTH))
NOTE = "<b>Feed</b> team told.\nTicket 12 & 13"


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("measured")).load(make_stays(weeks=2))
    project.run(NOW)
    return project


@pytest.fixture
def firing(project, measured):
    """Call with alerts. Gives the page of the first."""
    project.start_from(measured)

    def fire(*alerts):
        project.pretend(alerts, NOW)
        (first,) = (a for a in project.snapshot().firing if a.key == alerts[0].key)
        return f"/models/readmission/alerts/{first.id}"

    return fire


def api(page):
    return f"/api/v1{page}/acknowledgements"


def seen(project):
    """The groups whose page is acknowledged."""
    return {a.slice.group for a in project.snapshot().firing if a.acknowledged_at}


def history(project):
    query = "SELECT DISTINCT name, verified, text, happened_at FROM rw_alert_events"
    return [tuple(row[:3]) for row in project.stored(f"{query} WHERE event = 'acknowledged'")]


def test_on_a_phone_with_the_token_and_no_javascript(project, firing, browser):
    path = firing(AT_NORTH, ECHO)
    app = make_app(project.configure({"service": {"token": "sesame"}}))
    login = {"username": "", "password": "sesame"}
    with (
        serving(app) as url,
        open_tab(browser, PHONE, java_script_enabled=False, http_credentials=login) as tab,
    ):
        page = tab.page
        page.goto(url + path[1:])
        page.get_by_label("Your name").fill("Zoë O'Neil")
        page.get_by_label("Note").fill(NOTE)
        with page.expect_navigation():
            page.get_by_role("button", name="Acknowledge").click()
        page.reload()
        assert "Zoë O'Neil (unverified)" in page.inner_text(".web-seen")
        assert page.inner_text(".web-seen p") == NOTE and tab.sideways_scroll() == 0
    assert history(project) == [("Zoë O'Neil", False, NOTE)] and seen(project) == {"North", "all"}
    assert tab.errors == []


def test_another_web_site_cannot_send_the_form_even_with_its_key(project, firing, browser, caplog):
    path = firing(AT_NORTH)
    key = form_on(visit(project), path)["form_key"]
    with serving(make_app(project)) as url, open_tab(browser) as tab:
        fields = f'<input name="name" value="Eve"><input name="form_key" value="{key}">'
        form = f'<form method="post" action="{url}{path[1:]}">{fields}<button>Win</button></form>'
        tab.page.set_content(form)
        with tab.page.expect_navigation() as navigation:
            tab.page.get_by_role("button").click()
        assert navigation.value.status == 403
    assert history(project) == [] and len(logged(caplog, "forgery_refused")) == 1


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:8080"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://127.0.0.1"}, 201),
        ({"Origin": "https://watch.example"}, 201),  # through a proxy that changes the host
    ],
)
def test_a_browser_must_say_that_it_began_here(project, firing, headers, status):
    path = firing(AT_NORTH)
    client = visit(project.configure({"service": {"public_url": "https://watch.example/rw"}}))
    assert client.post(api(path), json={"name": "Ada"}, headers=headers).status_code == status
    assert len(history(project)) == (status == 201)


def test_a_form_that_cannot_be_recorded_comes_back_as_it_was_typed(project, firing, provider):
    path = firing(AT_NORTH)
    app = make_app(project, with_sign_in(project.config, provider))
    ada, nora = signed_in(app, "ada"), signed_in(app, "nora")
    nameless = visit(project).post(path, data=form_on(visit(project), path) | {"note": NOTE})
    of_another_person = ada.post(path, data=form_on(nora, path) | {"note": NOTE})
    assert (nameless.status_code, of_another_person.status_code) == (422, 403)
    for page in (Page(nameless.text), Page(of_another_person.text)):
        assert page.texts("textarea") == [" ".join(NOTE.split())]
        assert "Nothing was recorded" in page.text
    assert history(project) == []


def test_the_name_comes_from_the_sign_in(project, firing, provider, caplog):
    path = firing(AT_NORTH)
    client = signed_in(make_app(project, with_sign_in(project.config, provider)), "ada")
    client.post(path, data=form_on(client, path) | {"note": "One", "name": "Grace"})
    record = client.post(api(path), json={"note": "Two", "name": "Grace"}).json()
    name = "Ada Lovelace (ada@hospital.example)"
    assert [(e["name"], e["verified"], e["note"]) for e in record["acknowledgements"]] == [
        (name, True, "One"),
        (name, True, "Two"),
    ]
    lines = [(e["user"], e["alert"]) for e in logged(caplog, "acknowledged")]
    assert lines == [("ada@hospital.example", record["id"])] * 2
    assert "Two" not in caplog.text  # a note may hold what a log should not


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_sent_many_times_at_once_it_is_recorded_once(project, database, kind, caplog):
    project.store_url = database(kind)
    project.configure().load(make_stays(weeks=1)).run(NOW)
    project.pretend([AT_NORTH, ECHO], NOW)
    path, client = (
        api(f"/models/readmission/alerts/{project.snapshot().firing[0].id}"),
        visit(project),
    )
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(
            lambda _: client.post(path, json={"name": "Ada", "note": "Seen"}), range(6)
        )
    assert sorted(answer.status_code for answer in answers) == [200] * 5 + [201]
    assert len(logged(caplog, "acknowledged")) == 1
    assert client.post(path, json={"name": "Grace", "note": "Seen"}).status_code == 201
    assert sorted(history(project)) == [("Ada", False, "Seen"), ("Grace", False, "Seen")]


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ({"json": {"note": "Seen"}}, "Give your name"),
        ({"json": {"name": " \n"}}, "Give your name"),
        ({"json": {"name": "Ada", "note": "x" * 2001}}, "The most is 2,000"),
        ({"json": {"name": "Ada", "note": "a\0b"}}, "U+0000"),
        ({"json": {"name": "Ada\u202e"}}, "U+202E"),
        ({"json": {"name": "Ada", "notes": "Seen"}}, "no other key"),
        ({"json": ["Ada"]}, '{"note"'),
        ({"data": {"name": "Ada"}}, "application/json"),
        ({"content": '{"name":', "headers": {"Content-Type": "application/json"}}, '{"note"'),
    ],
)
def test_a_bad_request_is_told_why_and_records_nothing(project, firing, sent, words):
    path = firing(AT_NORTH)
    answer = visit(project).post(api(path), **sent)
    assert answer.status_code == 422 and words in answer.json()["detail"]
    assert history(project) == []


def test_a_view_that_anyone_may_read_cannot_be_written_to(project, firing):
    path = firing(AT_NORTH)
    client = visit(project.configure({"service": {"allow_unprotected": True}}))
    assert client.post(api(path), json={"name": "Ada"}).status_code == 403
    assert not Page(client.get(path).text).select("form")


def test_a_sites_reader_acknowledges_only_their_sites_part(project, firing, provider):
    path = firing(AT_NORTH, AT_SOUTH, ECHO)
    app = make_app(project, with_sign_in(project.config, provider))
    nora, sam, ada = (signed_in(app, login) for login in ("nora", "sam", "ada"))
    assert sam.post(api(path), json={}).status_code == 403
    assert nora.post(api(path), json={"note": "Ward told"}).status_code == 201
    firing(AT_NORTH, AT_SOUTH, ECHO)  # the next run does not spread it
    assert seen(project) == {"North"}
    ada.post(api(path), json={"note": "South is worse"})
    assert seen(project) == {"North", "South", "all"}

    def notes(client, site):
        (alert,) = client.get(f"/api/v1/models/readmission/alerts?state=firing&group={site}").json()
        return [(event["name"][:3], event["note"]) for event in alert["acknowledgements"]]

    assert notes(ada, "North") == [("Nor", "Ward told"), ("Ada", "South is worse")]
    assert notes(nora, "North") == [("Nor", "Ward told"), ("Ada", "")]
    assert notes(sam, "South") == [("Ada", "")]


def test_a_fault_at_one_site_is_all_its_readers_to_acknowledge(project, firing, provider):
    path = firing(AT_NORTH, ECHO)
    signed_in(make_app(project, with_sign_in(project.config, provider)), "nora").post(
        api(path), json={}
    )
    assert seen(project) == {"North", "all"}
    firing(AT_NORTH, ECHO, AT_SOUTH)  # and then it reaches a site that nobody has answered for
    assert seen(project) == {"North", "all"}


def test_a_warning_that_two_sites_share_is_left_to_the_models_team(project, firing, provider):
    shift = Shift(window=OPENED, movement=Movement("higher", ()), also=(SOUTH,))
    path = firing(Alert("drift", NORTH, "age", "warning", "firing", OPENED, figures=shift))
    client = signed_in(make_app(project, with_sign_in(project.config, provider)), "nora")
    assert not Page(client.get(path).text).select("#acknowledge form")
    assert client.post(api(path), json={}).status_code == 403 and seen(project) == set()


def test_a_reader_of_two_sites_finds_a_shared_warning_under_each(project, firing, provider):
    shift = Shift(window=OPENED, movement=Movement("higher", ()), also=(SOUTH,))
    path = firing(Alert("drift", NORTH, "age", "warning", "firing", OPENED, figures=shift))
    access = [{"groups": ["north-leads"], "sites": ["North", "South"]}]
    client = signed_in(make_app(project, with_sign_in(project.config, provider, access)), "nora")
    assert [record["warnings_firing"] for record in client.get("/api/v1/models").json()] == [1, 1]
    assert client.get("/").text.count(path) == 2
