"""For each route of the API, lines to paste that return what a page shows."""

import shlex
from typing import NamedTuple
from urllib.parse import quote, urlencode

from monitor.reports.catalogue import known_slices
from monitor.results.counts import SCORE_FEATURE
from monitor.results.slices import OVERALL
from monitor.server.web.reader import Results
from monitor.text import words


class Example(NamedTuple):
    gives: str
    path: str  # from the root of the web view

    def command(self, root: str, has_token: bool) -> str:
        token = ' -H "Authorization: Bearer $RISKWATCH_TOKEN"' if has_token else ""
        return f"curl{token} {shlex.quote(root.rstrip('/') + '/' + self.path)}"


def examples(results: Results) -> dict[str, list[Example]]:
    """By the last part of the route."""
    snapshot, base = results.snapshot, f"api/v1/models/{quote(results.model.name, safe='')}"

    def of(route: str, gives: str, **query: str | int) -> Example:
        return Example(gives, f"{base}/{route}?{urlencode(query)}")

    overall = OVERALL.dimension
    figures = [
        of(
            "metrics",
            "The flag rate of the newest windows, as under Alert volume",
            metric="flag_rate",
            dimension=overall,
            windows=2,
        )
    ]
    if snapshot and snapshot.trailing:
        recall = {"period": "trailing", "metric": "recall"}
        headline = [
            of("metrics", "The recall at the top of the report", **recall, dimension=overall)
        ]
        for key in [k for k in known_slices(snapshot)[1:] if k in snapshot.trailing.slices][:1]:
            gives = f"The recall {words.where(key)}, as on the groups page"
            headline.append(of("metrics", gives, **recall, **key._asdict()))
        figures[:0] = headline
    changes = [of("changes", "The tables under Did the change work?", dimension=overall)]
    return {
        "models": [Example("The verdicts on the first page", "api/v1/models")],
        "requirements": [
            of("requirements", "The table under the report's verdict", dimension=overall)
        ],
        "metrics": figures,
        "drift": [
            of(
                "drift",
                "The score's newest PSI, as under Drift",
                feature=SCORE_FEATURE,
                dimension=overall,
                windows=2,
            )
        ],
        "alerts": [
            of("alerts", "The first five alerts, with those that are firing first", limit=5)
        ],
        "changes": changes if snapshot and snapshot.status.changes else [],
        "reports": [of("reports", "The newest five of the archive", limit=5)],
    }
