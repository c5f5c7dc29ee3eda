"""Paging services, which keep an incident open until they are told to close it by its key."""

from typing import Any

import requests
from apprise import NotifyFormat, NotifyType, OverflowMode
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


def page(service: Any, message: Message, body: str, notify_type: NotifyType) -> bool:
    """Whether the service took the message. No later message ends a notice, so it is closed now."""
    setattr(service, KEY_ATTRIBUTES[type(service).__name__], message.thread)
    if message.kind != "resolved" and not _open(service, message, body, notify_type):
        return False
    return message.kind in ("page", "warning") or _close(service, message, body)


def _open(service: Any, message: Message, body: str, notify_type: NotifyType) -> bool:
    plugin = type(service).__name__
    if plugin == "NotifyPagerDuty":
        service.details.update(message.facts, explanation=message.body)
    if plugin in _ATLASSIAN_APIS:
        service.action = "new"  # With any other action, Apprise sends nothing and reports success.
        # A second request with the same key counts as a repeat, and its responders are not added.
        service.batch_size = service.default_batch_size
    return _notify(service, message, body, notify_type)


def _close(service: Any, message: Message, body: str) -> bool:
    if regions := _ATLASSIAN_APIS.get(type(service).__name__):
        # Apprise can close only an alert that the same process opened, so we name it ourselves.
        url = f"{regions[service.region_name]}/{message.thread}/close"
        note = {"source": "riskwatch", "note": f"{message.subject}\n\n{body}"}
        was_taken, _ = service._fetch(requests.post, url, note, {"identifierType": "alias"})
        return bool(was_taken)
    service.action = "map"  # An action in the URL would otherwise open the incident again.
    return _notify(service, message, body, NotifyType.SUCCESS)


def _notify(service: Any, message: Message, body: str, notify_type: NotifyType) -> bool:
    # A long message is never split, since each part would be an event. Apprise would cut one for
    # Splunk On-Call at 400 characters, in the middle of the explanation, though it takes far more.
    is_splunk = type(service).__name__ == "NotifySplunk"
    return bool(
        service.notify(
            body=body,
            title=message.subject,
            notify_type=notify_type,
            body_format=NotifyFormat.TEXT,
            overflow=OverflowMode.UPSTREAM if is_splunk else OverflowMode.TRUNCATE,
        )
    )
