"""Format 5: who is signed in, and who vouches for the name on an acknowledgement."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("rw_alert_events", sa.Column("verified", sa.Boolean))
    op.add_column("rw_alert_events", sa.Column("site", sa.Text))
    op.create_table(
        "rw_sessions",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("group_names", sa.JSON, nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
    )
