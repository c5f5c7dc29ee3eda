"""SQL Server, Oracle, Snowflake, Databricks and BigQuery, through stand-ins for their servers."""

from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import oracledb
import pandas as pd
import pytest

from monitor.config.sources import ParseOptions, Source
from monitor.errors import InputError, UnavailableError
from monitor.onboarding.check_tables import check_tables
from monitor.onboarding.samples import sample_source
from monitor.sources.columns import Column, Layout
from monitor.sources.dialects import DIALECTS
from monitor.sources.opening import open_table
from tests.support.project import Project
from tests.support.stays import make_stays, split
from tests.support.warehouses import URLS, Warehouse

KINDS = [kind for kind in URLS if kind != "pymssql"]
STAYS = make_stays(weeks=1, per_week=150)
TABLES = dict(zip(("predictions", "labels"), split(STAYS), strict=True))
NOON = pd.Series(pd.date_range("2025-01-06 12:00", periods=20, unit="us"))


@pytest.fixture
def warehouse(monkeypatch):
    return lambda kind: Warehouse(kind, monkeypatch)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("plain")).load(STAYS)
    project.configure(site=None).run("2025-02-20")
    return project.export()


def opened(server, query=None, timeout=timedelta(minutes=1), **kinds):
    place = {"query": query} if query else {"table": "scores"}
    layout = Layout({name: Column(name, kind) for name, kind in kinds.items()})
    return open_table(Source(url=server.url, timeout=timeout, **place), layout)


def keys(values):
    return np.array([str(value) for value in values], object)


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_gives_what_sqlite_gives(kind, warehouse, project, expected):
    server = warehouse(kind).write(**TABLES)
    project.configure(
        site=None,
        predictions={
            "url": server.url,
            "table": "risk.predictions" if kind == "oracle" else "clarity.risk.predictions",
        },
        labels={"table": None, "query": "SELECT * FROM labels WHERE 'a:b' LIKE 'a%'; -- it's all"},
    )
    project.run("2025-02-20")
    assert project.export() == expected

    # The stand-ins have no catalogue, as an account may have none.
    found = [(one.level, one.topic) for one in check_tables(project.config.models[0])]
    no_read_only = [] if kind == "oracle" else [("warning", "account")]
    assert found == [*no_read_only, ("ok", "indexes"), ("ok", "indexes")]


@pytest.mark.parametrize("kind", URLS)
def test_every_way_of_storing_a_time_is_filtered_in_the_database(kind, warehouse):
    spellings = {
        "plain": NOON,
        "zoned": NOON.dt.tz_localize("UTC"),
        "dated": NOON.dt.date,
        "spelled": NOON.dt.strftime("%Y-%m-%dT%H:%M:%S"),
        "seconds": NOON.dt.as_unit("s").astype("int64"),
    }
    server = warehouse(kind).write(scores=pd.DataFrame(spellings))
    start, end = np.array(["2025-01-10", "2025-01-12"], "datetime64[us]")
    with opened(server, **dict.fromkeys(spellings, "time")) as table:
        for role in spellings:
            wanted = NOON.dt.floor("D") if role == "dated" else NOON
            near, rest = table.split(role, start, end)
            assert near.between(role, start, end)[role].tolist() == wanted[4:6].tolist()
            assert near.count() <= 4 and near.count() + rest.count() == len(NOON)
            days = table.days(role, skip=(date(2025, 1, 8), date(2025, 1, 25)))
            assert days.rows == {date(2025, 1, day): 1 for day in (6, 7, 25)}
            assert table.since(role, date(2025, 1, 24)).count() == 3  # with a day's margin


@pytest.mark.parametrize("kind", URLS)
def test_over_a_thousand_keys_of_any_type_take_one_query(kind, warehouse):
    numbers = np.arange(2400)
    stored = {
        "small": numbers,
        "wide": [Decimal(2**63 - 1200 + n) for n in range(2400)],
        "padded": [f" O'{n}é\t\r" for n in numbers],
    }
    server = warehouse(kind).write(scores=pd.DataFrame({**stored, "word": numbers % 2}))
    with opened(server, word="word", **dict.fromkeys(stored, "key")) as table:
        for role, values in stored.items():
            wanted = [str(value).strip() for value in values[::2]]
            assert not table.has_repeats(role)
            server.statements.clear()
            assert sorted(table.matching(role, keys([*wanted, "none"]))[role]) == sorted(wanted)
            assert len(server.statements) == 1 and " IN (" in server.statements[0]
        assert table.word_counts("word") == {"0": 1200, "1": 1200}


@pytest.mark.parametrize("kind", ["snowflake", "databricks"])
def test_more_keys_than_a_statement_may_hold_are_sent_in_a_few_parts(kind, warehouse):
    ids = [f"{n:064x}" for n in range(30_000)]
    server = warehouse(kind).write(scores=pd.DataFrame({"id": ids[::100]}))
    with opened(server, id="key") as table:
        assert sorted(table.matching("id", keys(ids))["id"]) == ids[::100]
    assert sum(" IN (" in statement for statement in server.statements) in (3, 4)


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT * FROM scores ORDER BY n DESC -- newest first", 20),
        ("SELECT TOP 5 * FROM scores ORDER BY n DESC;", 5),
        ("SELECT n FROM scores ORDER BY n OFFSET 17 ROWS", 3),
        ("SELECT row_number() OVER (ORDER BY n) AS n FROM scores OPTION (RECOMPILE)", 20),
        (
            "/* it's */ ;WITH a AS (SELECT n FROM scores WHERE n < 4) SELECT * FROM a ORDER BY n",
            4,
        ),
    ],
)
def test_sql_server_takes_queries_that_cannot_stand_in_a_subquery(query, rows, warehouse):
    server = warehouse("mssql").write(scores=pd.DataFrame({"n": range(20)}))
    with opened(server, query, n="key") as table:
        assert table.count() == len(table.matching("n", keys(range(21)))) == rows


def test_each_database_is_given_the_limits_that_it_offers(warehouse):
    def session(kind):
        server = warehouse(kind).write(scores=pd.DataFrame({"n": [1]}))
        with opened(server, timeout=timedelta(seconds=90), n="key") as table:
            table.matching("n", keys([1, 9]))
        assert not server.sessions[0].commit.called
        return server.sessions[0], server.statements[0]

    assert session("mssql")[0].timeout == 90
    assert session("pymssql")[0].arguments["timeout"] == 90
    oracle, first = session("oracle")
    assert (oracle.call_timeout, first) == (90_000, "SET TRANSACTION READ ONLY")
    assert oracle.inputs["rw_keys"] is oracledb.DB_TYPE_CLOB
    assert session("snowflake")[1] == "ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = 90"
    assert session("databricks")[1] == "SET STATEMENT_TIMEOUT = 90"
    assert int(session("bigquery")[0].options["job_config"].job_timeout_ms) == 90_000


def test_check_says_that_a_databricks_cluster_has_no_timeout(project):
    url = "databricks://token:pw@127.0.0.1?http_path=sql/protocolv1/o/1/cluster"
    found = check_tables(project.configure(predictions={"url": url}).config.models[0])
    assert [one.topic for one in found if one.level == "warning"] == ["account", "timeout"]


@pytest.mark.parametrize("kind", KINDS)
def test_init_samples_a_table(kind, warehouse):
    server = warehouse(kind).write(**TABLES)
    (table,) = sample_source(server.url, "risk.labels", ParseOptions())
    stay, *times = table.columns
    assert (stay.name.lower(), list(stay.cells)) == ("stay", list(TABLES["labels"]["stay"]))
    assert all(column.times is not None for column in times)


def test_a_database_that_riskwatch_does_not_know_is_read_in_one_pass(warehouse, monkeypatch):
    server = warehouse("snowflake").write(scores=pd.DataFrame({"n": range(6000)}))
    monkeypatch.delitem(DIALECTS, "snowflake")
    with opened(server, n="key") as table:
        assert len(table.matching("n", keys(range(3000, 9000)))) == 3000
    assert len(server.statements) == 3  # its columns, an example and the rows


@pytest.mark.parametrize(
    ("kind", "words", "error", "says"),
    [
        ("mssql", "[HYT00] Query timeout expired (0)", UnavailableError, "past its timeout"),
        ("oracle", "DPY-4024: call timeout of 60000 ms exceeded", UnavailableError, "past its"),
        ("oracle", "ORA-00942: table or view does not exist", InputError, "ORA-00942"),
        (
            "snowflake",
            "SQL compilation error:\nObject 'S' does not exist",
            InputError,
            "Object 'S'",
        ),
        ("snowflake", "Timestamp 'Ann Lee' is not recognized", UnavailableError, "does not fit"),
        ("bigquery", "400 Unrecognized name: scor at [1:8]", InputError, "scor"),
        ("bigquery", 'Mismatch between format and "Ann Lee"', UnavailableError, "Mismatch"),
        (
            "databricks",
            "[CAST_INVALID_INPUT] The value 'Ann Lee'",
            UnavailableError,
            "does not fit",
        ),
    ],
)
def test_errors_are_told_apart_and_quote_no_row(kind, words, error, says, warehouse):
    server = warehouse(kind)
    server.refusal = words
    with pytest.raises(error, match=says) as raised, opened(server, n="key"):
        pass
    assert "Ann" not in str(raised.value)
