"""Format 2: the public `riskwatch_*` views. They leave out slices that are too small to show."""

from alembic import op

revision = "0002"
down_revision = "0001"

_SHOWN = "rw_periods p JOIN rw_slices s ON s.period_id = p.id AND NOT s.withheld"
_MEASURED = f"{_SHOWN} JOIN rw_metrics m ON m.period_id = p.id AND m.position = s.position"
_SLICE = """p.model, p.kind AS period, p.window_start, p.window_end, p.status, p.threshold,
    s.dimension, s.group_name, s.predictions, s.labelled, s.positives, s.support"""
_ESTIMATE = "m.metric, m.value, m.ci_low, m.ci_high, m.method, m.reason"

_VIEWS = {
    "riskwatch_models": """
        SELECT name AS model, as_of, timezone, recall_floor FROM rw_models""",
    "riskwatch_metrics": f"""
        SELECT {_SLICE}, {_ESTIMATE}, 'observed' AS basis
        FROM {_MEASURED}
        WHERE p.is_current
        UNION ALL
        SELECT {_SLICE}, {_ESTIMATE}, m.basis
        FROM {_SHOWN}
        JOIN rw_estimates m ON m.model = p.model AND m.window_start = p.window_start
            AND m.dimension = s.dimension AND m.group_name = s.group_name
        WHERE p.is_current AND p.kind = 'window'""",
    "riskwatch_revisions": f"""
        SELECT {_SLICE}, {_ESTIMATE}, p.revision, p.is_current, r.as_of
        FROM {_MEASURED}
        JOIN rw_runs r ON r.id = p.run_id
        WHERE p.kind = 'window'""",
    "riskwatch_drift": f"""
        SELECT d.model, d.window_start, d.window_end, d.dimension, d.group_name, d.feature, d.psi,
            d.p_value, d.drifted, d.row_count AS n, d.missing_share, d.reference_missing_share,
            d.summary
        FROM {_SHOWN}
        JOIN rw_drift d ON d.model = p.model AND d.window_start = p.window_start
            AND d.dimension = s.dimension AND d.group_name = s.group_name
        WHERE p.is_current AND p.kind = 'window'""",
    "riskwatch_alerts": """
        SELECT id, model, rule, dimension, group_name, topic, severity, state, opened_window,
            resolved_window, summary, early, incident, is_lead, opened_at, resolved_at,
            acknowledged_at
        FROM rw_alerts""",
    "riskwatch_runs": """
        SELECT id, model, status, as_of, started_at, finished_at, is_full, rows_read,
            rows_dropped AS rows_rejected, windows_read, windows_revised, error
        FROM rw_runs""",
}


def upgrade() -> None:
    # Without the barrier, PostgreSQL may run a reader's own condition on a withheld row.
    barrier = " WITH (security_barrier)" if op.get_bind().dialect.name == "postgresql" else ""
    for name, query in _VIEWS.items():
        op.execute(f"CREATE VIEW {name}{barrier} AS {query}")
