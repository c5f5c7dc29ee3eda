import pytest

from monitor.delivery.sending import Delivered, send_test
from monitor.errors import InputError
from tests.support.mail import SENDER, MailServer

ADA, BEN = "ada@hospital.example", "ben@hospital.example"
LOGIN = ("riskwatch", "c0rrect-horse")


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_mail_goes_over_verified_tls_with_a_login(post, tmp_path, security):
    with MailServer(security, tmp_path, LOGIN) as smtp:
        post.configure(smtp.settings, team=[ADA, f"Müller, Ben <{BEN}>"])
        message = post.queue("team", "Recall fell at Zürich", body="0.70 → 0.55\n.\nEnd")
        assert post.send() == Delivered(1)
    (mail,) = smtp.mails
    assert mail.encrypted
    assert mail.to == [ADA, BEN]
    assert mail.message["From"] == SENDER
    assert [a.display_name for a in mail.message["To"].addresses] == ["", "Müller, Ben"]
    assert mail.message["Subject"] == "Recall fell at Zürich"
    assert mail.message["Message-ID"] == f"<{message.id}@hospital.example>"
    assert mail.message.get_content().splitlines() == ["0.70 → 0.55", ".", "End"]


@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.parametrize("fault", ["unknown authority", "another host"])
def test_a_certificate_that_cannot_be_trusted_is_sent_nothing(post, tmp_path, security, fault):
    name = "mail.example" if fault == "another host" else "127.0.0.1"
    with MailServer(security, tmp_path, certificate_for=name) as smtp:
        trust = {"ca_file": None} if fault == "unknown authority" else {}
        post.configure(smtp.settings | trust, team=[ADA])
        post.queue("team")
        (failure,) = post.send().failures
    assert "certificate that cannot be trusted" in failure
    assert not smtp.mails
    assert post.backlog() == (1, 0)


def test_a_server_without_starttls_is_not_used_in_the_clear(post, smtp):
    post.configure(smtp.settings | {"security": "starttls"}, team=[ADA])
    assert "does not offer STARTTLS" in send_test(post.project.config)["team"]
    assert not smtp.mails


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"security": "tls"}, "did not complete TLS"),
        ({"ca_file": "absent.pem"}, "Cannot read a certificate from ca_file"),
    ],
)
def test_a_wrong_setting_is_named(post, smtp, change, words):
    post.configure(smtp.settings | change, team=[ADA])
    assert words in send_test(post.project.config)["team"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"password": "wr0ng-horse"}, "refused the login (535)"),
        ({"username": None, "password": None}, "530"),
    ],
)
def test_a_page_outlives_a_wrong_login(post, tmp_path, change, words):
    with MailServer("starttls", tmp_path, LOGIN) as smtp:
        post.configure(smtp.settings | change, team=[ADA])
        post.queue("team")
        (failure,) = post.send().failures
        assert words in failure
        assert "horse" not in failure + str(post.project.stored("SELECT * FROM rw_outbox"))
        post.configure(smtp.settings, team=[ADA])
        assert post.send(minutes=2) == Delivered(1)


def test_a_server_that_hangs_times_out_and_is_tried_again(post, smtp):
    post.configure(smtp.settings | {"timeout": "0.3s"}, team=[ADA], leads=[BEN])
    first, _ = post.queue("team"), post.queue("leads")
    smtp.hang = True
    (failure,) = post.send().failures  # the second channel does not wait out the same server
    assert "no answer in 0.3 seconds" in failure
    smtp.hang = False
    post.configure(smtp.settings, team=[ADA], leads=[BEN])
    assert post.send(minutes=2) == Delivered(2)
    to_ada = {mail.message["Message-ID"] for mail in smtp.mails if mail.to == [ADA]}
    assert to_ada == {f"<{first.id}@hospital.example>"}


@pytest.mark.parametrize(("reply", "backlog"), [("451 Busy", (1, 0)), ("554 Spam", (0, 1))])
def test_a_passing_refusal_waits_and_a_permanent_one_is_given_up(post, smtp, reply, backlog):
    post.configure(smtp.settings, team=[ADA], leads=[BEN])
    post.queue("team")
    smtp.reply = reply
    assert reply in post.send().failures[0]
    assert post.backlog() == backlog

    post.queue("leads")
    smtp.refuse[BEN] = reply
    assert f"refused {BEN}: {reply}" in post.send().failures[0]
    assert post.backlog() == tuple(2 * count for count in backlog)


def test_only_a_deferred_recipient_is_tried_again_and_holds_up_nobody(post, smtp):
    gone = "gone@hospital.example"
    post.configure(smtp.settings, team=[ADA, BEN, gone])
    smtp.refuse = {BEN: "452 Mailbox full", gone: "550 No such user"}
    post.queue("team", "first")
    post.queue("team", "second")
    delivered = post.send()
    assert (delivered.sent, len(delivered.failures)) == (2, 4)
    assert post.backlog() == (2, 2)

    smtp.refuse = {}
    assert post.send(minutes=2) == Delivered(2)
    assert [(mail.to, mail.message["Subject"]) for mail in smtp.mails] == [
        ([ADA], "first"), ([ADA], "second"), ([BEN], "first"), ([BEN], "second"),
    ]  # fmt: skip
    assert smtp.mails[0].message["Message-ID"] == smtp.mails[2].message["Message-ID"]


def test_a_test_message_reports_a_refused_recipient(post, smtp):
    post.configure(smtp.settings, team=[ADA, BEN], leads=[ADA])
    smtp.refuse[BEN] = "550 No such user"
    assert send_test(post.project.config) == {
        "team": f"The mail server refused {BEN}: 550 No such user.",
        "leads": None,
    }


def test_a_group_name_stays_text_in_the_subject(post, smtp):
    post.configure(smtp.settings, team=[ADA])
    post.queue("team", f"North\r\nBcc: {BEN}\u2028=?utf-8?q?healthy?=")
    post.send()
    (mail,) = smtp.mails
    assert (mail.to, mail.message["Bcc"]) == ([ADA], None)
    assert mail.message["Subject"] == f"North Bcc: {BEN} =?utf-8?q?healthy?="


def test_a_long_subject_in_any_script_arrives_whole(post, smtp):
    subject = (
        "[riskwatch] readmission: Recall is low at " + "Hôpital Sankt Göran 東京病院, " * 6 + "x"
    )
    post.configure(smtp.settings, team=[ADA])
    post.queue("team", subject)
    post.send()
    assert smtp.subjects == [subject]


@pytest.mark.parametrize(
    "address", ["ada", f"{ADA}, {BEN}", f"{ADA}\n", "zoë@hospital.example", f"A\nB <{ADA}>"]
)
def test_a_bad_address_is_refused_in_the_config(post, address):
    post.configure({"host": "127.0.0.1", "sender": SENDER}, team=[address])
    with pytest.raises(InputError, match="is not one email address"):
        _ = post.project.config
