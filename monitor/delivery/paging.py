"""Paging services, which keep an incident open until they are told to close it by its key."""

from collections.abc import Callable
from functools import partial
from typing import Any

import requests
from apprise import NotifyType, OverflowMode
from apprise.plugins.jira import JIRA_API_LOOKUP
from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP

from monitor.store.outbox import Message

# What each of Apprise's plugins calls the key. Left alone, they make it from the title, which
# differs between an alert and its end, or they use one key for everything.
KEY_ATTRIBUTES = {
    "NotifyFireHydrant": "dedup",
    "NotifyGoAlert": "dedup",
    "NotifyILert": "dedup",
    "NotifyIncidentIO": "dedup",
    "NotifyJira": "alias",
    "NotifyOpsgenie": "alias",
    "NotifyOpsiMate": "dedup",
    "NotifyPagerDuty": "dedup",
    "NotifyPagerTree": "thirdparty",
    "NotifySIGNL4": "external_id",
    "NotifySplunk": "entity_id",
    "NotifySquadcast": "dedup",
}
_ATLASSIAN_APIS = {"NotifyJira": JIRA_API_LOOKUP, "NotifyOpsgenie": OPSGENIE_API_LOOKUP}

Notify = Callable[..., bool]  # The plugin's own `notify`, with the message's text filled in.


def page(service: Any, message: Message, notify: Notify) -> bool:
    """Whether the service took the message. No later message ends a notice, so it is closed now."""
    plugin = type(service).__name__
    setattr(service, KEY_ATTRIBUTES[plugin], message.thread)
    # A long message is never split, since each part would be an event. For Splunk On-Call it is
    # not cut either, since Apprise's 400 characters would end in the middle of the explanation.
    overflow = OverflowMode.UPSTREAM if plugin == "NotifySplunk" else OverflowMode.TRUNCATE
    notify = partial(notify, overflow=overflow)
    if message.kind != "resolved" and not _open(service, message, notify):
        return False
    return message.kind in ("page", "update", "warning") or _close(service, message, notify)


def _open(service: Any, message: Message, notify: Notify) -> bool:
    plugin = type(service).__name__
    if plugin == "NotifyPagerDuty":
        service.details.update(message.facts, explanation=message.body)
    if plugin in _ATLASSIAN_APIS:
        service.action = "new"  # With any other action, Apprise sends nothing and reports success.
        # A second request with the same key counts as a repeat, and its responders are not added.
        service.batch_size = service.default_batch_size
    return notify()


def _close(service: Any, message: Message, notify: Notify) -> bool:
    if regions := _ATLASSIAN_APIS.get(type(service).__name__):
        # Apprise can close only an alert that the same process opened, so we name it ourselves.
        url = f"{regions[service.region_name]}/{message.thread}/close"
        note = {"source": "riskwatch", "note": f"{message.subject}\n\n{message.body}"}
        was_taken, _ = service._fetch(requests.post, url, note, {"identifierType": "alias"})
        return bool(was_taken)
    service.action = "map"  # An action in the URL would otherwise open the incident again.
    return notify(notify_type=NotifyType.SUCCESS)
