"""Writes the dashboards: python -m deploy.grafana.build

The present comes from Prometheus. History comes from the SQL views, since late labels revise it.
"""

import json
from pathlib import Path

from deploy.grafana.panels import (
    Json,
    bars,
    dashboard,
    grid,
    label_table,
    lines,
    named,
    now,
    over_time,
    sql,
    stat,
    table,
    with_band,
)
from deploy.grafana.variables import (
    DIMENSION,
    MODEL,
    OF_DIMENSION,
    OF_MODEL,
    OF_SLICE,
    SLICE,
    model_choice,
    slice_choices,
)

FOLDER = Path(__file__).with_name("dashboards")

ENDED = "period = 'window' AND status <> 'open' AND $__timeFilter(window_start)"
ENOUGH = "support IS DISTINCT FROM 'insufficient'"
TIME = "window_start::timestamp AS time"
POOLED = "The newest mature windows together, with a 95% interval."
EVIDENCE = "A rule pages at 100%."


def gauge(name: str, labels: str, by: str = "") -> str:
    """Replicas report the same values, so any one of them will do."""
    return f"max{f' by ({by})' if by else ''} (riskwatch_{name}{{{labels}}})"


def headline(title: str, name: str, unit: str = "percentunit", times: int = 1) -> Json:
    scale = f"{times} * " if times != 1 else ""
    parts = {"": "Value", "_ci_low": "Low", "_ci_high": "High"}
    targets = (now(scale + gauge(name + suffix, SLICE), legend) for suffix, legend in parts.items())
    return stat(title, POOLED, *targets, unit=unit)


def history(title: str, metric: str, unit: str = "percentunit", enough: str = ENOUGH) -> Json:
    def only(column: str, basis: str, name: str) -> str:
        return f"max({column}) FILTER (WHERE basis = '{basis}' AND {enough}) AS \"{name}\""

    bounds = {"value": "Observed", "ci_low": "Low", "ci_high": "High"}
    columns = [only(column, "observed", name) for column, name in bounds.items()]
    about = "Each window, with its 95% interval."
    if metric in ("recall", "observed_expected"):
        columns.append(only("value", "early_estimate", "Early estimate"))
        about += " Dashed: an estimate, while labels are still due."
    if metric == "recall":
        columns.append(f'(SELECT recall_floor FROM riskwatch_models WHERE {OF_MODEL}) AS "Floor"')
    query = f"""SELECT {TIME}, {", ".join(columns)} FROM riskwatch_metrics
        WHERE {OF_SLICE} AND metric = '{metric}' AND {ENDED} GROUP BY 1 ORDER BY 1"""
    return with_band(lines(title, about, sql(query), unit=unit))


def by_group(title: str, metric: str, unit: str = "percentunit") -> Json:
    query = f"""SELECT {TIME}, group_name AS metric, value FROM riskwatch_metrics
        WHERE {OF_DIMENSION} AND metric = '{metric}' AND basis = 'observed' AND {ENOUGH}
        AND {ENDED} ORDER BY 1"""
    return lines(title, "Single windows are noisy: judge by the table.", sql(query), unit=unit)


def age(name: str, labels: str, more: str = "") -> Json:
    return now(f"time() - {gauge(f'{name}_timestamp_seconds', labels + more)}")


def verdicts(title: str, labels: str, legend: str) -> Json:
    """Where the model has no verdict at all, nothing is known of it."""
    down, why = "vector(1)", "riskwatch cannot be scraped, or has no results."
    for label, value in {"verdict": "cannot tell", "summary": why, "group": "any site"}.items():
        down = f'label_replace({down}, "{label}", "{value}", "", "")'
    down += f" unless on () {gauge('verdict_info', MODEL)}"
    found = now(f"{gauge('verdict_info', labels, 'group, verdict, summary')} or ({down})", legend)
    colours = {"cannot tell": "orange", "needs attention": "red", "healthy": "green"}
    return named(title, "As in the report.", found, {f"/^{k}.*/": c for k, c in colours.items()})


def verdict() -> Json:
    """Heads a dashboard, since its history looks the same whether riskwatch is alive or not."""
    overall = f'{MODEL}, dimension="overall"'
    return verdicts("Verdict on the whole model", overall, "{{verdict}}: {{summary}}")


def requirements() -> Json:
    """From Prometheus and not from a view, because only the service knows when results are old."""
    columns = {
        "title": "Requirement",
        "target": "Target",
        "figure": "Figure",
        "dates": "Dates",
        "state": "State",
    }
    rows = gauge("requirement_info", SLICE, ", ".join(columns))
    return label_table("Requirements: ${group:text}", "As in the report.", rows, columns)


def requirements_by_group() -> list[Json]:
    states, wait = (
        gauge(f"requirement_{name}", DIMENSION, "group, metric")
        for name in ("state", "wait_seconds")
    )
    names = {1: ("Met", "green"), 0: ("Undecided", "blue"), -1: ("Not met", "red")}
    about = "To decide each requirement: 0 once it is decided, and a dash if that is not known."
    return [
        grid("Requirements", "As in the report.", states, names),
        grid("Weeks still needed", about, f"{wait} / {7 * 86400} or 0 * abs({states} != 0)"),
    ]


def overview() -> Json:
    def firing(severity: str, colour: str) -> Json:
        count = now(gauge("alerts_firing", f'{MODEL}, severity="{severity}"'))
        about, steps = "In any slice of this model.", {0.0: "text", 1: colour}
        return stat(
            f"{severity.capitalize()}s firing",
            about,
            count,
            base="orange",
            steps=steps,
            empty="Unknown",
        )

    alerts = f"""SELECT state AS "State", severity AS "Severity", group_name AS "Group",
        opened_window::text AS "Since", summary AS "What happened", id AS "Id" FROM riskwatch_alerts
        WHERE {OF_MODEL}
        AND (state IN ('firing', 'silenced') OR $__timeFilter(opened_window))
        ORDER BY state <> 'firing', state <> 'silenced', severity,
        is_lead DESC, opened_window DESC"""
    evidence = now(gauge("evidence_ratio", SLICE, "rule"), "{{rule}}")
    since = age("period_end", MODEL, ', period="trailing"')
    rows = [
        [verdict()],
        [requirements()],
        [
            firing("page", "red"),
            firing("warning", "orange"),
            stat("Silenced", "Alerts that are held back.", now(gauge("alerts_silenced", MODEL))),
            stat(
                "Age of the figures below", "Outcomes take this long to be known.", since, unit="s"
            ),
            stat(
                "Events behind them",
                "In the newest mature windows.",
                now(gauge("positives", SLICE)),
            ),
        ],
        [
            headline("Recall", "recall"),
            headline("Precision", "precision"),
            headline("ROC-AUC", "roc_auc", "none"),
            headline("Observed / expected", "observed_expected", "none"),
        ],
        [table("Alerts", "Firing first. `riskwatch alerts` has more.", alerts)],
        [history("Recall", "recall"), history("Observed / expected", "observed_expected", "none")],
        [
            history("Precision", "precision"),
            history("ROC-AUC", "roc_auc", "none"),
            bars("Evidence of decay", EVIDENCE, evidence, steps={0.5: "orange", 1: "red"}),
        ],
    ]
    return dashboard("overview", "1y", [model_choice(), *slice_choices()], rows)


def slices() -> Json:
    def cell(metric: str, title: str) -> str:
        value, low, high = (f"round({name}::numeric, 2)" for name in ("value", "ci_low", "ci_high"))
        text = f"{value} || coalesce(' (' || {low} || '–' || {high} || ')', '')"
        return f"max({text}) FILTER (WHERE metric = '{metric}' AND {ENOUGH}) AS \"{title}\""

    titles = {
        "recall": "Recall",
        "precision": "Precision",
        "roc_auc": "ROC-AUC",
        "observed_expected": "Observed / expected",
        "flag_rate": "Flag rate",
    }
    groups = f"""SELECT group_name AS "Group", max(predictions) AS "Predictions",
        max(positives) AS "Events", {", ".join(cell(*item) for item in titles.items())}
        FROM riskwatch_metrics WHERE {OF_DIMENSION} AND period = 'trailing' GROUP BY 1 ORDER BY 1"""
    recall = now(gauge("recall", DIMENSION, "group"), "{{group}}")
    evidence = now(gauge("evidence_ratio", DIMENSION, "group"), "{{group}}")
    rows = [
        [verdicts("Verdict by site", f'{MODEL}, dimension="site"', "{{verdict}}: {{group}}")],
        requirements_by_group(),
        [table("Groups", f"{POOLED} Very small groups are withheld.", groups, "Not enough data")],
        [
            bars("Recall now", "The newest mature windows. Intervals are in the table.", recall),
            bars(
                "Strongest evidence of decay", EVIDENCE, evidence, steps={0.5: "orange", 1: "red"}
            ),
        ],
        [
            by_group("Recall by group", "recall"),
            by_group("Observed / expected by group", "observed_expected", "none"),
        ],
        [
            history("Recall: ${group:text}", "recall"),
            history("Precision: ${group:text}", "precision"),
        ],
    ]
    return dashboard("slices", "1y", [model_choice(), *slice_choices(overall_first=False)], rows)


def drift() -> Json:
    def by_feature(column: str) -> Json:
        return sql(f"""SELECT {TIME}, feature AS metric, {column} AS value FROM riskwatch_drift
            WHERE {OF_SLICE} AND $__timeFilter(window_start) ORDER BY 1""")

    moved = f"""SELECT window_start::text AS "Window", dimension AS "Dimension",
        group_name AS "Group", feature AS "Feature", round(psi::numeric, 2) AS "PSI",
        seasonal AS "Seasonal", summary AS "How it moved"
        FROM riskwatch_drift WHERE {OF_MODEL} AND drifted AND $__timeFilter(window_start)
        ORDER BY window_start DESC, psi DESC LIMIT 100"""
    delay = f"""SELECT {TIME}, CASE metric WHEN 'label_delay_median' THEN 'Median'
        ELSE '90th percentile' END AS metric, value FROM riskwatch_metrics WHERE {OF_SLICE}
        AND metric IN ('label_delay_median', 'label_delay_p90') AND {ENDED} ORDER BY 1"""
    psi = now(gauge("drift_psi", SLICE, "feature"), "{{feature}}")
    about_psi = "Population stability index. Small groups reach 0.1 by chance: see the table."
    last = "In the last window that ended."
    rows = [
        [verdict()],
        [
            stat("Flags", last, now(gauge("latest_flagged", SLICE))),
            stat(
                "Override rate", last, now(gauge("latest_override_rate", SLICE)), unit="percentunit"
            ),
            stat("Newest prediction", "Its age.", age("newest_prediction", MODEL), unit="s"),
            stat("Newest label", "Its age, to the day.", age("newest_label", MODEL), unit="s"),
        ],
        [
            bars("Drift now", about_psi, psi, "none", top=None),
            lines("Drift by input", about_psi, by_feature("psi"), unit="none"),
        ],
        [table("Inputs that have drifted", "In any slice, beyond chance.", moved)],
        [
            history("Flag rate", "flag_rate", enough="true"),
            history("Override rate", "override_rate", enough="true"),
        ],
        [
            history("Flags acted on", "intervention_rate", enough="true"),
            history("Observed / expected, untreated", "untreated_observed_expected", "none"),
            headline("Recall, allowing for care", "recall_without_care"),
        ],
        [
            lines("Missing values", "Share of each input.", by_feature("missing_share")),
            lines("Label delay", "From an event to its record.", sql(delay), unit="d"),
        ],
    ]
    return dashboard("drift", "1y", [model_choice(), *slice_choices()], rows)


def stays() -> Json:
    fired = now(gauge("latest_flags_fired", SLICE))
    rows = [
        [verdict()],
        [
            headline("Recall", "recall"),
            headline("Recall in the horizon", "recall_in_horizon"),
            headline("Median warning", "lead_time_median_seconds", "s"),
            headline("ROC-AUC of single scores", "horizon_roc_auc", "none"),
        ],
        [
            headline("Alarms per 100 days", "flags_per_patient_day", "none", times=100),
            headline("Alarms per case caught", "flags_per_event_caught", "none"),
            stat("Alarms", "In the last window that ended.", fired),
        ],
        [
            history("Recall in the horizon", "recall_in_horizon"),
            history("Median warning", "lead_time_median", "h"),
            history("ROC-AUC of single scores", "horizon_roc_auc", "none"),
        ],
        [
            history("Alarms", "flags_fired", "none", enough="true"),
            history("Alarms per 100 days", "flags_per_100_days", "none", enough="true"),
            history("Alarms per case caught", "flags_per_event_caught", "none"),
        ],
    ]
    return dashboard("stays", "1y", [model_choice("flags_fired"), *slice_choices()], rows)


def health() -> Json:
    def trend(name: str, legend: str) -> Json:
        return over_time(gauge(name, MODEL), legend)

    def count(title: str, about: str, expression: str, colour: str = "red") -> Json:
        steps = {0.0: "green", 1: colour}
        return stat(title, about, now(expression), base="orange", steps=steps, empty="Unknown")

    runs = f"""SELECT started_at AS "Started", status AS "Status", is_full AS "Full",
        round(extract(epoch FROM finished_at - started_at)::numeric, 1) AS "Seconds",
        rows_read AS "Rows read", windows_revised AS "Windows revised", error AS "Error"
        FROM riskwatch_runs WHERE {OF_MODEL} ORDER BY id DESC LIMIT 100"""
    serving = now("sum(riskwatch_store_up) or vector(0)")
    last_success = age("last_success", MODEL)
    rows = [
        [verdict()],
        [
            stat(
                "Replicas up",
                "And able to read the store.",
                serving,
                base="red",
                steps={1: "green"},
            ),
            stat("Last success", "Its age.", last_success, unit="s", empty="Unknown"),
            count("Failed runs", "Since the last success.", gauge("run_failures", MODEL)),
            count("Messages waiting", "Of all models.", "max(riskwatch_outbox_messages)", "orange"),
            count("Rows rejected", "By the last run.", gauge("run_rows_rejected", MODEL), "orange"),
            count("Series dropped", "Over max_series.", gauge("series_dropped", MODEL), "orange"),
        ],
        [
            lines(
                "Run duration",
                "A full run takes longer.",
                trend("run_duration_seconds", "Run"),
                unit="s",
            ),
            lines(
                "Predictions in a run",
                "A full run reads all of history.",
                trend("run_rows_read", "Read"),
                trend("run_rows_rejected", "Rejected"),
                unit="short",
            ),
        ],
        [table("Runs", "The newest hundred.", runs, "")],
    ]
    return dashboard("health", "24h", [model_choice()], rows)


def files() -> dict[Path, str]:
    return {
        FOLDER / f"{build.__name__}.json": json.dumps(build(), indent=1, ensure_ascii=False) + "\n"
        for build in (overview, slices, drift, stays, health)
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
