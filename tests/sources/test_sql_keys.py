"""Finding rows by their keys, on the databases that are run for real."""

from decimal import Decimal

import numpy as np
import pytest
import sqlalchemy as sa

from monitor.config.sources import Source
from monitor.sources.columns import Column, Layout
from monitor.sources.dialects.servers import MySQL
from monitor.sources.opening import open_table
from tests.support.project import Project
from tests.support.stays import make_stays, split

KINDS = ["sqlite", "duckdb", "postgresql", "mariadb"]
AROUND_THE_LIMIT = [7, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 1]


def matching(url, sql_type, stored, wanted):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql(f"CREATE TABLE stays (id {sql_type})")
        connection.execute(sa.text("INSERT INTO stays VALUES (:id)"), [{"id": v} for v in stored])
    layout = Layout({"id": Column("id", "key")})
    with open_table(Source(url=url, table="stays"), layout) as table:
        found = table.matching("id", np.array(list(map(str, wanted)), object))
        return sorted(found["id"]), table.has_repeats("id")


@pytest.mark.parametrize(
    ("kind", "sql_type"),
    [
        ("postgresql", "NUMERIC(20)"),
        ("mariadb", "BIGINT UNSIGNED"),
        ("mariadb", "DECIMAL(20)"),
        ("duckdb", "UBIGINT"),
        ("duckdb", "HUGEINT"),
        ("sqlite", "TEXT"),
    ],
)
def test_ids_past_63_bits_are_found_and_their_neighbours_are_not(kind, sql_type, database):
    wanted = [7, 2**63, 2**64 - 1]
    found = matching(database(kind), sql_type, map(str, AROUND_THE_LIMIT), [*wanted, 2**64, -1])
    assert found == (sorted(map(str, wanted)), False)


@pytest.mark.parametrize("kind", KINDS)
def test_keys_that_a_column_of_integers_cannot_hold_find_nothing(kind, database):
    wanted = [7, "007", "x'; --", 10**30, -(2**63)]
    assert matching(database(kind), "BIGINT", [0, 7, 8], wanted)[0] == ["7"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("wanted", [[3, 4, 6], [3, 400]], ids=["close", "far apart"])
def test_only_the_wanted_numbers_are_found(kind, wanted, database):
    found, _ = matching(database(kind), "BIGINT", [2, 3, 4, 5, 6, 7, 400], wanted)
    assert found == list(map(str, wanted))


@pytest.mark.parametrize("kind", KINDS)
def test_padding_is_no_part_of_a_key_but_case_is(kind, database):
    stored = ["a1\r\n", " a1", "\tb2\xa0", "B2", "c 3"]
    found = matching(database(kind), "VARCHAR(9)", stored, ["a1", "b2", "c 3"])
    assert found == (["a1", "a1", "b2", "c 3"], True)


def test_fractions_and_numbers_of_any_length_are_found(database):
    stored = [Decimal("7.5"), Decimal(10**45 + 1), Decimal(8)]
    found, _ = matching(database("postgresql"), "NUMERIC", stored, stored[:2])
    assert found == sorted(map(str, stored[:2]))


def test_sqlite_may_keep_text_among_numbers(database):
    assert matching(database("sqlite"), "", [7, 8, 9, "x1"], [7, "x1"])[0] == ["7", "x1"]


@pytest.mark.parametrize(("kind", "sql_type"), [("postgresql", "BYTEA"), ("duckdb", "BLOB")])
def test_binary_ids_are_found(kind, sql_type, database):
    assert matching(database(kind), sql_type, [b"\xff\x00", b"\xff\x01"], ["ff01"])[0] == ["ff01"]


def test_a_row_that_two_queries_find_counts_once(database, monkeypatch):
    monkeypatch.setattr(MySQL, "parameters", 1)
    assert matching(database("mariadb"), "CHAR(2)", ["a1", "A1"], ["a1", "A1"])[0] == ["A1", "a1"]


def test_every_event_is_counted_when_half_of_the_ids_are_past_63_bits(database, tmp_path):
    stays = make_stays(weeks=2, per_week=100)
    stays["stay"] = [Decimal(2**63 - 100 + n) for n in range(len(stays))]
    project = Project(tmp_path, database("postgresql"))
    for name, rows in zip(("predictions", "labels"), split(stays), strict=True):
        rows.to_sql(name, project.engine, index=False, dtype={"stay": sa.Numeric(20, 0)})
    project.run()
    counts = [
        record["value"]
        for record in project.export()
        if (record["dimension"], record["basis"]) == ("overall", "observed")
        and record["metric"] in ("true_positives", "false_negatives")
    ]
    assert sum(counts) == stays["readmitted"].sum()
    assert not project.snapshot().findings
