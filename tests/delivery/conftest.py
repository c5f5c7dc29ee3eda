import socket
from datetime import UTC, datetime, timedelta

import pytest

from monitor.delivery.sending import send_due
from monitor.store import outbox
from tests.support.mail import MailServer, Receiver

NOW = datetime(2026, 3, 2, 7, 0, tzinfo=UTC)


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Apprise knows the hosts of real services, and no test may reach for one."""
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost"):
            pytest.fail(f"A test reached for {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def smtp():
    with MailServer() as server:
        yield server


@pytest.fixture
def hook():
    with Receiver() as receiver:
        yield receiver


class Post:
    """A project's outbox, on a clock that starts at NOW."""

    def __init__(self, project):
        self.project = project

    def configure(self, email=None, **channels):
        """A channel is a URL or a list of addresses."""
        listed = [
            {"name": name, "url" if isinstance(where, str) else "to": where}
            for name, where in channels.items()
        ]
        self.project.configure({"channels": listed} | ({"email": email} if email else {}))

    def queue(self, channel, subject="Recall fell", kind="page", body="At North.", thread="recall"):
        identity = outbox.message_id([thread], [channel, subject])
        message = outbox.Message(identity, "readmission", kind, subject, body, channel)
        with self.project.store.writing() as connection:
            outbox.enqueue(connection, message, NOW)
        return message

    def send(self, **later):
        return send_due(self.project.config, self.project.store, NOW + timedelta(**later))

    def backlog(self):
        """Waiting, and abandoned."""
        with self.project.store.reading() as connection:
            found = outbox.backlog(connection)
        return found.waiting, found.abandoned


@pytest.fixture
def post(project):
    return Post(project)
