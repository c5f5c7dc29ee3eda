"""What must be installed is named, and so is a server that cannot be reached."""

import sys
import tomllib
from datetime import timedelta
from pathlib import Path
from unittest import mock

import pytest
import sqlalchemy as sa
from pydantic import SecretStr
from sqlalchemy.dialects import registry

from monitor.config.database import parse_url
from monitor.errors import InputError, UnavailableError
from monitor.sources.connection import read_only
from monitor.sources.dialects import DIALECTS
from tests.support.servers import free_port


def refusal(url, kind=InputError):
    with pytest.raises(kind) as raised, read_only(parse_url(SecretStr(url)), timedelta(seconds=5)):
        pass
    assert "hunter2" not in str(raised.value)
    return str(raised.value)


@pytest.fixture
def nowhere():
    return f"reader:hunter2@127.0.0.1:{free_port()}/clarity"


@pytest.mark.parametrize(
    ("scheme", "module", "named"),
    [
        ("postgresql", "psycopg", '"postgres" extra'),
        ("mysql", "pymysql", '"mysql" extra'),
        ("mssql", "pyodbc", '"mssql" extra'),
        ("mssql+pymssql", "pymssql", '"mssql" extra'),
        ("oracle", "oracledb", '"oracle" extra'),
        ("postgresql+pg8000", "pg8000", 'the "pg8000" driver'),
    ],
)
def test_a_missing_driver_is_named(scheme, module, named, nowhere, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    assert named in refusal(f"{scheme}://{nowhere}")


@pytest.mark.parametrize(
    ("scheme", "named"),
    [
        ("snowflake", '"snowflake" extra'),
        ("databricks", '"databricks" extra'),
        ("bigquery", '"bigquery" extra'),
        ("duckdb", '"duckdb" extra'),
        ("sqlserver", "mssql, oracle"),
        ("oracle+jdbc", '"jdbc" is no driver for Oracle'),
    ],
)
def test_a_missing_dialect_is_named(scheme, named, monkeypatch):
    monkeypatch.setattr(registry, "load", mock.Mock(side_effect=sa.exc.NoSuchModuleError))
    assert named in refusal(f"{scheme}://")


def test_a_missing_system_library_is_not_taken_for_a_missing_package(
    nowhere, tmp_path, monkeypatch
):
    (tmp_path / "pyodbc.py").write_text("raise ImportError('libodbc.so.2: cannot open it')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pyodbc", raising=False)
    message = refusal(f"mssql://{nowhere}")
    assert "libodbc.so.2" in message and "unixODBC" in message and "extra" not in message


def test_a_missing_odbc_driver_is_not_taken_for_a_server_that_is_down(nowhere, monkeypatch):
    pyodbc = mock.Mock(paramstyle="qmark", version="5.2.0", Error=OSError)
    pyodbc.connect.side_effect = OSError("01000", "[unixODBC][Driver Manager]Can't open lib 'X'")
    monkeypatch.setitem(sys.modules, "pyodbc", pyodbc)
    assert "msodbcsql18" in refusal(f"mssql://{nowhere}?driver=X")


@pytest.mark.parametrize(
    ("scheme", "says"), [("oracle", "DPY-6005"), ("mssql+pymssql", "Unable to connect")]
)
def test_a_server_that_is_down_is_named_in_the_real_drivers_words(scheme, says, nowhere):
    message = refusal(f"{scheme}://{nowhere}", UnavailableError)
    assert message.startswith("Cannot connect to") and says in message and "\n" not in message


def test_a_failed_sign_in_is_no_fault_of_riskwatch_and_shows_no_secret(monkeypatch):
    failing = mock.Mock(side_effect=RuntimeError("the token hunter2 has expired"))
    monkeypatch.setattr("monitor.sources.engines.create_engine", failing)
    assert "*** has expired" in refusal("snowflake://me@account?token=hunter2", UnavailableError)


def test_every_extra_that_an_error_can_name_exists():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    named = {dialect.extra for kind, dialect in DIALECTS.items() if kind != "sqlite"}
    assert named <= project["project"]["optional-dependencies"].keys()
