"""Emptying the outbox: at least once, in order for each destination, from several replicas."""

import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from threading import Thread
from typing import Literal

from sqlalchemy import Connection

from monitor.config.root import Config
from monitor.delivery.failure import Refused, SendError, ServerError, TurnedAway
from monitor.delivery.mail import send_mail
from monitor.store import outbox
from monitor.store.database import Store
from monitor.store.homes import models_at
from monitor.store.outbox import Message, Waiting
from monitor.text.words import counted

LEASE = timedelta(minutes=10)  # how long a process that died while sending holds a message
_FIRST_WAIT, _LONGEST_WAIT = timedelta(minutes=1), timedelta(minutes=30)
# Both must be passed, so that time when nothing was running does not count against a message.
_PATIENCE, _FEWEST_ATTEMPTS = timedelta(days=3), 8
_KEPT_FOR = timedelta(days=30)

Queue = list[Waiting]  # for one destination, oldest first


@dataclass(frozen=True)
class Delivered:
    sent: int = 0
    failures: tuple[str, ...] = ()  # safe to print


def send_due(config: Config, store: Store, now: datetime) -> Delivered:
    """A failed send is stored and returned. Only a store that cannot be used raises."""
    with store.reading() as connection:
        models = _models_to_send_for(connection, config)
        waiting = outbox.load_waiting(connection, models)
        has_old = outbox.has_old(connection, models, now - _KEPT_FOR)
    queues: dict[object, Queue] = defaultdict(list)
    for one in sorted(waiting, key=lambda one: one.channel is None):  # alerts before reports
        queues[one.channel or one.recipients].append(one)

    # Each server has a thread, so one that hangs holds up no other. All email shares a server.
    chats = {channel.name for channel in config.channels if channel.url}
    servers: dict[str | None, list[Queue]] = defaultdict(list)
    for queue in queues.values():
        servers[queue[0].channel if queue[0].channel in chats else None].append(queue)
    couriers = [_Courier(config, store, shared, now) for shared in servers.values()]
    for courier in couriers:
        courier.start()
    for courier in couriers:
        courier.join()
    if fault := next((courier.fault for courier in couriers if courier.fault), None):
        raise fault
    if has_old:  # seldom, so that most calls need not wait for a run to finish writing
        with store.writing() as connection:
            outbox.prune(connection, models, now - _KEPT_FOR, now)
    failures = tuple(failure for courier in couriers for failure in courier.failures)
    return Delivered(sum(courier.sent for courier in couriers), failures)


def _models_to_send_for(connection: Connection, config: Config) -> set[str]:
    """A model that has left the config still has the ends of its alerts to tell."""
    return {model.name for model in config.models} | models_at(connection, config.home)


def why_waiting(config: Config, store: Store) -> str | None:
    """What holds up the messages that are still to be sent, if a failure does."""
    with store.reading() as connection:
        waiting = outbox.load_waiting(connection, _models_to_send_for(connection, config))
    failed = next((one for one in waiting if one.last_error), None)
    if failed is None:
        return None
    return (
        f"{counted(len(waiting), 'message')} will be tried again from "
        f"{failed.next_attempt_at:%Y-%m-%d %H:%M:%S} UTC. The last error: {failed.last_error}"
    )


def send_test(config: Config) -> dict[str, str | None]:
    """Send to each channel directly. Returns the error, or None, by the channel's name."""
    return {channel.name: _try(config, channel.name, ()) for channel in config.channels}


def send_test_mail(config: Config, to: str) -> str | None:
    """For a mail server that only reports use. Returns the error."""
    return _try(config, None, (to,))


def _try(config: Config, channel: str | None, to: tuple[str, ...]) -> str | None:
    what = f'The channel "{channel}"' if channel else "The mail server"
    message = Message(
        id=outbox.message_id([uuid.uuid4().hex], [channel or ""]),
        model="",
        kind="notice",
        subject="Test message from riskwatch",
        body=f"{what} works. No alert caused this message.",
        channel=channel,
        recipients=to,
    )
    try:
        return " ".join(map(str, send(config, message, datetime.now(UTC)).values())) or None
    except SendError as error:
        return str(error)


def send(config: Config, message: Message, written_at: datetime) -> dict[str, SendError]:
    """One attempt. Raises if nobody was sent it; returns why, by address, for any who were not."""
    try:
        return _send(config, message, written_at)
    except SendError:
        raise
    except Exception as error:  # any of Apprise's plugins may raise, and quote its URL
        raise SendError(f"Sending failed with {type(error).__name__}.") from None


def _send(config: Config, message: Message, written_at: datetime) -> dict[str, SendError]:
    to = message.recipients
    if message.channel is not None:
        channel = next((c for c in config.channels if c.name == message.channel), None)
        if channel is None:
            raise Refused("It is no longer in the config.")
        if channel.url:
            from monitor.delivery.chat import send_chat  # Apprise is slow to load

            send_chat(channel.url, message)
            return {}
        to = channel.to
    if config.email is None:
        raise Refused("The config no longer has an [email] section.")
    return send_mail(config.email, message, to, written_at)


class _Courier(Thread):
    """Works through the queues that share one server."""

    def __init__(
        self, config: Config, store: Store, queues: Sequence[Queue], now: datetime
    ) -> None:
        super().__init__(daemon=True)  # a silent server must not keep the service from stopping
        self._config, self._store, self._queues = config, store, queues
        self._began, self._began_ticks = now, time.monotonic()
        # The time-out is for each step of a conversation, and a lease must outlast them all.
        self._lease = max(LEASE, 20 * config.email.timeout) if config.email else LEASE
        self.sent = 0
        self.failures: list[str] = []
        self.fault: Exception | None = None

    def run(self) -> None:
        try:
            for queue in self._queues:
                self._work_through(queue)
        except ServerError:
            return  # the other queues would each wait out the same time-out
        except Exception as error:
            self.fault = error

    def _work_through(self, queue: Queue) -> None:
        """In order, but a message that was turned away holds up only news of the same alert."""
        held: set[str] = set()
        for waiting in queue:
            if waiting.thread in held:
                continue
            outcome = self._settle(waiting)
            if outcome == "waits" and not held:
                return
            if outcome != "settled":
                held.add(waiting.thread)

    def _now(self) -> datetime:
        return self._began + timedelta(seconds=time.monotonic() - self._began_ticks)

    def _settle(self, waiting: Waiting) -> Literal["settled", "waits", "turned away"]:
        """A message is settled once it is sent, or given up."""
        if waiting.attempts and waiting.next_attempt_at > self._now():
            return "waits"
        with self._store.writing() as connection:
            message = outbox.claim(connection, waiting, self._now() + self._lease)
        if message is None:
            return "waits"
        try:
            refused = send(self._config, message, waiting.created_at)
        except SendError as error:
            with self._store.writing() as connection:
                given_up = self._fail(connection, message, waiting, error)
            if isinstance(error, ServerError):
                raise
            if given_up:
                return "settled"
            return "turned away" if isinstance(error, TurnedAway) else "waits"
        with self._store.writing() as connection:
            outbox.mark_sent(connection, message.id, self._now())
            # One full mailbox must not hold up the channel, so it gets a message of its own.
            for address, why in refused.items():
                rest = replace(
                    message, id=f"{message.id}#{address}", channel=None, recipients=(address,)
                )
                outbox.enqueue(connection, rest, self._now())
                self._fail(connection, rest, waiting, why)
        self.sent += 1
        return "settled"

    def _fail(
        self, connection: Connection, message: Message, waiting: Waiting, error: SendError
    ) -> bool:
        """Whether the message is given up."""
        now, attempt = self._now(), waiting.attempts + 1
        too_long = attempt >= _FEWEST_ATTEMPTS and now - waiting.created_at > _PATIENCE
        given_up = too_long or isinstance(error, Refused)
        wait = min(_FIRST_WAIT * 2 ** min(attempt - 1, 10), _LONGEST_WAIT)
        retry_at = None if given_up else now + wait
        outbox.mark_failed(connection, message.id, attempt, str(error), now, retry_at)
        where = f'Channel "{message.channel}"' if message.channel else f"Email for {message.model}"
        fate = "The message was given up." if given_up else "The message will be tried again."
        self.failures.append(f"{where}: {error} {fate}")
        return given_up
