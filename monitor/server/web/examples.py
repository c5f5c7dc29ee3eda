"""For each route of the API, lines to paste that return what a page shows."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, urlencode

from monitor.config.model import Model
from monitor.results.counts import SCORE_FEATURE
from monitor.results.slices import OVERALL
from monitor.results.snapshot import Snapshot
from monitor.server.web.reader import Reader, no_group
from monitor.text import words

_WINDOWS = 2  # the newest may have only just begun


class Example(NamedTuple):
    gives: str
    path: str  # from the root of the web view

    def command(self, root: str, has_token: bool) -> str:
        token = ' -H "Authorization: Bearer $RISKWATCH_TOKEN"' if has_token else ""
        return f"curl{token} {shlex.quote(root.rstrip('/') + '/' + self.path)}"


def examples(reader: Reader) -> dict[str, list[Example]]:
    """By the last part of the route. Each is of the first model that has something to give."""
    found: dict[tuple[str, str], Example] = {}
    for model in reader.models:
        if snapshot := reader.results(model, _WINDOWS, no_group).snapshot:
            for route, kind, example in _of_model(model, snapshot, bool(reader.archive(model))):
                found.setdefault((route, kind), example)
    by_route = defaultdict(
        list, models=[Example("The verdicts on the first page", "api/v1/models")]
    )
    for (route, _), example in found.items():
        by_route[route].append(example)
    return by_route


def _of_model(
    model: Model, snapshot: Snapshot, has_archive: bool
) -> Iterator[tuple[str, str, Example]]:
    """Each with its route, and what tells it from that route's other examples."""
    base, overall = f"api/v1/models/{quote(model.name, safe='')}", OVERALL.dimension

    def of(route: str, gives: str, kind: str = "", **query: str | int) -> tuple[str, str, Example]:
        return route, kind, Example(gives, f"{base}/{route}?{urlencode(query)}")

    if snapshot.status.requirements:
        yield of("requirements", "The table under the report's verdict", dimension=overall)
    if pool := snapshot.trailing:
        recall = {"period": "trailing", "metric": "recall"}
        with_recall = [key for key, result in pool.slices.items() if "recall" in result.metrics]
        for key in with_recall[:2]:
            gives = f"The recall {words.where(key)}, as on the groups page"
            if key == OVERALL:
                yield of(
                    "metrics",
                    "The recall at the top of the report",
                    "top",
                    **recall,
                    dimension=overall,
                )
            else:
                yield of("metrics", gives, "group", **recall, **key._asdict())
    newest: dict[str, str | int] = {"dimension": overall, "windows": _WINDOWS}
    if any(OVERALL in window.slices for window in snapshot.windows):
        gives = "The flag rate of the newest windows, as under Alert volume"
        yield of("metrics", gives, "volume", metric="flag_rate", **newest)
    if any((one.slice, one.feature) == (OVERALL, SCORE_FEATURE) for one in snapshot.drift):
        yield of(
            "drift", "The score's newest PSI, as under Drift", "", feature=SCORE_FEATURE, **newest
        )
    if snapshot.alerts:
        yield of("alerts", "The first five alerts, with those that are firing first", limit=5)
    if any(e.slice == OVERALL for change in snapshot.status.changes for e in change.effects):
        yield of("changes", "The tables under Did the change work?", dimension=overall)
    if any(one.slice == OVERALL for one in snapshot.status.interim):
        yield of("interim", "The whole model's interim figures", dimension=overall)
    if has_archive:
        yield of("reports", "The newest five of the archive", limit=5)
