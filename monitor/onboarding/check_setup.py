"""Checks of what all models share: the config, the store and the channels."""

from collections.abc import Iterator
from pathlib import Path

from monitor.config.root import Config
from monitor.delivery.chat import doubt_about, service_name
from monitor.delivery.sending import send_test, send_test_mail
from monitor.errors import InputError, RiskwatchError, UnavailableError
from monitor.onboarding.check_sign_in import check_sign_in
from monitor.onboarding.checks import Check, failed, ok, warning
from monitor.onboarding.starter import FILL_IN, GUESS
from monitor.store.database import Store


def check_setup(path: Path, config: Config, store: Store, send: bool) -> Iterator[Check]:
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    marked = [n for n, line in enumerate(lines, 1) if GUESS in line or FILL_IN in line]
    if marked:
        yield warning(
            "config",
            f"Lines still marked by `riskwatch init`: {len(marked)}, from line {marked[0]}. "
            "Confirm each one, and delete its mark.",
        )
    else:
        yield ok("config", f"{path} is valid.")
    try:
        state = (
            "is up to date"
            if store.examine()
            else "will be set up or upgraded by the next command that uses it"
        )
        yield ok("store", f"{store.name} {state}.")
    except RiskwatchError as error:
        yield failed("store", error)
    yield from _channels(config, send)
    yield from check_sign_in(config, store)


def _channels(config: Config, send: bool) -> Iterator[Check]:
    readers = [to for m in config.models for each in m.report.audiences.values() for to in each]
    if send and readers and not any(channel.to for channel in config.channels):
        if fault := send_test_mail(config, readers[0]):
            yield failed("channels", UnavailableError(f"The weekly email: {fault}"))
        else:
            yield ok("channels", "The weekly email's first reader was sent a test message.")
    if not config.channels:
        if send and not readers:
            yield failed("channels", InputError("There is none to test. Add [[channels]]."))
        else:
            yield ok("channels", "None, so alerts reach people only by Prometheus or the report.")
    errors = send_test(config) if send else {}
    for channel in config.channels:
        try:
            kind = service_name(channel.url) if channel.url else "email"
        except RiskwatchError as error:
            yield failed("channels", InputError(f'"{channel.name}": {error}'))
            continue
        if errors.get(channel.name):
            yield failed("channels", UnavailableError(f'"{channel.name}": {errors[channel.name]}'))
        elif channel.url and (doubt := doubt_about(channel.url)):
            yield warning("channels", f'"{channel.name}": {doubt}')
        else:
            state = "was sent a test message" if send else "is set up; --send-test tries it"
            yield ok("channels", f'"{channel.name}" ({kind}) {state}.')
