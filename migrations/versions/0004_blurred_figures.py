"""Format 4: small groups are protected by noise, and patients are counted."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _add_the_secret()
    _extend_slices()
    _narrow_the_revisions_view()


def _add_the_secret() -> None:
    table = op.create_table("rw_secret", sa.Column("secret", sa.LargeBinary, nullable=False))
    op.bulk_insert(table, [{"secret": secrets.token_bytes(32)}])


def _extend_slices() -> None:
    """Every stored figure is exact, and what was withheld stays so until the model's next run."""
    op.add_column("rw_periods", sa.Column("mask", sa.Text, nullable=False, server_default=""))
    op.add_column("rw_periods", sa.Column("published_advice", sa.Text))
    for name in ("blurred", "unnamed"):
        flag = sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())
        op.add_column("rw_slices", flag)
    op.add_column("rw_slices", sa.Column("exact", sa.Text))
    op.add_column("rw_slices", sa.Column("patients", sa.Text))
    # Rows stand in for patients in a window whose rows can no longer be read.
    op.execute(
        """UPDATE rw_slices SET
            patients = '[' || predictions || ',' || coalesce(labelled, 0) || ','
                || coalesce(labelled - positives, 0) || ',0]',
            unnamed = (withheld AND predictions < 11 AND dimension NOT IN ('overall', 'site'))"""
    )
    op.execute(
        """UPDATE rw_periods SET mask = 'format 3'
        WHERE id IN (SELECT period_id FROM rw_slices WHERE withheld)"""
    )


def _narrow_the_revisions_view() -> None:
    """Two revisions often differ by one patient, so an earlier one must say little about them.

    It keeps no group, and only two decimals. Of a window that was still open, it keeps only the
    number of predictions, because its time could tell who the newest patient was.
    """
    # On PostgreSQL it is replaced in place, which keeps its grants and the views built on it.
    create = "CREATE OR REPLACE VIEW riskwatch_revisions WITH (security_barrier)"
    if op.get_bind().dialect.name == "sqlite":
        op.execute("DROP VIEW riskwatch_revisions")
        create = "CREATE VIEW riskwatch_revisions"
    figures = ", ".join(
        f"""CASE WHEN p.is_current THEN m.{name}
        ELSE CAST(round(CAST(m.{name} AS numeric), 2) AS double precision) END AS {name}"""
        for name in ("value", "ci_low", "ci_high")
    )
    op.execute(
        f"""{create} AS
        SELECT p.model, p.kind AS period, p.window_start, p.window_end, p.status, p.threshold,
            s.dimension, s.group_name, s.predictions, s.labelled, s.positives, s.support,
            m.metric, {figures}, m.method, m.reason, p.revision, p.is_current, r.as_of
        FROM rw_periods p JOIN rw_slices s ON s.period_id = p.id AND NOT s.withheld
        JOIN rw_metrics m ON m.period_id = p.id AND m.position = s.position
        JOIN rw_runs r ON r.id = p.run_id
        WHERE p.kind = 'window' AND (p.is_current OR (
            s.dimension = 'overall' AND (p.status <> 'open' OR m.metric = 'predictions')
        ))"""
    )
