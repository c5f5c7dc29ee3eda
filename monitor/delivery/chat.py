"""Sending one message to a chat or paging service, or a webhook, through Apprise."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any
from urllib.parse import quote

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType, OverflowMode
from pydantic import SecretStr
from requests.exceptions import SSLError, Timeout

from monitor.delivery.exchanges import Ending, watching
from monitor.delivery.failure import Refused, SendError, TurnedAway
from monitor.delivery.paging import KEY_ATTRIBUTES, page
from monitor.store.outbox import Message

_TYPES = {
    "page": NotifyType.FAILURE,
    "update": NotifyType.FAILURE,
    "warning": NotifyType.WARNING,
    "resolved": NotifyType.SUCCESS,
}
# These judge the message. Any other status may pass, or be mended by a new URL in the config.
_FOR_GOOD = (400, 413, 422)
_CHECK_URL = 'Check the channel\'s "url".'
_TEAMS = "NotifyWorkflows"
_NEW_TEAMS_ADDRESS = (
    'Copy the webhook link from the workflow in Teams, and give it whole as the "url".'
)
_TEAMS_CONNECTOR = re.compile(r"(?i)msteams://|\w+://[\w.-]*\b(webhook|outlook)\.office(365)?\.com")


def service_name(url: SecretStr) -> str:
    """Which service a URL is for, without contacting it. Raises if it is for none."""
    return str(_service(url).service_name)


def doubt_about(url: SecretStr) -> str | None:
    """Why a URL that can be read may not work, without contacting it."""
    return _doubt(_service(url))


def _doubt(service: Any) -> str | None:
    # Not refused, since an Azure Logic App of one's own still answers at such an address.
    if type(service).__name__ == _TEAMS and not service.power_automate:
        return f"Teams retired this form of address in November 2025. {_NEW_TEAMS_ADDRESS}"
    return None


def is_paging_service(url: SecretStr) -> bool:
    """A URL that cannot be read is not one. Its fault is reported when a message is sent."""
    try:
        return type(_service(url)).__name__ in KEY_ATTRIBUTES
    except SendError:
        return False


def send_chat(url: SecretStr, message: Message) -> None:
    service = _service(url)
    notify = partial(
        service.notify,
        body=f"{message.body.rstrip()}\n\nMessage {message.public_id}",
        title=message.subject,
        notify_type=_TYPES.get(message.kind, NotifyType.INFO),
        body_format=NotifyFormat.TEXT,
    )
    with watching() as endings:
        if type(service).__name__ in KEY_ATTRIBUTES:
            sent = page(service, message, notify)
        elif type(service).__name__ == "NotifyJSON":
            service.payload_extras.update(message.facts, thread=message.thread)
            service.headers["Idempotency-Key"] = quote(message.public_id, safe="")
            sent = notify(body=message.body, overflow=OverflowMode.UPSTREAM)
        else:
            sent = notify(overflow=OverflowMode.SPLIT)
    if not sent:
        raise _failure(service, endings)


def _service(url: SecretStr) -> Any:
    address = url.get_secret_value().strip()
    if _TEAMS_CONNECTOR.match(address):
        raise SendError(
            f"Teams has retired its connectors. Make a workflow instead. {_NEW_TEAMS_ADDRESS}"
        )
    asset = AppriseAsset(
        app_id="riskwatch",
        app_desc="riskwatch",
        app_url="",
        image_url_mask="",  # so that messages link to no picture on the internet
        image_url_logo="",
        http_redirects=False,  # one to a sign-in page would drop the message, and answer 200
    )
    try:
        with watching():  # what it logs of a faulty URL holds the secret
            service = Apprise.instantiate(address, asset=asset)
    except ValueError:
        service = None
    if service is None:
        raise SendError(
            'Its "url" is not one that Apprise knows. A JSON webhook is jsons://host/path.'
        )
    return service


def _failure(service: Any, endings: Sequence[Ending]) -> SendError:
    """From the last request that failed. The service's own words may hold a token."""
    kind, text, advice = SendError, "The service did not take the message.", _CHECK_URL
    match [ending for ending in endings if not isinstance(ending, int) or ending >= 300]:
        case [*_, int(status)]:
            text = f"The service answered HTTP {status}."
            if status == 400 and type(service).__name__ == _TEAMS:  # also if a workflow is off
                kind, advice = TurnedAway, f"Check that the workflow is turned on. {_CHECK_URL}"
            elif status in _FOR_GOOD:
                return Refused(text)
            elif status >= 400 and status not in (401, 403, 404, 410):
                advice = ""
        case [*_, type() as error]:
            text, advice = _unreached(error), ""
    return kind(f"{text} {_doubt(service) or advice}".rstrip())


def _unreached(error: type[Exception]) -> str:
    if issubclass(error, SSLError):
        return "The service has a certificate that cannot be trusted, or does not speak TLS."
    if issubclass(error, Timeout):
        return "The service gave no answer in time."
    return "The service could not be reached."
