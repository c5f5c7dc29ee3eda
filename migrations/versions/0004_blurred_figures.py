"""Format 4: small groups are protected by noise, and stored fields have their present shapes."""

import io
import json
import secrets
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

# Earlier formats counted every rank score between these edges.
_RANK_EDGES = np.sinh((np.arange(1, 32) - 4) / 4)


def upgrade() -> None:
    _add_the_secret()
    _extend_slices()
    _narrow_the_revisions_view()
    _bring_back_alerts_that_were_set_aside()
    _mark_projections()
    op.drop_column("rw_models", "latest_as_of")
    op.alter_column("rw_models", "outlook", new_column_name="status")
    op.alter_column("rw_models", "memory", new_column_name="run_state")
    op.alter_column("rw_periods", "tally", new_column_name="counts")
    _update_models()
    _complete_counts()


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


def _rows(query: str, **values: object) -> list[Any]:
    return list(op.get_bind().execute(sa.text(query), values))


def _update(statement: str, **values: object) -> None:
    op.get_bind().execute(sa.text(statement), values)


def _bring_back_alerts_that_were_set_aside() -> None:
    """A run as of an earlier time used to hide later alerts, by ending them before they opened.

    Where that was the model's last run they fire again, and the next run will judge them.
    """
    was_set_aside = "resolved_window < opened_window"
    op.execute(
        f"""UPDATE rw_alerts SET state = 'firing', resolved_window = NULL, resolved_at = NULL
        WHERE {was_set_aside}
            AND model IN (SELECT name FROM rw_models WHERE as_of < latest_as_of)"""
    )
    op.execute(
        f"""UPDATE rw_alerts SET state = 'superseded', resolved_window = opened_window
        WHERE {was_set_aside}"""
    )


def _mark_projections() -> None:
    for alert_id, text in _rows("SELECT id, figures FROM rw_alerts WHERE figures IS NOT NULL"):
        figures = json.loads(text)
        if figures["kind"] == "harm":
            figures["is_projected"] = figures["labels"] != "all in"
            del figures["is_confirmed"]  # The date on which the scores moved was not kept.
            text = json.dumps(figures)
            _update("UPDATE rw_alerts SET figures = :text WHERE id = :id", text=text, id=alert_id)


def _update_models() -> None:
    for name, *texts in _rows("SELECT name, status, run_state FROM rw_models"):
        status, state = map(json.loads, texts)
        _move_recall_without_care(name, status.pop("recall_without_care", []))
        status["detections"] = status.pop("charts", [])
        for gap in status.get("standing_gaps", ()):
            value = gap["estimate"]["value"]
            is_over = (
                gap["rule"] == "risk_underestimated" if value is None else value > gap["target"]
            )
            gap["is_above"] = is_over and gap["metric"] != "recall"
        # Formats 1 and 2 knew a reference's profile only by the day on which the reference ended.
        for end, profile in state.pop("yardsticks", {}).items():
            starts = _rows(
                """SELECT window_start FROM rw_periods
                WHERE model = :name AND kind = 'reference' AND CAST(window_end AS text) = :end
                ORDER BY id DESC""",
                name=name,
                end=end,
            )
            state.setdefault("profiles", []).extend([[str(s), end], profile] for (s,) in starts[:1])
        # A profile outlasts a purge of its rows, and later windows must be counted as those were.
        for _, profile in state.get("profiles", ()):
            profile["rank_edges"] = _RANK_EDGES.tolist()
        _update(
            "UPDATE rw_models SET status = :status, run_state = :state WHERE name = :name",
            status=json.dumps(status), state=json.dumps(state), name=name,
        )  # fmt: skip


def _move_recall_without_care(model: str, by_slice: list[Any]) -> None:
    """It was kept with the model's status, and is now a metric of the trailing pool."""
    figures = {tuple(key): figure for key, figure in by_slice}
    observed = """SELECT s.dimension, s.group_name, m.* FROM rw_periods p
        JOIN rw_slices s ON s.period_id = p.id
        JOIN rw_metrics m ON m.period_id = p.id AND m.position = s.position
        WHERE p.model = :model AND p.kind = 'trailing' AND p.is_current AND m.metric = 'recall'"""
    for row in _rows(observed, model=model) if figures else ():
        # A slice had no such figure if none of its flags was acted on, or it was too small.
        _update(
            """INSERT INTO rw_metrics
                (period_id, position, metric, value, ci_low, ci_high, method, reason)
            VALUES (:period_id, :position, 'recall_without_care', :value, :ci_low, :ci_high,
                :method, :reason)""",
            **{**row._mapping, **figures.get((row.dimension, row.group_name), {})},
        )


def _complete_counts() -> None:
    """Windows from formats 1 and 2 have no counts by day, and their rows may have been purged."""
    query = """SELECT id, window_start, window_end, (
            SELECT count(*) FROM rw_slices
            WHERE period_id = rw_periods.id AND dimension IN ('overall', 'site')
        ) FROM rw_periods WHERE counts IS NOT NULL"""
    for period, start, end, feeds in _rows(query):
        ((packed,),) = _rows("SELECT counts FROM rw_periods WHERE id = :id", id=period)
        index, arrays, features = _unpacked(packed)
        index["profile"] = index.pop("yardstick", "")
        index.setdefault("daily_inputs", [])
        if "daily" not in arrays:
            days = int((np.datetime64(end) - np.datetime64(start)).astype(int))
            arrays["daily"] = _flags_by_day(arrays["made"], days)
        if "event_days" not in arrays:
            arrays["event_days"] = _events_by_day(
                arrays["events"][:feeds], arrays["arrivals"][:feeds]
            )
        if not arrays["risk"].any():
            _add_rank_scores(arrays)
        packed = _packed(index, arrays, features)
        _update("UPDATE rw_periods SET counts = :packed WHERE id = :id", packed=packed, id=period)


def _add_rank_scores(arrays: dict[str, Any]) -> None:
    """A rank had no summed risk. Each row now adds the score at the middle of its band."""
    gaps = np.diff(_RANK_EDGES)
    bounds = np.array([_RANK_EDGES[0] - gaps[0], *_RANK_EDGES, _RANK_EDGES[-1] + gaps[-1]])
    middles = (bounds[:-1] + bounds[1:]) / 2
    arrays["risk"] = arrays["rows"] * middles
    for part in arrays.keys() & {"newcomers", "held"}:  # each stacks rows, events and risk
        arrays[part] = arrays[part].astype(float)
        arrays[part][:, 2] = arrays[part][:, 0] * middles


def _flags_by_day(made: Any, days: int) -> Any:
    """The sums of scores are not known, so no row counts towards them. The flags are known."""
    so_far = np.pad(made[:, 1].cumsum(axis=-1), ((0, 0), (1, 0)))
    steps, midnights = np.linspace(0, 1, so_far.shape[-1]), np.linspace(0, 1, days + 1)
    daily = np.zeros((len(made), days, 4))
    daily[..., 1] = np.diff([np.interp(midnights, steps, flags) for flags in so_far])
    return daily


def _events_by_day(events: Any, arrivals: Any) -> Any:
    """The days on which labels arrived stand in for the days on which untreated events happened."""
    share_in = arrivals.cumsum(axis=-1) / np.maximum(arrivals.sum(axis=-1, keepdims=True), 1)
    so_far = events[:, :, 0].sum(axis=-1)[..., None] * share_in[:, None]
    return np.diff(so_far.round(), prepend=0).astype(int)


def _unpacked(packed: bytes) -> tuple[dict[str, Any], dict[str, Any], list[Any]]:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        index, numbers = json.loads(archive["index"].tobytes()), archive["numbers"]
    parts = np.split(numbers, np.cumsum([np.prod(shape) for shape in index["shapes"]])[:-1])
    every = [
        part.reshape(shape).astype(int if whole else float)
        for part, shape, whole in zip(parts, index["shapes"], index["whole"], strict=True)
    ]
    named = len(index["arrays"])
    return index, dict(zip(index["arrays"], every[:named], strict=True)), every[named:]


def _packed(index: dict[str, Any], arrays: dict[str, Any], features: list[Any]) -> bytes:
    every, packed = [*arrays.values(), *features], io.BytesIO()
    shapes, whole = [a.shape for a in every], [a.dtype.kind == "i" for a in every]
    index = index | {"arrays": list(arrays), "shapes": shapes, "whole": whole}
    np.savez_compressed(
        packed,
        index=np.frombuffer(json.dumps(index).encode(), np.uint8),
        numbers=np.concatenate([a.ravel() for a in every], dtype=float),
    )
    return packed.getvalue()
