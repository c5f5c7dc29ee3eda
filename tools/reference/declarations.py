"""The pages of the records, the metrics, the rules and the gauges."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa
from pydantic import BaseModel, SecretStr

from monitor.alerts.rules import RULES
from monitor.alerts.rules.declaration import Requires
from monitor.export.changes import ChangeRecord
from monitor.export.decisions import MORE_FIELDS
from monitor.export.explanations import ExplanationRecord
from monitor.export.interim import InterimRecord
from monitor.export.records import AlertRecord, DriftRecord, MetricRecord
from monitor.export.requirements import RequirementRecord
from monitor.server.gauges.catalog import METRIC_GAUGES, OTHER_GAUGES, SLICE, Gauge
from monitor.stats.metrics import METRICS, Needs
from monitor.store.database import Store
from tools.reference.markdown import choices, code, prose, table, with_choices

RECORDS: dict[str, tuple[type[BaseModel], str]] = {
    "Metrics": (MetricRecord, "`export metrics`, `evaluate` and `review`"),
    "Drift": (DriftRecord, "`export drift`"),
    "Alerts": (AlertRecord, "`export alerts`"),
    "Requirements": (RequirementRecord, "`export requirements`"),
    "Changes": (ChangeRecord, "`export changes`"),
    "Interim": (InterimRecord, "`export interim`"),
    "Explanations": (ExplanationRecord, "`explain`"),
}
# The meanings of the fields that several kinds of record share.
_SHARED = {
    "model": "The model's name.",
    "window_start": "The first day of the predictions, in the model's time zone.",
    "window_end": "The day after their last.",
    "dimension": "`overall`, `site`, a subgroup's column, or `(pocket)`.",
    "group": "`all`, the site or subgroup, or a pocket's conditions.",
    "metric": "The metric's name.",
    "ci_low": "The lower end of the value's 95% interval.",
    "ci_high": "The upper end of that interval.",
    "reason": "Why there is no value, or no interval.",
}
_RECORDS = """
JSON, CSV, the HTTP API and Python give the same flat records. `export` gives exact metrics, small
groups included, unless it has `--published`. In CSV, a list is written as JSON, and text that a
spreadsheet would run as a formula gets a leading apostrophe.
"""
_SUMMARIES = """
`run --format json` gives a record for each model, with `model`, `status`, `error`, `as_of`,
`rows_read`, `rows_dropped`, `windows_read`, `windows_revised`, `verdict`, `summary`, `pages_firing`
and `warnings_firing`.

`alerts --format json` gives a record for each model, with `model`, `as_of`, `verdict`, `summary`,
`cannot_tell`, `alerts`, `requirements`, `standing_gaps`, `standing_pockets` and `notes`.
"""
_METRICS = """
A metric that does not exist, such as precision with no flags, has no value and a `reason`. It is
never 0. [Metrics and intervals](../methods/metrics.md) says how they are worked out.
"""
_NEEDS = {
    Needs.LABELS: "labels",
    Needs.SCORE: "a score",
    Needs.PROBABILITY: "a probability",
    Needs.THRESHOLD: "a threshold",
    Needs.OVERRIDES: "`override`",
    Needs.CARE: "`intervention`",
    Needs.LABEL_TIMES: "the labels' `time` and `recorded`",
    Needs.STAYS: '`pick = "every"`',
    Needs.WEIGHTS: "incomplete labels",
    Needs.SAMPLING: "sampled labels",
    Needs.FOLLOW_UP: "`followed_until`",
}
_RULES = """
A page says that the model is failing patients, or has long been out of sight. A warning says that
something has changed which can harm the model, or hide harm. A rule fires only when its change is
also beyond chance and the noise between weeks. [What pages, and what
warns](../explanation/alerts.md) explains that, and [Respond to an alert](../runbook.md) says what
to do.
"""
_REQUIRES = {
    Requires.PROBABILITY: "scores that are probabilities",
    Requires.RANK: "rank scores",
    Requires.SCORE: "a score",
    Requires.REFERENCE: "a reference period",
    Requires.REFERENCE_LABELS: "the reference period's outcomes",
    Requires.OVERRIDES: "the predictions' `override`",
    Requires.LABEL_TIMES: "the labels' `time` or `recorded`",
    Requires.LABEL_FEED: "labels that are not worked out from stays",
}
_GAUGES = """
Prometheus carries the present, at `/metrics`. Late labels revise the past, which a scrape cannot
do, so history is in the [SQL views](#sql-views).

Every gauge's name starts with `riskwatch_`. The label "slice" stands for `model`, `dimension` and
`group`. A gauge marked ± also has `_ci_low` and `_ci_high`, its 95% interval. A value that is
undefined or withheld has no series. Replicas report the same values, so combine them with `max`,
and not with `sum`.

A model's slices get at most `max_series` series. Past that, whole slices are left out, starting
from the last subgroup in the config. Verdicts, firing alerts and the whole model's figures are
always there.
"""
_VIEWS = """
These views are the stable way to query the store, and they give the published figures. The `rw_`
tables are private. `deploy/postgres/reader.sql` makes an account that can read the views and
nothing else.

A `period` is a `window`, or several windows together: `trailing`, `reference` or `year`. They count
the same predictions, so always choose one. Leave out rates whose `support` is `insufficient` from
anything that people read. A window gains a revision when it matures, and when a correction changes
its figures.
"""
VIEW_EXAMPLE = """\
SELECT window_start, value, ci_low, ci_high FROM riskwatch_metrics
WHERE model = 'readmission' AND period = 'window' AND dimension = 'overall'
  AND metric = 'recall' AND basis = 'observed' AND support <> 'insufficient'
ORDER BY window_start"""
_ROWS = {
    "riskwatch_alerts": "time that a rule fired for a slice",
    "riskwatch_drift": "window, slice and input",
    "riskwatch_metrics": "period, slice, metric and basis, as it now stands",
    "riskwatch_models": "model that has results",
    "riskwatch_revisions": "revision of a window, slice and metric. An earlier revision has only "
    "the whole model's figure, to two decimals",
    "riskwatch_runs": "run of a model",
}


def records() -> Iterator[str]:
    yield from ("# Records", prose(_RECORDS))
    for title, (kind, commands) in RECORDS.items():
        rows = (
            (
                f"`{name}`",
                with_choices(field.description or _SHARED[name], choices(field.annotation)),
            )
            for name, field in kind.model_fields.items()
        )
        yield from (
            f"## {title}",
            f"These come from {commands}.",
            table(("Field", "Meaning"), rows),
        )
    yield from ("## Decisions", "These commands give the fields of [a metric](#metrics), and more.")
    more = (
        (f"`{c}`", f"`{name}`", said) for c, of in MORE_FIELDS.items() for name, said in of.items()
    )
    yield from (table(("Command", "Field", "Meaning"), more), "## Summaries", prose(_SUMMARIES))


def metrics() -> Iterator[str]:
    rows = (
        (
            f"`{one.name}`",
            one.meaning,
            ", ".join(said for need, said in _NEEDS.items() if need in one.needs),
        )
        for one in METRICS.values()
    )
    yield from ("# Metrics", prose(_METRICS), table(("Metric", "Meaning", "Needs"), rows))


def rules() -> Iterator[str]:
    yield from ("# Rules", prose(_RULES))
    for severity in ("page", "warning"):
        yield f"## {severity.capitalize()}s"
        for rule in (rule for rule in RULES.values() if rule.severity == severity):
            needs = " and ".join(said for need, said in _REQUIRES.items() if need in rule.needs)
            more = [f"The rule needs {needs}."] * bool(needs)
            more += ["It cannot be accepted."] * (not rule.can_be_accepted)
            yield from (
                f"### {rule.name}",
                prose(" ".join([f"**{rule.title}.**", rule.fires, *more])),
            )


def gauges() -> Iterator[str]:
    def row(gauge: Gauge) -> tuple[str, str, str]:
        labels = ", ".join(gauge.labels).replace(", ".join(SLICE), "slice")
        return f"`{gauge.name}`{'±' * gauge.has_interval}", labels, gauge.help

    header = ("Gauge", "Labels", "Meaning")
    yield from ("# Gauges and SQL views", "## Gauges", prose(_GAUGES))
    yield from (
        "### Verdicts, alerts, drift and the service",
        table(header, map(row, OTHER_GAUGES)),
    )
    yield from ("### Metrics", table(header, map(row, METRIC_GAUGES)))
    yield from ("## SQL views", prose(_VIEWS), f"```sql\n{VIEW_EXAMPLE}\n```")
    yield table(("View", "One row for each", "Columns"), _views())


def _views() -> list[tuple[str, str, str]]:
    with TemporaryDirectory() as folder:
        store = Store(SecretStr(f"sqlite:///{Path(folder) / 'store.db'}"))
        with store.reading() as connection:
            found = sa.inspect(connection)
            return [
                (
                    f"`{view}`",
                    _ROWS[view],
                    code(column["name"] for column in found.get_columns(view)),
                )
                for view in sorted(found.get_view_names())
            ]
