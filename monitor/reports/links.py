"""Addresses in the web view, from its root."""

from urllib.parse import quote, urlencode

from monitor.results.slices import OVERALL, Slice


def report_path(model: str, key: Slice | None = None) -> str:
    # A group may be named "a/b" or "..", which no path could carry.
    query = f"?{urlencode(key._asdict())}" if key and key.home != OVERALL else ""
    return f"models/{quote(model, safe='')}{query}"


def alert_path(model: str, alert_id: str) -> str:
    return f"{report_path(model)}/alerts/{quote(alert_id, safe='')}"
