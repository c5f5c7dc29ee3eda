import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from monitor.delivery.sending import LEASE, Delivered, send_test, why_waiting
from monitor.errors import UnavailableError
from monitor.store import outbox
from tests.delivery.conftest import NOW
from tests.support.mail import Receiver

SEND = """
import sys
from datetime import datetime
from pathlib import Path
from monitor.cli.options import open_config
from monitor.delivery.sending import send_due
send_due(*open_config(Path(sys.argv[1])), datetime.fromisoformat(sys.argv[2]))
"""
COMMIT_AND_DIE = """
import os, signal, sys
from datetime import datetime
from pathlib import Path
from monitor.cli.options import open_config
from monitor.store.outbox import Message, enqueue
with open_config(Path(sys.argv[1]))[1].writing() as connection:
    message = Message("m1", "readmission", "page", "Recall fell", "At North.", "hook")
    enqueue(connection, message, datetime.fromisoformat(sys.argv[2]))
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture(params=["sqlite", "postgresql"])
def either_store(request, project, database):
    project.store_url = database(request.param)


def start(script, post):
    arguments = [post.project.config_file, NOW.isoformat()]
    return subprocess.Popen([sys.executable, "-c", script, *arguments])


def test_a_message_is_sent_once_however_often_it_is_queued(post, hook):
    post.configure(hook=hook.url)
    post.queue("hook")
    post.queue("hook")
    assert post.send() == Delivered(1)
    post.queue("hook")
    assert post.send(days=1) == Delivered(0)
    assert len(hook.posts) == 1


def test_retries_back_off_and_keep_their_id(post, hook):
    post.configure(hook=hook.url)
    message = post.queue("hook")
    hook.status = 503
    # Every quarter of a minute past the one before, as the attempts themselves take time.
    tried = [m for m in (0, 0.5, 1.25, 3, 3.5, 7, 7.75) if post.send(minutes=m).failures]
    assert tried == [0, 1.25, 3.5, 7.75]
    hook.status = 200
    assert post.send(minutes=16) == Delivered(1)
    assert {request.json["id"] for request in hook.posts} == {message.id}


def test_a_message_that_waits_for_its_next_try_is_told_of(post, hook):
    post.configure(hook=hook.url)
    post.queue("hook")
    hook.status = 503
    post.send()
    why = why_waiting(post.project.config, post.project.store)
    assert "503" in why and "2026-03-02 07:01:" in why
    hook.status = 200
    post.send(minutes=2)
    assert why_waiting(post.project.config, post.project.store) is None


def test_a_message_is_given_up_after_days_of_trying_but_not_of_downtime(post, hook):
    post.configure(hook=hook.url)
    post.queue("hook")
    hook.status = 503
    for attempt in range(7):
        assert "tried again" in post.send(days=30, hours=attempt).failures[0]
    assert "given up" in post.send(days=31).failures[0]
    assert post.backlog() == (0, 1)


def test_a_later_message_never_overtakes_one_that_waits(post, hook, either_store):
    post.configure(hook=hook.url)
    subjects = [f"news {number}" for number in range(6)]
    for subject in subjects:
        post.queue("hook", subject)
    hook.status = 503
    post.send()
    hook.status = 200
    assert post.send(seconds=10) == Delivered(0)
    with post.project.store.reading() as connection:
        assert outbox.backlog(connection) == outbox.Backlog(6, NOW, 0)
    assert post.send(minutes=2) == Delivered(6)
    assert hook.titles == subjects[:1] + subjects
    with post.project.store.reading() as connection:
        assert outbox.backlog(connection) == outbox.Backlog(0, None, 0)


def test_a_channel_that_hangs_holds_up_no_other(post, hook, smtp):
    with Receiver() as dead, ThreadPoolExecutor(1) as thread:
        dead.answering.clear()
        post.configure(smtp.settings, dead=dead.url, hook=hook.url, team=["ada@hospital.example"])
        for name in ("dead", "hook", "team"):
            post.queue(name)
        sending = thread.submit(post.send)
        deadline = time.monotonic() + 50
        while not (hook.posts and smtp.mails) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert (len(hook.posts), len(smtp.mails), sending.done()) == (1, 1, False)
        dead.answering.set()


def test_replicas_send_each_message_once_and_in_order(post, hook, either_store):
    post.configure(hook=hook.url)
    subjects = [f"news {number}" for number in range(12)]
    for subject in subjects:
        post.queue("hook", subject)
    with ThreadPoolExecutor(4) as replicas:
        sent = sum(replicas.map(lambda _: post.send().sent, range(8)))
    assert (sent, hook.titles) == (12, subjects)


def test_of_two_replicas_that_saw_a_message_one_claims_it(post, hook, either_store):
    post.configure(hook=hook.url)
    message = post.queue("hook")
    with post.project.store.writing() as connection:
        (seen,) = outbox.load_waiting(connection, ["readmission"])
        assert [outbox.claim(connection, seen, NOW + LEASE) for _ in "ab"] == [message, None]


def test_a_kill_between_commit_and_send_loses_nothing(post, hook):
    post.configure(hook=hook.url)
    assert start(COMMIT_AND_DIE, post).wait(120) < 0
    assert post.send() == Delivered(1)
    assert hook.titles == ["Recall fell"]


def test_a_kill_while_sending_repeats_the_same_id_once_the_lease_ends(post, hook):
    post.configure(hook=hook.url)
    message = post.queue("hook")
    hook.answering.clear()
    with start(SEND, post) as process:
        asked = hook.asked.wait(120)
        process.kill()
    assert asked
    hook.answering.set()
    assert post.send(minutes=5) == Delivered(0)
    assert post.send(minutes=LEASE / timedelta(minutes=1) + 3) == Delivered(1)
    assert [request.json["id"] for request in hook.posts] == [message.id] * 2


def test_a_store_that_goes_away_mid_send_is_raised(post, hook, monkeypatch):
    def lose_the_store(*_):
        raise UnavailableError("The store went away.")

    post.configure(hook=hook.url)
    post.queue("hook")
    monkeypatch.setattr(outbox, "mark_sent", lose_the_store)
    with pytest.raises(UnavailableError):
        post.send()
    assert post.backlog() == (1, 0)


def test_a_destination_is_looked_up_when_the_message_is_sent(post, hook):
    post.configure(hook="json://127.0.0.1:1", removed="json://127.0.0.1:1")
    post.queue("hook")
    post.queue("removed")
    post.configure(hook=hook.url)
    assert post.send() == Delivered(
        1, ('Channel "removed": It is no longer in the config. The message was given up.',)
    )


def test_messages_of_another_config_in_the_same_store_are_left_alone(post, hook):
    post.configure(hook=hook.url)
    post.queue("hook")
    post.project.configure(name="sepsis")
    assert post.send() == Delivered(0)
    assert post.backlog() == (1, 0)


def test_each_test_message_is_new_and_leaves_the_outbox_alone(post, hook):
    post.configure(hook=hook.url)
    assert [send_test(post.project.config) for _ in "ab"] == [{"hook": None}] * 2
    assert len({request.json["id"] for request in hook.posts}) == 2
    assert post.project.stored("SELECT * FROM rw_outbox") == []


def test_the_outbox_forgets_old_messages_but_not_what_waits_or_was_given_up(
    post, hook, either_store
):
    post.configure(hook=hook.url, down="json://127.0.0.1:1")
    for channel in ("hook", "removed", "down"):
        post.queue(channel, channel)

    def kept():
        return post.project.stored("SELECT channel, subject, body FROM rw_outbox ORDER BY channel")

    post.send()
    post.send(days=29)
    assert [subject for _, subject, _ in kept()] == ["down", "hook", "removed"]
    post.send(days=61)
    assert kept() == [("down", "down", "At North."), ("removed", "", "")]
    assert post.backlog() == (1, 1)
    with post.project.store.reading() as connection:
        assert not outbox.has_old(connection, ["readmission"], NOW + timedelta(days=31))


def test_a_message_of_a_model_that_is_gone_does_not_wait_for_ever(post, hook):
    post.configure(hook=hook.url)
    post.queue("hook")
    post.project.configure(name="sepsis")
    post.send(days=31)
    assert post.backlog() == (0, 1)
