"""Cloud warehouses. They have no indexes, and no way to make a session read-only."""

from datetime import UTC, date, datetime, time
from importlib import import_module
from math import ceil

import sqlalchemy as sa

from monitor.sources.dialects.base import BLANKS, Dialect, Expression, milliseconds

_DAY_SECONDS = 86_400


class _Warehouse(Dialect):
    has_indexes = False

    def trimmed(self, column: Expression) -> Expression:
        return sa.func.trim(sa.cast(column, sa.String), BLANKS)


class Snowflake(_Warehouse):
    title = "Snowflake"
    extra = "snowflake"
    unpack = "SELECT CAST(value AS VARCHAR) AS k FROM TABLE(FLATTEN(input => PARSE_JSON(:rw_keys)))"
    list_bytes = 900_000  # a statement should stay under 1 MB

    def restrict(self, connection: sa.Connection, seconds: float) -> None:
        limit = min(ceil(seconds), 7 * _DAY_SECONDS)
        connection.exec_driver_sql(f"ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = {limit}")


class Databricks(_Warehouse):
    title = "Databricks"
    extra = "databricks"
    unpack = "SELECT explode(from_json(:rw_keys, 'array<string>')) AS k"
    list_bytes = 900_000  # a statement's parameters may take 1 MB

    @property
    def has_timeout(self) -> bool:
        """The setting is one of SQL warehouses, and not of clusters."""
        path = str(self.url.query.get("http_path"))
        return "/warehouses/" in path or "/endpoints/" in path

    def restrict(self, connection: sa.Connection, seconds: float) -> None:
        if self.has_timeout:
            limit = min(ceil(seconds), 2 * _DAY_SECONDS)
            connection.exec_driver_sql(f"SET STATEMENT_TIMEOUT = {limit}")

    def trimmed(self, column: Expression) -> Expression:
        # Its trim() takes the characters first.
        return sa.func.btrim(sa.cast(column, sa.String), BLANKS)


class BigQuery(_Warehouse):
    title = "BigQuery"
    extra = "bigquery"
    unpack = "SELECT k FROM UNNEST(JSON_VALUE_ARRAY(:rw_keys)) AS k"
    list_bytes = 4_000_000  # a request may take 10 MB, with its quotation marks escaped
    integer_type, wide_type = "INT64", "BIGNUMERIC"

    def restrict(self, connection: sa.Connection, seconds: float) -> None:
        job_config = import_module("google.cloud.bigquery").QueryJobConfig
        connection.execution_options(job_config=job_config(job_timeout_ms=milliseconds(seconds)))

    def midnight(self, day: date, example: date) -> Expression:
        """DATE, DATETIME and TIMESTAMP are each compared with their own kind."""
        if not isinstance(example, datetime):
            return sa.literal(day, sa.DATE)
        if example.tzinfo:
            return sa.literal(datetime.combine(day, time(), UTC), sa.TIMESTAMP)
        return super().midnight(day, example)
