"""`riskwatch serve` as a process on loopback, and what a scrape of it returns."""

import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import httpx
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from monitor.server.gauges.collector import StoreCollector

PATIENCE = 120  # seconds; only a test that is about to fail waits this long


def wait_for(condition, what=None):
    """The first true value of `condition`."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if found := condition():
                return found
        time.sleep(0.1)
    raise AssertionError(what() if what else "The condition never held.")


def get(url, **options):
    # No environment, so that no proxy comes between a test and loopback.
    return httpx.get(url, timeout=PATIENCE, trust_env=False, verify=False, **options)


class Scrape:
    def __init__(self, text):
        self.text = text
        self.samples = [s for f in text_string_to_metric_families(text) for s in f.samples]

    def find(self, name, **labels):
        name = f"riskwatch_{name}"
        return [s for s in self.samples if s.name == name and labels.items() <= s.labels.items()]

    def value(self, name, **labels):
        """None if there is no such series."""
        found = self.find(name, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None


def scraper(config, store):
    """A function that scrapes one collector, in this process."""
    registry = CollectorRegistry()
    registry.register(StoreCollector(config, store, {}))
    return lambda: Scrape(generate_latest(registry).decode())


class Service:
    """Use in `with`."""

    def __init__(self, config_file, token=None):
        self._log_file = config_file.with_name(f"service-{uuid.uuid4().hex}.log")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._environment = {**os.environ, **({"RISKWATCH_TOKEN": token} if token else {})}
        self._command = [
            *(sys.executable, "-m", "monitor", "serve", "--config", config_file),
            *("--listen", "127.0.0.1:0", "--log-format", "json"),
        ]

    def __enter__(self):
        with self._log_file.open("w") as log:
            self.process = subprocess.Popen(
                self._command, stdout=log, stderr=log, env=self._environment
            )
        try:
            self.url = self.wait_for_event("started")["url"]
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """The exit code after SIGTERM."""
        self.process.terminate()
        return self.process.wait(25)  # under every time-out that a test makes it sit through

    @property
    def log(self):
        return self._log_file.read_text()

    def events(self, name):
        lines = [json.loads(line) for line in self.log.split("\n")[:-1]]
        return [line for line in lines if line.get("event") == name]

    def wait_for_event(self, name, count=1):
        return wait_for(lambda: self.events(name)[count - 1 :], lambda: self.log)[0]

    def wait_for_next(self, name):
        return self.wait_for_event(name, len(self.events(name)) + 1)

    def get(self, path):
        return get(self.url + path, headers=self._headers)

    def scrape(self):
        return Scrape(self.get("/metrics").raise_for_status().text)
