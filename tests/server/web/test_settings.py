"""The settings for sign-in and access, and what `check` makes of them."""

import pytest

from monitor.errors import InputError
from monitor.onboarding.check_sign_in import check_sign_in
from tests.server.web.conftest import MODEL, with_sign_in
from tests.support.provider import CLIENT_SECRET
from tests.support.servers import free_port

SIGN_IN = {"issuer": "https://id.example", "client_id": "riskwatch", "client_secret": "hunter2"}
LEADS = {"groups": ["leads"]}


@pytest.mark.parametrize(
    ("service", "words"),
    [
        ({"sign_in": None, "access": [LEADS]}, "restricts nobody"),
        ({"sign_in": SIGN_IN | {"issuer": "http://id.example"}}, "https://"),
        ({"sign_in": SIGN_IN | {"issuer": "id.example"}}, "https://"),
        ({"sign_in": SIGN_IN | {"client_secret": ""}}, "client_secret"),
        ({"public_url": "watch.example"}, "write it in full"),
        ({"access": [{"sites": ["North"]}]}, "whom it is for"),
        ({"access": [LEADS | {"site": ["North"]}]}, 'Did you mean "sites"'),
        ({"access": [LEADS | {"sites": []}]}, "sites"),
        ({"access": [LEADS | {"sites": "North"}]}, "sites"),
        ({"access": [LEADS | {"models": ["readmision"]}]}, 'Did you mean "readmission"'),
        ({"access": [LEADS | {"models": ["readmission"], "sites": ["North"]}]}, '"site" column'),
    ],
)
def test_a_setting_that_could_let_the_wrong_people_in_is_refused(project, service, words):
    project.configure({"service": {"sign_in": SIGN_IN} | service}, site=None)
    with pytest.raises(InputError, match=words) as refusal:
        _ = project.config
    assert "hunter2" not in str(refusal.value)


def checked(project, provider, **settings):
    config = with_sign_in(project.config, provider, **settings)
    return [(check.level, check.message) for check in check_sign_in(config, project.store)]


def test_check_gives_the_redirect_address_and_what_each_entry_grants(hospital, provider):
    access = [LEADS | {"models": [MODEL], "sites": [site]} for site in ("North", "Nroth")]
    pasted = {"issuer": f"{provider.issuer}/.well-known/openid-configuration"}
    found = checked(
        hospital, provider, access=access, sign_in=pasted, public_url="https://w.example/r/"
    )
    assert found == [
        (
            "ok",
            "The provider answers. Its redirect address must be https://w.example/r/auth/callback.",
        ),
        ("ok", f"leads may see {MODEL}, only at North."),
        ("warning", 'leads: no results are of a site called "Nroth". Did you mean "North"?'),
    ]


def test_check_names_what_would_stop_a_sign_in(project, provider):
    faults = {
        "does not accept this client_id": {"client_secret": "hunter2"},
        "describes no OpenID Connect provider": {"issuer": f"{provider.issuer}/tenant"},
        "calls itself": {"issuer": provider.issuer.replace("localhost", "127.0.0.1")},
        "cannot be reached": {"issuer": f"http://127.0.0.1:{free_port()}"},
    }
    for words, fault in faults.items():
        level, message = checked(project, provider, sign_in=fault)[0]
        assert level == "failed" and words in message
        assert "hunter2" not in message and CLIENT_SECRET not in message
    assert not (project.folder / "riskwatch.db").exists()


def test_check_warns_of_plain_http_and_of_no_entries(project, provider):
    _, *found = checked(project, provider, access=[], listen="0.0.0.0:9464")
    assert [level for level, _ in found] == ["warning", "warning"]
    assert "TLS" in found[0][1] and "will see nothing" in found[1][1]
