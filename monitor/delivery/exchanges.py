"""How each of Apprise's HTTP requests ended. Apprise itself answers only yes or no.

Its plugins take no session or hook, so the one method through which they all send is wrapped. The
wrapper changes no request, and notes nothing outside `watching`.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

import requests

# An HTTP status, or the kind of error. An error itself holds the URL, which is a secret.
Ending = int | type[requests.RequestException]

_LOGGERS_OF_URLS = ("apprise", "urllib3.connection", "urllib3.connectionpool", "urllib3.util.retry")
_endings: ContextVar[list[Ending] | None] = ContextVar("endings", default=None)
_request = requests.Session.request


@contextmanager
def watching() -> Iterator[list[Ending]]:
    """Gives the endings of this thread's requests, in order, and keeps their URLs out of logs."""
    endings: list[Ending] = []
    token = _endings.set(endings)
    try:
        yield endings
    finally:
        _endings.reset(token)


@wraps(_request)
def _watched_request(*arguments: Any, **options: Any) -> requests.Response:
    if (endings := _endings.get()) is None:
        return _request(*arguments, **options)
    try:
        response = _request(*arguments, **options)
    except requests.RequestException as error:
        endings.append(type(error))
        raise
    endings.append(response.status_code)
    return response


requests.Session.request = _watched_request  # type: ignore[method-assign]
for _name in _LOGGERS_OF_URLS:
    logging.getLogger(_name).addFilter(lambda _: _endings.get() is None)
