"""`connect_args` reaches the driver, and nowhere else."""

import re
import tomllib
from pathlib import Path
from unittest import mock

import pytest
import sqlalchemy as sa

from monitor.errors import InputError
from monitor.results.fingerprint import config_fingerprint, label_fingerprint
from monitor.sources.opening import label_layout, open_table
from tests.support.project import Project
from tests.support.stays import make_stays, split
from tests.support.warehouses import Warehouse

STAYS = make_stays(weeks=1, per_week=60)
MANUAL = (Path(__file__).parents[2] / "docs/how-to/databases.md").read_text("utf-8")
SNOWFLAKE, DATABRICKS = (
    tomllib.loads(text)["models"]["predictions"]
    for text in re.findall(r"```toml\n(.*?)```", MANUAL, re.S)
)


@pytest.mark.parametrize(("kind", "recipe"), [("snowflake", SNOWFLAKE), ("databricks", DATABRICKS)])
def test_the_manuals_recipes_reach_the_driver(project, monkeypatch, kind, recipe):
    for name in ("KEY_PASSPHRASE", "CLIENT_ID", "CLIENT_SECRET"):
        monkeypatch.setenv(name, name.lower())
    (project.folder / "key.p8").touch()
    server = Warehouse(kind, monkeypatch).write(labels=split(STAYS)[1])
    (model,) = project.configure(predictions=recipe).config.models
    with open_table(model.labels, label_layout(model)) as table:
        assert table.count() == STAYS["readmitted"].sum()
    wanted = {
        "snowflake": {
            "private_key_file": str(project.folder / "key.p8"),
            "private_key_file_pwd": "key_passphrase",
        },
        "databricks": {"auth_type": "azure-sp-m2m", "azure_client_secret": "client_secret"},
    }
    assert server.sessions[0].arguments.items() >= wanted[kind].items()


def test_a_real_server_is_reached_by_connect_args_alone(tmp_path, database):
    project = Project(tmp_path, database("postgresql")).load(STAYS)
    url = sa.make_url(project.source_url)
    elsewhere = url.set(database="postgres").render_as_string(hide_password=False)
    project.configure(predictions={"url": elsewhere, "connect_args": {"dbname": url.database}})
    assert project.run().rows_read == len(STAYS)
    assert "CREATE INDEX" in project.command("check").out
    assert url.database.encode() not in (tmp_path / "riskwatch.db").read_bytes()

    project.configure(predictions={"connect_args": {"data_base": "x"}})
    with pytest.raises(InputError, match=r'data_base.*Check the names in "connect_args"'):
        project.run()


def test_no_text_of_it_is_printed_or_stored(project, monkeypatch):
    settings = {"pem": "BEGIN\nhunter2\nEND", "headers": {"auth": ["swordfish"]}, "retries": 3}
    project.configure(predictions={"url": "snowflake://me@account", "connect_args": settings})
    real = sa.create_engine
    failing = mock.Mock(side_effect=RuntimeError("refused hunter2 and swordfish"))
    monkeypatch.setattr(
        "monitor.sources.engines.create_engine",
        lambda url, **options: (real if url.drivername == "sqlite" else failing)(url, **options),
    )
    said = [project.command(command) for command in ("run", "check")]
    assert failing.call_args.kwargs["connect_args"] == settings
    assert all("refused *** and ***" in one.out + one.err for one in said)
    stored = b"".join(file.read_bytes() for file in project.folder.glob("riskwatch.db*"))
    for text in (repr(said), repr(project.config), stored.decode(errors="ignore")):
        assert "hunter2" not in text and "swordfish" not in text


def test_it_changes_no_fingerprint(project):
    (plain,) = project.config.models
    (model,) = project.configure(predictions={"connect_args": {"timeout": 5}}).config.models
    for fingerprint in (config_fingerprint, label_fingerprint):
        assert fingerprint(model) == fingerprint(plain)


def test_labels_in_another_database_are_not_given_the_predictions_credentials(project):
    project.configure(predictions={"connect_args": {"token": "t"}}, labels={"url": "sqlite:///x"})
    assert project.config.models[0].labels.connect_args == {}
