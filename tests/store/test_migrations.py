"""Each `format_N.json` holds every row of a store that the code of that format wrote.

Their source was `synthetic_source` below. From format 3 on, it had the subgroup `source`, in which
one stay in 800 was a "Transfer". Never write them again: users have stores like them.
"""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from monitor.errors import InputError, UnavailableError
from monitor.results.counts import FLAGGED
from monitor.results.slices import OVERALL
from monitor.stats.intervals import Estimate
from monitor.store.database import Store
from monitor.store.models import load_history
from monitor.store.schema import known_formats, migrate
from monitor.store.tables import VERSION_TABLE, metadata
from tests.support.project import Project
from tests.support.stays import THRESHOLD, make_stays, week

SAMPLES = {
    path.stem[-4:]: json.loads(path.read_text())
    for path in Path(__file__).parent.glob("format_*.json")
}
_DECODERS = {bytes: base64.b64decode, date: date.fromisoformat, datetime: datetime.fromisoformat}


def synthetic_source():
    stays = make_stays(weeks=16, per_week=300)
    stays.loc[stays["scored_at"] >= week(8), "score"] /= 4
    return stays


@pytest.fixture(params=["sqlite", "postgresql"])
def project(request, tmp_path, database):
    return Project(tmp_path, store_url=database(request.param)).configure(
        {"channels": [{"name": "chat", "url": "json://127.0.0.1:1"}]},
        site=None,
        window="month",
        features={"numeric": ["age"]},
        reference={"start": "2025-01-01", "end": "2025-03-01"},
        alerts={"recall_floor": 0.7},
    )


def as_it_is(project):
    """A transaction that migrates nothing."""
    return sa.create_engine(project.store_url, poolclass=sa.NullPool).begin()


def restore_sample(project, format="0001"):
    with as_it_is(project) as connection:
        migrate(connection, format)
        for name, (header, *rows) in SAMPLES[format].items():
            table = sa.Table(name, sa.MetaData(), autoload_with=connection)
            decoders = [_DECODERS.get(table.c[column].type.python_type) for column in header]
            for row in rows:
                values = (d(v) if d and v else v for d, v in zip(decoders, row, strict=True))
                connection.execute(table.insert(), dict(zip(header, values, strict=True)))
            if connection.dialect.name == "postgresql" and table.autoincrement_column is not None:
                connection.exec_driver_sql(f"SELECT setval('{name}_id_seq', max(id)) FROM {name}")


@pytest.mark.parametrize("format", sorted(SAMPLES))
def test_a_store_of_an_earlier_format_keeps_every_row_and_carries_on(project, format):
    restore_sample(project, format)
    assert project.stored(f"SELECT * FROM {VERSION_TABLE}") == [(known_formats()[-1],)]
    for name, (_, *rows) in SAMPLES[format].items():
        assert project.stored(f"SELECT count(*) FROM {name}") == [(len(rows),)]

    header, *rows = SAMPLES[format]["rw_alerts"]
    stored = [dict(zip(header, row, strict=True)) for row in rows]
    kept = {(a["id"], a["summary"], a["note"]) for a in project.export("alerts")}
    assert kept == {(a["id"], a["summary"], a["note"]) for a in stored}
    assert all(alert.covered_by for alert in project.snapshot().firing)

    stays = synthetic_source()
    events = stays[stays["readmitted"] & (stays["scored_at"].dt.month == 3)]
    recall = pytest.approx((events["score"] >= THRESHOLD).mean())
    march = "metric = 'recall' AND period = 'window' AND window_start = '2025-03-01'"
    march += " AND dimension = 'overall'"
    assert project.stored(f"SELECT value FROM riskwatch_metrics WHERE {march}") == [(recall,)]
    (page,) = (a for a in project.snapshot().firing if a.key == ("recall_low", OVERALL, ""))

    project.load(stays).run("2025-05-11")
    assert page.id in {alert.id for alert in project.snapshot().firing}
    of_the_model = "subject = replace(subject, 'Cannot tell', '')"  # the sample's stays run out
    pages = f"SELECT count(*) FROM rw_outbox WHERE kind = 'page' AND {of_the_model}"
    sent = [r for r in SAMPLES[format]["rw_outbox"] if "page" in r and "Cannot tell" not in r[5]]
    assert project.stored(pages) == [(len(sent),)]


def test_what_an_earlier_format_withheld_is_never_published_exactly(project):
    restore_sample(project, "0003")
    shown = "SELECT window_start, period, group_name, method FROM riskwatch_metrics"
    shown += " WHERE metric = 'predictions' AND dimension = 'source'"
    with as_it_is(project) as connection:
        before = connection.exec_driver_sql(shown).all()
    assert project.stored(shown) == before
    hidden = {(w.start, key) for w in project.snapshot().windows for key in w.withheld}
    assert {key.group for _, key in hidden} >= {"Planned", "(small groups)"}

    stays = synthetic_source()
    stays.loc[::800, "source"] = "Transfer"
    project.load(stays).configure(site=None, window="month", subgroups=["source"]).run("2025-05-11")
    for window in project.snapshot().windows:
        (cover,) = window.blurred  # it was hidden to protect the transfers, and still protects them
        assert (window.start, cover) in hidden
        assert {key.group for key in window.withheld} == {"Transfer"}


@pytest.mark.parametrize("format", ["0001", "0002"])
def test_old_windows_whose_rows_are_purged_are_still_judged_and_raise_no_feed_fault(
    project, format
):
    restore_sample(project, format)
    with project.store.reading() as connection:
        history = load_history(connection, "readmission", ())
    assert [span for span, _ in history.state.profiles] == [(date(2025, 1, 1), date(2025, 3, 1))]
    for counts in (window.counts for window in history.windows):
        assert counts.daily[0, :, 1].sum() == pytest.approx(counts.made[0, FLAGGED].sum())
        assert counts.event_days[0].sum() == counts.events[0].sum()

    stays = synthetic_source()
    project.load(stays[stays["scored_at"] >= "2025-03-01"]).run("2025-05-11")
    firing = {alert.rule for alert in project.snapshot().firing}
    assert firing >= {"recall_low", "drift"} and "labels_missing" not in firing


def test_alerts_that_a_look_back_had_set_aside_fire_again(project):
    restore_sample(project, "0003")
    with as_it_is(project) as connection:
        firing = set(connection.scalars(sa.text("SELECT id FROM rw_alerts WHERE state = 'firing'")))
        connection.exec_driver_sql("UPDATE rw_models SET as_of = '2025-02-01 00:00:00.000000'")
        connection.exec_driver_sql(
            "UPDATE rw_alerts SET state = 'resolved', resolved_window = '2025-01-01' "
            "WHERE state = 'firing'"
        )
    assert firing and {alert.id for alert in project.snapshot().firing} == firing


def test_recall_without_care_moves_to_the_trailing_pool(project):
    restore_sample(project, "0003")
    figure = {"value": 0.41, "ci_low": 0.3, "ci_high": 0.5, "method": "care_adjusted"}
    with as_it_is(project) as connection:
        status = json.loads(connection.exec_driver_sql("SELECT outlook FROM rw_models").scalar())
        status["recall_without_care"] = [[OVERALL, figure | {"reason": None}]]
        update = sa.text("UPDATE rw_models SET outlook = :outlook")
        connection.execute(update, {"outlook": json.dumps(status)})
    assert project.snapshot().trailing.slices[OVERALL].metrics["recall_without_care"] == Estimate(
        **figure
    )
    with project.store.reading() as connection:
        (pool,) = (
            p for p in load_history(connection, "readmission", ()).pools if p.kind == "trailing"
        )
    _, *groups = (result.metrics for result in pool.slices.values())
    assert groups and all(one["recall_without_care"] == one["recall"] for one in groups)


def test_the_views_keep_their_columns_and_grants_on_postgresql(tmp_path, database):
    project = Project(tmp_path, store_url=database("postgresql"))
    restore_sample(project, "0003")
    described = """SELECT table_name, column_name, data_type,
        has_table_privilege('public', table_name, 'SELECT') FROM information_schema.columns
        WHERE starts_with(table_name, 'riskwatch_') ORDER BY 1, ordinal_position"""
    with as_it_is(project) as connection:
        connection.exec_driver_sql("GRANT SELECT ON riskwatch_revisions TO PUBLIC")
        before = connection.exec_driver_sql(described).all()
    assert project.stored(described) == before and any(row[-1] for row in before)


def test_each_store_makes_a_secret_of_its_own(tmp_path):
    secrets = set()
    for name in ("one", "other"):
        with sa.create_engine(
            f"sqlite:///{tmp_path / name}", poolclass=sa.NullPool
        ).begin() as store:
            migrate(store)
            secrets.add(store.exec_driver_sql("SELECT secret FROM rw_secret").scalar_one())
    assert [len(secret) for secret in secrets] == [32, 32]


def test_the_migrations_make_the_tables_that_the_code_expects(project):
    with project.store.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_replicas_that_start_together_migrate_once(project):
    replicas = [Store(project.config.store.url) for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(Store.migrate, replicas))
    assert project.stored(f"SELECT * FROM {VERSION_TABLE}") == [(known_formats()[-1],)]


def test_a_migration_that_fails_halfway_leaves_the_old_format_whole(project):
    restore_sample(project)
    with as_it_is(project) as connection:
        connection.exec_driver_sql("CREATE TABLE riskwatch_runs (mine integer)")
    with pytest.raises(UnavailableError, match="already exists"):
        project.store.migrate()
    with as_it_is(project) as connection:
        assert connection.exec_driver_sql(f"SELECT * FROM {VERSION_TABLE}").all() == [("0001",)]
        assert sa.inspect(connection).get_view_names() == []


def test_a_store_from_a_newer_release_is_refused(project):
    with project.store.writing() as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(InputError, match=r"format 9999, from a newer riskwatch.*Upgrade it"):
        project.store.migrate()
