"""A deployment in a temporary folder: a source database, a config and a store."""

import contextlib
import gc
import io
import json
import shutil
import sqlite3
import sys
from dataclasses import dataclass
from datetime import date
from unittest import mock

import numpy as np
import pandas as pd
import sqlalchemy as sa

from monitor import cli
from monitor.alerts.lifecycle.record import record_alerts
from monitor.config.load import load_config
from monitor.errors import RiskwatchError
from monitor.pipeline.run import RunOptions, run_models
from monitor.store.database import Store
from monitor.store.encoding import to_json
from monitor.store.snapshots import load_snapshot
from monitor.store.tables import models
from tests.support.figures import judged
from tests.support.stays import THRESHOLD, split

LATER = "2026-10-01"  # when every label of `make_stays` is in


@dataclass
class Result:
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def riskwatch(*arguments):
    """Run the command in this process."""
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    code = 0
    with (
        mock.patch.object(sys, "argv", ["riskwatch", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            cli.main()
        except SystemExit as exit:
            code = exit.code or 0
        finally:
            gc.unfreeze()  # `run` counts on its process ending
    out.flush()
    return Result(code, out.buffer.getvalue().decode(), err.getvalue())


def toml(value):
    if isinstance(value, dict):
        pairs = (f"{json.dumps(k)} = {toml(v)}" for k, v in value.items() if v is not None)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml, value)) + "]"
    if isinstance(value, date):
        return value.strftime("%Y-%m-%d")
    return json.dumps(value, ensure_ascii=False)


class Project:
    def __init__(self, folder, source_url=None, store_url=None, empty_store=None):
        """`empty_store` is a migrated SQLite file, which a first run copies to save the time."""
        self.folder, self._empty_store = folder, empty_store
        self.source_url = source_url or f"sqlite:///{folder / 'hospital.db'}"
        self.store_url = store_url or f"sqlite:///{folder / 'riskwatch.db'}"
        self.config_file = folder / "riskwatch.toml"
        self.engine = sa.create_engine(self.source_url, poolclass=sa.NullPool)
        self._stores = {}
        self.configure()

    def model(self, predictions=None, labels=None, **keys):
        """One model's settings. The given keys replace the usual ones, and None removes one."""
        return {
            "name": "readmission",
            "threshold": THRESHOLD,
            "horizon": "30d",
            "label_lag": "7d",
            "site": "site",
            **keys,
            "predictions": {
                "url": self.source_url,
                "table": "predictions",
                "id": "stay",
                "subject": "patient",
                "time": "scored_at",
                "score": "score",
                **(predictions or {}),
            },
            "labels": {
                "table": "labels",
                "id": "stay",
                "time": "readmitted_at",
                "recorded": "recorded_at",
                **(labels or {}),
            },
        }

    def configure(self, top=None, **model):
        """`top` holds the config's other sections, and may replace `models`."""
        sections = {
            "store": {"url": self.store_url},
            "models": [self.model(**model)],
            **(top or {}),
        }
        lines = (f"{name} = {toml(value)}\n" for name, value in sections.items())
        self.config_file.write_text("".join(lines), encoding="utf-8")
        return self

    def load(self, stays):
        predictions, labels = split(stays)
        return self.write(predictions=predictions, labels=labels)

    def start_from(self, other):
        """Take copies of another project's SQLite source and store, to go on from its last run."""
        for name in ("hospital.db", "riskwatch.db"):
            shutil.copyfile(other.folder / name, self.folder / name)
        return self

    def write(self, **tables):
        for name, rows in tables.items():
            frame = pd.DataFrame(rows)
            if self.engine.name != "sqlite" or len(frame) < 2000:
                frame.to_sql(name, self.engine, if_exists="replace", index=False)
                continue
            # The same table and text as above, in a fifth of the time.
            self.sql(f'DROP TABLE IF EXISTS "{name}"')
            self.sql(pd.io.sql.get_schema(frame, name, con=self.engine))
            for column, times in frame.select_dtypes("datetime").items():
                text = np.char.replace(np.datetime_as_string(times.to_numpy(), "us"), "T", " ")
                frame[column] = np.where(times.isna(), None, text)
            with contextlib.closing(sqlite3.connect(self.engine.url.database)) as connection:
                frame.to_sql(name, connection, if_exists="append", index=False)
        return self

    def sql(self, statement):
        with self.engine.begin() as connection:
            connection.exec_driver_sql(statement)

    @property
    def config(self):
        return load_config(self.config_file)

    @property
    def store(self):
        """One for each URL, as in the service, so that its statements are compiled only once."""
        url = self.config.store.url
        if url not in self._stores:
            self._stores[url] = Store(url)
        return self._stores[url]

    def run(self, as_of=LATER, **options):
        """The first model's run. Raises its error."""
        config, moment = self.config, pd.Timestamp(as_of).to_pydatetime()
        file = self.folder / "riskwatch.db"
        is_the_store = config.store.url.get_secret_value() == f"sqlite:///{file}"
        if self._empty_store and is_the_store and not file.exists():
            shutil.copyfile(self._empty_store, file)
        outcomes = run_models(config, config.models, self.store, RunOptions(moment, **options))
        outcome = next(iter(outcomes.values()))
        if isinstance(outcome, RiskwatchError):
            raise outcome
        return outcome

    def snapshot(self, model="readmission", **options):
        with self.store.reading() as connection:
            return load_snapshot(connection, model, **options)

    def pretend(self, alerts, as_of, name="readmission"):
        """Store these alerts, and the verdicts that follow, as if the last run had found them."""
        (model,) = self.config.select(name)
        with self.store.writing() as connection:
            record_alerts(connection, name, alerts, as_of, as_of.date())
            status = judged(model, load_snapshot(connection, name, small_slices=True)).status
            stored = models.update().filter_by(name=name)
            connection.execute(stored.values(status=to_json(type(status), status)))

    def stored(self, query):
        with self.store.reading() as connection:
            return connection.exec_driver_sql(query).all()

    def command(self, *arguments):
        return riskwatch(*arguments, "--config", self.config_file)

    def export(self, what="metrics", *arguments):
        return self.command("export", what, *arguments).json()
