import subprocess
import sys
import threading
from datetime import timedelta

import duckdb
import pandas as pd
import pytest
import sqlalchemy as sa

from monitor.config.sources import Source
from monitor.errors import InputError, UnavailableError
from monitor.sources.columns import Column, Layout
from monitor.sources.connection import read_only
from monitor.sources.opening import open_table
from tests.support.project import Project, riskwatch
from tests.support.stays import make_stays, split

STAYS = make_stays(weeks=1, per_week=150)
MINUTE = timedelta(minutes=1)


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "hospital.duckdb"
    with duckdb.connect(path) as connection:
        for name, rows in zip(("predictions", "labels"), split(STAYS), strict=True):
            connection.from_df(rows).create(name)
    return path


def opened(file, timeout=MINUTE):
    return read_only(sa.make_url(f"duckdb:///{file}"), timeout)


def test_a_run_and_a_check_give_what_sqlite_gives(file, tmp_path_factory):
    plain = Project(tmp_path_factory.mktemp("plain")).load(STAYS)
    # The path is taken from the config's folder.
    project = Project(file.parent).configure(predictions={"url": f"duckdb:///{file.name}"})
    before = file.read_bytes()
    for one in (plain, project):
        one.run()
    assert project.export() == plain.export()
    checked = project.command("check")
    assert checked.code == 0 and "need none in DuckDB" in checked.out
    assert "read-only" not in checked.out and "timeout" not in checked.out
    assert project.command("export", "metrics", "--out", file).code == 2
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("kind", "sql_type", "cells"),
    [
        ("key", "BIGINT", "9007199254740993, 7"),
        ("key", "UBIGINT", "18446744073709551615, 7"),
        ("key", "DECIMAL(30, 0)", "123456789012345678901234567890, 7"),
        ("key", "VARCHAR", "'007', ' 7', 'NA'"),
        ("group", "INTEGER", "1, 2"),
        ("group", "BOOLEAN", "true, false"),
        ("boolean", "BOOLEAN", "true, false"),
        ("number", "DOUBLE", "0.1, 'nan', 'inf'"),
        ("time", "TIMESTAMP", "'2025-01-06 14:30:00.5', '2025-01-06', 'infinity', '9999-12-31'"),
        ("time", "TIMESTAMP", "'2025-01-06 14:30', '1900-01-01', '1925-03-04', '0001-01-01'"),
        ("time", "DATE", "'2025-01-06', 'infinity'"),
    ],
)
@pytest.mark.parametrize("null", ["", ", NULL"])
def test_arrays_hold_what_rows_do(tmp_path, kind, sql_type, cells, null):
    with duckdb.connect(tmp_path / "d.duckdb") as connection:
        connection.execute(f"CREATE TABLE t (n INTEGER, x {sql_type})")
        for cell in f"{cells}{null}".split(", "):
            connection.execute(f"INSERT INTO t VALUES (1, {cell})")
    layout = Layout({"n": Column("n", "key"), "x": Column("x", kind)})
    with open_table(Source(url=f"duckdb:///{tmp_path}/d.duckdb", table="t"), layout) as table:
        (from_rows,) = table.chunks()
        pd.testing.assert_frame_equal(table.matching("n", from_rows["n"].to_numpy()), from_rows)


def test_init_finds_the_tables_in_a_file(file):
    config = file.parent / "riskwatch.toml"
    assert riskwatch("init", file, "--config", config).code == 0
    written = config.read_text()
    assert '"duckdb:///hospital.duckdb"' in written and 'table = "labels"' in written


def test_another_program_can_read_the_file_meanwhile(file):
    script = f"import duckdb; duckdb.connect({str(file)!r}, read_only=True).sql('FROM labels')"
    with opened(file):
        subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("in_memory", [False, True])
def test_nothing_can_be_written(file, in_memory):
    with (
        pytest.raises(InputError, match="read-only"),
        opened(":memory:" if in_memory else file) as db,
    ):
        db.exec_driver_sql("CREATE TABLE more AS SELECT 1")


def test_a_mistyped_path_is_not_created(tmp_path):
    with pytest.raises(InputError, match="There is no database at"), opened(tmp_path / "h.duckdb"):
        pass
    assert not list(tmp_path.iterdir())


def test_a_query_that_runs_on_is_stopped_and_no_clock_outlives_a_connection(file):
    with (
        pytest.raises(UnavailableError, match="past its timeout"),
        opened(file, timedelta(seconds=0.2)) as connection,
    ):
        connection.exec_driver_sql("SELECT sum(hash(n)) FROM range(100000000000000) AS t (n)")
    with opened(file) as connection:
        connection.exec_driver_sql("SELECT 1")
    clocks = [one for one in threading.enumerate() if isinstance(one, threading.Timer)]
    assert all(clock.finished.is_set() for clock in clocks)


def test_a_value_that_cannot_be_cast_is_not_quoted(file):
    with pytest.raises(InputError, match="does not fit") as raised, opened(file) as connection:
        connection.exec_driver_sql("SELECT CAST(site AS INTEGER) FROM predictions")
    assert "North" not in str(raised.value) and "South" not in str(raised.value)
