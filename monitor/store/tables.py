"""The store's tables. They are private, and change only together with a migration."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa


class Instant(sa.TypeDecorator[datetime]):
    """SQLite drops an offset without converting, so times go in and come out as UTC."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


VERSION_TABLE = "rw_version"
metadata = sa.MetaData()


def _required(name: str, kind: Any, *more: Any, key: bool = False) -> sa.Column[Any]:
    return sa.Column(name, kind, *more, nullable=False, primary_key=key)


def _slice(key: bool) -> list[sa.Column[Any]]:
    return [_required("dimension", sa.Text, key=key), _required("group_name", sa.Text, key=key)]


def _estimate() -> list[sa.Column[Any]]:
    numbers = [sa.Column(name, sa.Double) for name in ("value", "ci_low", "ci_high")]
    return [*numbers, sa.Column("method", sa.Text), sa.Column("reason", sa.Text)]


runs = sa.Table(
    "rw_runs",
    metadata,
    _required("id", sa.Integer, key=True),
    _required("model", sa.Text),
    _required("status", sa.Text),
    _required("as_of", Instant),
    _required("started_at", Instant),
    sa.Column("finished_at", Instant),
    _required("is_full", sa.Boolean),
    _required("rows_read", sa.BigInteger),
    _required("rows_dropped", sa.BigInteger),
    _required("windows_read", sa.Integer),
    _required("windows_revised", sa.Integer),
    sa.Column("error", sa.Text),
    sa.Index("rw_runs_by_model", "model", "id"),
)

# One row of random bytes, from which all noise is drawn.
secret = sa.Table("rw_secret", metadata, _required("secret", sa.LargeBinary))

# One row for each model, as of its last successful run.
models = sa.Table(
    "rw_models",
    metadata,
    _required("name", sa.Text, key=True),
    _required("as_of", Instant),
    _required("config_fingerprint", sa.Text),
    _required("version", sa.Text),
    _required("timezone", sa.Text),
    sa.Column("recall_floor", sa.Double),
    _required("findings", sa.Text),
    _required("status", sa.Text),
    _required("run_state", sa.Text),
)

# One row for each revision of a window or a pool. Old revisions stay, but for drafts.
periods = sa.Table(
    "rw_periods",
    metadata,
    _required("id", sa.Integer, key=True),
    _required("model", sa.Text),
    _required("kind", sa.Text),
    _required("window_start", sa.Date),
    _required("window_end", sa.Date),
    _required("revision", sa.Integer),
    _required("is_current", sa.Boolean),
    _required("status", sa.Text),
    sa.Column("threshold", sa.Double),
    _required("run_id", sa.Integer, sa.ForeignKey("rw_runs.id")),
    _required("fingerprint", sa.Text),  # of the rows and config that went in
    _required("digest", sa.Text),  # of the result that came out
    _required("details", sa.Text),
    sa.Column("counts", sa.LargeBinary),  # kept for the newest revision only
    # A fingerprint of how its slices were masked for publication; empty if they are all exact.
    sa.Column("mask", sa.Text, nullable=False, server_default=""),
    sa.Column("published_advice", sa.Text),  # in place of that in `details`, once it is masked
    sa.UniqueConstraint(
        "model", "kind", "window_start", "window_end", "revision", name="rw_periods_revision"
    ),
    sa.Index("rw_periods_current", "model", "is_current"),
)

# These two hold the figures as they are published. No view reads a withheld slice.
slices = sa.Table(
    "rw_slices",
    metadata,
    _required("period_id", sa.Integer, sa.ForeignKey("rw_periods.id"), key=True),
    _required("position", sa.Integer, key=True),
    *_slice(key=False),
    _required("predictions", sa.BigInteger),
    sa.Column("labelled", sa.BigInteger),
    sa.Column("positives", sa.BigInteger),
    sa.Column("support", sa.Text),
    _required("withheld", sa.Boolean),
    sa.Column("curves", sa.Text),
    sa.Column("blurred", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("unnamed", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("exact", sa.Text),  # its whole result, where the published one differs
    sa.Column("patients", sa.Text),
)

metrics = sa.Table(
    "rw_metrics",
    metadata,
    _required("period_id", sa.Integer, sa.ForeignKey("rw_periods.id"), key=True),
    _required("position", sa.Integer, key=True),
    _required("metric", sa.Text, key=True),
    *_estimate(),
)

# Estimates and drift follow from the counts, so they are replaced and not revised.
estimates = sa.Table(
    "rw_estimates",
    metadata,
    _required("model", sa.Text, key=True),
    _required("window_start", sa.Date, key=True),
    *_slice(key=True),
    _required("metric", sa.Text, key=True),
    _required("basis", sa.Text),
    *_estimate(),
)

drift = sa.Table(
    "rw_drift",
    metadata,
    _required("model", sa.Text, key=True),
    _required("window_start", sa.Date, key=True),
    *_slice(key=True),
    _required("feature", sa.Text, key=True),
    _required("window_end", sa.Date),
    _required("psi", sa.Double),
    _required("p_value", sa.Double),
    _required("drifted", sa.Boolean),
    _required("row_count", sa.BigInteger),
    _required("missing_share", sa.Double),
    _required("reference_missing_share", sa.Double),
    sa.Column("summary", sa.Text),
    sa.Column("seasonal", sa.Boolean, nullable=False, server_default=sa.false()),
)

# One row for each time that a rule fired for a slice.
alerts = sa.Table(
    "rw_alerts",
    metadata,
    _required("id", sa.Text, key=True),
    _required("model", sa.Text),
    _required("rule", sa.Text),
    *_slice(key=False),
    _required("topic", sa.Text),
    _required("severity", sa.Text),
    _required("state", sa.Text),
    _required("opened_window", sa.Date),
    sa.Column("resolved_window", sa.Date),
    _required("summary", sa.Text),
    _required("early", sa.Boolean),
    _required("incident", sa.Text),
    _required("is_lead", sa.Boolean),
    _required("opened_at", Instant),
    sa.Column("resolved_at", Instant),
    sa.Column("acknowledged_at", Instant),
    sa.Column("note", sa.Text),
    sa.Column("figures", sa.Text),
    sa.Column("covered_by", sa.Text),
    sa.Index("rw_alerts_by_model", "model", "state"),
)

alert_events = sa.Table(
    "rw_alert_events",
    metadata,
    _required("id", sa.Integer, key=True),
    _required("alert_id", sa.Text, sa.ForeignKey("rw_alerts.id")),
    _required("happened_at", Instant),
    _required("event", sa.Text),
    _required("text", sa.Text),
    sa.Column("name", sa.Text),  # of whoever acknowledged it
    sa.Column("verified", sa.Boolean),  # by a sign-in; null if the name came from a command
    sa.Column("site", sa.Text),  # if it was acknowledged for one site alone
    sa.Index("rw_alert_events_by_alert", "alert_id"),
)

# Who is signed in to the web view.
sessions = sa.Table(
    "rw_sessions",
    metadata,
    _required("digest", sa.Text, key=True),  # of the cookie, so that a backup signs nobody in
    _required("account", sa.Text),
    _required("name", sa.Text),
    _required("group_names", sa.JSON),
    _required("started_at", Instant),
)

# Facts about a model that are either on record or not: that people were told of a standing gap,
# that a channel has an alert open, or that a certain config ran it last.
announced = sa.Table(
    "rw_announced",
    metadata,
    _required("model", sa.Text, key=True),
    _required("subject", sa.Text, key=True),
    _required("announced_at", Instant),
)

outbox = sa.Table(
    "rw_outbox",
    metadata,
    _required("id", sa.Text, key=True),  # stable, so that a repeat can be recognised
    _required("model", sa.Text),
    _required("kind", sa.Text),
    sa.Column("channel", sa.Text),  # a name in the config, never a URL
    _required("recipients", sa.JSON),
    _required("subject", sa.Text),
    _required("body", sa.Text),
    sa.Column("mime", sa.LargeBinary),
    _required("created_at", Instant),
    _required("attempts", sa.Integer),
    _required("next_attempt_at", Instant),
    sa.Column("sent_at", Instant),
    sa.Column("abandoned_at", Instant),
    sa.Column("last_error", sa.Text),
    sa.Index("rw_outbox_unsent", "sent_at", "next_attempt_at"),
)

# Every report that was sent, as it was sent.
reports = sa.Table(
    "rw_reports",
    metadata,
    _required("id", sa.Integer, key=True),
    _required("model", sa.Text),
    _required("audience", sa.Text),  # a site, or empty for the whole model
    _required("period", sa.Text),
    _required("created_at", Instant),
    _required("as_of", Instant),
    _required("subject", sa.Text),
    _required("html", sa.LargeBinary),
    sa.UniqueConstraint("model", "audience", "period", name="rw_reports_once"),
)
