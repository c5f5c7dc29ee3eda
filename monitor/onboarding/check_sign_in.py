"""Checks of the web view's sign-in, and of whom it lets see what."""

from collections.abc import Iterator
from contextlib import suppress

import httpx2

from monitor.config.access import CALLBACK_PATH, SignIn, is_loopback
from monitor.config.root import Config
from monitor.config.service import parse_listen
from monitor.errors import InputError, RiskwatchError, UnavailableError, did_you_mean
from monitor.onboarding.checks import Check, failed, ok, warning
from monitor.reports.catalogue import known_slices
from monitor.store.database import Store
from monitor.store.snapshots import load_snapshot
from monitor.text.words import listing

_TIMEOUT = 15  # seconds


def check_sign_in(config: Config, store: Store) -> Iterator[Check]:
    service = config.service
    if not service.sign_in:
        return
    callback = f"{(service.public_url or f'http://{service.listen}').rstrip('/')}/{CALLBACK_PATH}"
    try:
        _try_provider(service.sign_in, callback)
        yield ok("sign-in", f"The provider answers. Its redirect address must be {callback}.")
    except RiskwatchError as error:
        yield failed("sign-in", error)
    host = (
        httpx2.URL(service.public_url).host
        if service.public_url
        else parse_listen(service.listen)[0]
    )
    if not (callback.startswith("https://") or is_loopback(host)):
        yield warning(
            "sign-in",
            "Over plain HTTP, anyone on the network could copy a session. Put a proxy with TLS in "
            "front, and set public_url in [service] to its https:// address.",
        )
    if not service.access:
        yield warning("access", "People who sign in will see nothing. Add [[service.access]].")
    yield from _entries(config, store)


def _try_provider(settings: SignIn, callback: str) -> None:
    """Offers it a made-up code, whose refusal tells whether the client's secret was accepted."""
    url = settings.discovery_url
    try:
        described = httpx2.get(url, timeout=_TIMEOUT).raise_for_status().json()
        issuer, token_url = str(described["issuer"]), described["token_endpoint"]
        if issuer.rstrip("/") != settings.issuer.rstrip("/"):
            raise InputError(f'The provider calls itself "{issuer}". Use that as the issuer.')
        answer = httpx2.post(
            token_url,
            data={"grant_type": "authorization_code", "code": "check", "redirect_uri": callback},
            auth=(settings.client_id, settings.client_secret.get_secret_value()),
            timeout=_TIMEOUT,
        )
    except httpx2.TransportError as error:
        raise UnavailableError(f"The provider at {url} cannot be reached: {error}.") from None
    except (httpx2.HTTPStatusError, ValueError, KeyError, TypeError):
        raise InputError(f"{url} describes no OpenID Connect provider. Check the issuer.") from None
    if answer.status_code == httpx2.codes.UNAUTHORIZED or "invalid_client" in answer.text:
        raise InputError("The provider does not accept this client_id and client_secret.")


def _entries(config: Config, store: Store) -> Iterator[Check]:
    seen = _sites_by_model(config, store) if any(e.sites for e in config.service.access) else {}
    for entry in config.service.access:
        who = listing([*entry.groups, *entry.users], 4)
        models = [
            m.name for m in config.models if entry.covers(m.name) and (m.site or not entry.sites)
        ]
        known = {site for name in models for site in seen.get(name, ())}
        unknown = [s for s in entry.sites or () if s not in known and seen.keys() >= {*models}]
        if not models:
            yield warning("access", f'{who}: the entry grants sites, but no model has a "site".')
        elif unknown:
            hint = did_you_mean(unknown[0], known)
            yield warning("access", f'{who}: no results are of a site called "{unknown[0]}".{hint}')
        else:
            where = f"only at {listing(entry.sites, 6)}" if entry.sites else "at every site"
            yield ok("access", f"{who} may see {listing(models, 6)}, {where}.")


def _sites_by_model(config: Config, store: Store) -> dict[str, set[str]]:
    """Of the models that have results. A store that is not yet in this format is left as it is."""
    found = {}
    with suppress(RiskwatchError):  # the store's own check says why
        for model in config.models if store.examine() else ():
            with store.reading() as connection:
                snapshot = load_snapshot(connection, model.name, windows=2, curves=False)
            if snapshot:
                found[model.name] = {
                    k.group for k in known_slices(snapshot) if k.dimension == "site"
                }
    return found
