import socket
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from fastapi.testclient import TestClient

from monitor.server.web import check_exposure
from monitor.server.web.access.audit import groups_text
from monitor.server.web.access.sessions import COOKIE
from monitor.store.sessions import Person
from monitor.store.tables import sessions
from tests.server.web.conftest import (
    MODEL,
    come_back,
    form_on,
    logged,
    make_app,
    signed_in,
    with_sign_in,
)
from tests.support.browser import PHONE, open_tab
from tests.support.provider import CLIENT_SECRET, serving, signed, unsigned
from tests.support.servers import free_port

API = "/api/v1/models"
FAULTS = {
    "expired": lambda claims: signed(claims | {"exp": claims["iat"] - 90}),
    "for another client": lambda claims: signed(claims | {"aud": "payroll"}),
    "for another, in our name": lambda claims: signed(claims | {"aud": "x", "azp": claims["aud"]}),
    "of another issuer": lambda claims: signed(claims | {"iss": "https://other.example"}),
    "with another key": lambda claims: signed(claims, "someone else"),
    "unsigned": unsigned,
    "no token at all": lambda claims: "nonsense",
}


@pytest.fixture
def app(project, provider):
    return make_app(project, with_sign_in(project.config, provider, token="sesame"))


def stranger(app, base_url="http://127.0.0.1"):
    return TestClient(app, base_url=base_url)


def enter(page, login):
    page.locator("[name=login]").fill(login)
    with page.expect_navigation():
        page.get_by_role("button").click()


def test_a_person_signs_in_and_out_in_a_browser(hospital, provider, browser, caplog):
    """Behind a proxy's prefix, on a phone, and with no JavaScript."""
    listener = socket.create_server(("127.0.0.1", 0))
    home = f"http://127.0.0.1:{listener.getsockname()[1]}/watch"
    app = make_app(hospital, with_sign_in(hospital.config, provider, public_url=home))

    async def proxy(scope, receive, send):
        if scope["type"] == "http":
            scope |= {"path": scope["path"][6:], "raw_path": scope["raw_path"][6:]}
        await app(scope, receive, send)

    with serving(proxy, listener), open_tab(browser, PHONE, java_script_enabled=False) as tab:
        page = tab.page
        page.goto(f"{home}/models/{MODEL}/alerts?page=2")
        assert page.url.startswith(provider.issuer)
        enter(page, "ada")
        assert page.url.endswith("/alerts?page=2") and "f51" in page.inner_text("main")
        (cookie,) = (one for one in page.context.cookies() if one["name"] == COOKIE)
        assert (cookie["httpOnly"], cookie["sameSite"], cookie["path"]) == (True, "Lax", "/watch")

        page.get_by_role("button", name="Sign out").click()
        page.get_by_role("link", name="Sign in").click()
        enter(page, "nora")  # the provider still remembers Ada, and yet must ask
        assert page.locator("h2").all_inner_texts() == [f"{MODEL} at North", "sepsis at North"]
        assert "Nora North" in page.inner_text("nav") and tab.sideways_scroll() == 0
    events = [
        (r.facts["event"], r.facts["user"][:3]) for r in caplog.records if hasattr(r, "facts")
    ]
    assert events == [("signed_in", "ada"), ("signed_out", "ada"), ("signed_in", "nor")]
    assert tab.errors == []


def test_a_browser_is_not_signed_in_by_a_bad_or_reused_token(app, provider, browser, caplog):
    with serving(app) as url, open_tab(browser) as tab:
        page = tab.page
        page.goto(url)
        enter(page, "ada")
        assert page.inner_text("h1") == "Models"
        faults = FAULTS | {"reused": lambda claims: provider.tokens[0]}
        for fault, provider.write_token in faults.items():
            page.context.clear_cookies(name=COOKIE)
            assert page.goto(url).status == 401, fault
            assert "ID token is not valid" in page.inner_text("main"), fault
            assert page.goto(url + API[1:]).status == 401, fault
    assert len(logged(caplog, "sign_in_refused")) == len(faults)
    assert [word for word in (CLIENT_SECRET, *provider.tokens) if word in caplog.text] == []


def test_the_way_back_works_once_and_only_in_the_browser_that_set_out(app):
    client, other = stranger(app), stranger(app)
    address = come_back(client, "ada")
    before = dict(client.cookies)
    assert other.get(address).status_code == 401
    assert client.get(address).is_success
    other.cookies.update(before)
    assert "invalid_grant" in other.get(address).text
    assert other.get(API).status_code == 401


def test_someone_whom_the_provider_refuses_is_told_so(app, caplog):
    client = stranger(app)
    answer = client.get(come_back(client, "nobody"))
    assert answer.status_code == 401 and "access_denied" in answer.text
    assert "access_denied" in logged(caplog, "sign_in_refused")[0]["reason"]


@pytest.mark.parametrize(
    "then", ["//other.example/", "https://other.example/", "\\\\other.example"]
)
def test_a_sign_in_never_leads_on_to_another_host(app, then):
    client = stranger(app)
    start = client.get("/auth/sign-in", params={"then": then}, follow_redirects=False)
    address = httpx.post(start.headers["location"], data={"login": "ada"}, trust_env=False)
    back = client.get(address.headers["location"], follow_redirects=False)
    assert back.headers["location"].startswith("../")


def test_a_copy_of_the_cookie_is_useless_after_signing_out(app, project):
    client, copy = signed_in(app, "ada"), stranger(app)
    copy.cookies.update(dict(client.cookies))
    assert client.cookies[COOKIE] not in str(project.stored("SELECT * FROM rw_sessions"))
    assert client.post("/auth/sign-out").status_code == 403  # without the form's key
    assert copy.get(API).is_success
    client.post("/auth/sign-out", data=form_on(client, "/"))
    assert [one.get(API).status_code for one in (client, copy)] == [401, 401]


def test_a_session_expires_and_is_then_forgotten(app, project):
    client = signed_in(app, "ada")

    def status_after(**age):
        with project.store.writing() as connection:
            started = datetime.now(UTC) - timedelta(**age)
            connection.execute(sessions.update().values(started_at=started))
        return client.get(API).status_code

    assert [status_after(hours=7, minutes=59), status_after(hours=8)] == [200, 401]
    assert client.get("/", follow_redirects=False).headers["location"].endswith("sign-in?then=")
    signed_in(app, "nora")
    assert project.stored("SELECT account FROM rw_sessions") == [("nora@hospital.example",)]


def test_a_session_outlives_a_restart_and_takes_a_changed_config_at_once(app, project, provider):
    cookies = dict(signed_in(app, "ada").cookies)

    def status(**settings):
        client = stranger(make_app(project, with_sign_in(project.config, provider, **settings)))
        client.cookies.update(cookies)
        return client.get(API).status_code

    assert [status(), status(access=[]), status(sign_in={"client_secret": "new"})] == [
        200,
        403,
        401,
    ]


@pytest.mark.parametrize(("login", "status"), [("sam", 200), ("mallory", 403), ("zed", 403)])
def test_a_person_is_known_by_an_address_that_is_not_in_doubt(app, login, status):
    assert signed_in(app, login).get(API).status_code == status


@pytest.mark.parametrize(
    ("claims", "settings"),
    [
        ({"groups": "ml-team"}, {}),
        ({"groups": [], "roles": ["ml-team"]}, {"groups_claim": "roles"}),
        ({"groups": None, "email": None}, {}),  # so that they must be asked for
    ],
)
def test_groups_are_found_however_the_provider_gives_them(project, provider, claims, settings):
    provider.write_token = lambda sound: signed(
        {name: value for name, value in (sound | claims).items() if value is not None}
    )
    app = make_app(project, with_sign_in(project.config, provider, sign_in=settings))
    assert signed_in(app, "ada").get("/metrics").is_success


def test_the_token_still_works_and_a_wrong_one_is_logged(app, caplog):
    client = stranger(app)
    statuses = [
        client.get("/metrics", headers={"Authorization": f"Bearer {token}"}).status_code
        for token in ("sesame", "barley")
    ]
    assert statuses == [200, 401] and client.get("/healthz").is_success
    assert len(logged(caplog, "token_refused")) == 1 and "barley" not in caplog.text


def test_sign_in_alone_protects_every_address(project, provider):
    config = with_sign_in(project.config, provider, allow_unprotected=True)
    check_exposure(with_sign_in(project.config, provider), "0.0.0.0")
    client = stranger(make_app(project, config))
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 401


def test_cookies_stay_on_https_where_the_view_does(project, provider):
    home = "https://watch.hospital.example"
    app = make_app(project, with_sign_in(project.config, provider, public_url=home))
    client = stranger(app, home)
    address = come_back(client, "ada")
    assert address.startswith(f"{home}/auth/callback?")
    assert [cookie.secure for cookie in client.cookies.jar] == [True]
    assert client.get(address).is_success
    assert [(cookie.name, cookie.secure) for cookie in client.cookies.jar] == [(COOKIE, True)]


@pytest.mark.parametrize("fault", ["away", "under another name"])
def test_a_provider_that_cannot_be_used_gives_a_page_that_says_so(project, provider, fault):
    issuer = provider.issuer.replace("localhost", "127.0.0.1")
    issuer = f"http://127.0.0.1:{free_port()}" if fault == "away" else issuer
    app = make_app(project, with_sign_in(project.config, provider, sign_in={"issuer": issuer}))
    answer = stranger(app).get("/")
    assert answer.status_code == 502 and "You are not signed in" in answer.text


def test_the_log_gives_the_groups_of_someone_who_is_refused(project, provider, caplog):
    app = make_app(project, with_sign_in(project.config, provider, [{"groups": ["others"]}]))
    caplog.set_level("INFO", "monitor")
    assert signed_in(app, "nora").get(API).status_code == 403
    groups = logged(caplog, "signed_in")[0]["groups"]
    lines = [record.getMessage() for record in caplog.records if hasattr(record, "facts")]
    assert "signed in." in lines[0] and "was refused" in lines[-1]
    assert groups and all(line.endswith(f"these groups: '{groups[0]}'.") for line in lines)


def test_a_groups_name_cannot_break_a_line_of_the_log():
    said = groups_text(Person("ada", "", ("Ärzte ", "a\nb\u2028")))
    assert said == r"The provider sent these groups: 'Ärzte ', 'a\nb\u2028'."
    assert groups_text(Person("ada", "", ())) == "The provider sent no groups."
