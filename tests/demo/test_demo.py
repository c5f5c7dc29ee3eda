import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest

from monitor.config.load import load_config
from monitor.demo import hospital
from monitor.demo.folder import write_demo
from monitor.errors import InputError
from monitor.results.alerts import incidents
from monitor.results.slices import OVERALL, Slice
from monitor.store.database import Store
from monitor.store.snapshots import load_snapshot
from monitor.text.briefing import briefing
from tests.conftest import DEMO_NOW, MACHINE_ENVIRONMENT
from tests.support.project import riskwatch
from tests.support.servers import free_port, program

ROOT = Path(__file__).parents[2]


def test_the_three_faults_are_found_and_placed(demo_config):
    config = load_config(demo_config)
    with Store(config.store.url).reading() as connection:
        snapshot = load_snapshot(connection, "readmission")
    feed, pocket, drift = incidents(snapshot.firing)
    (change,), page = config.models[0].changes, feed.lead
    assert (page.rule, page.slice) == ("recall_low", Slice("site", "Riverside"))
    assert (drift.lead.rule, drift.lead.slice) == ("risk_underestimated", OVERALL)
    assert all(abs(a.opened_window - change.date) <= timedelta(weeks=1) for a in feed.alerts)
    assert pocket.lead.slice == Slice("(pocket)", "length_of_stay<=3 & medications>13")
    assert not any(
        "Mend" in step for step in briefing(config.models[0], snapshot, pocket.lead).team
    )
    assert page.figures.changes == ((change.date, change.note),)
    assert (feed.evidence[0].topic, drift.evidence) == ("prior_admissions", [])


def test_the_demo_never_overwrites_someone_elses_files(tmp_path):
    (tmp_path / "riskwatch.toml").write_text("mine")
    assert riskwatch("demo", "--dir", tmp_path).code == 2
    assert (tmp_path / "riskwatch.toml").read_text() == "mine"


@pytest.fixture
def small_hospital(monkeypatch):
    monkeypatch.setattr(hospital, "STAYS_A_WEEK", 20)
    monkeypatch.setattr(hospital, "WEEKS", 8)
    monkeypatch.setattr(hospital, "_TRAINING_STAYS", 500)


def stays_in(folder):
    with closing(sqlite3.connect(folder / "hospital.db")) as database:
        return pd.read_sql("SELECT * FROM predictions", database)


@pytest.mark.usefixtures("small_hospital")
def test_a_demo_whose_store_outlives_it_goes_on_with_the_same_hospital(tmp_path):
    store, later = "sqlite:///elsewhere.db", DEMO_NOW + timedelta(weeks=3)
    config = write_demo(tmp_path, DEMO_NOW, 1, store)
    before, edited = stays_in(tmp_path), config.read_text() + "# mine\n"
    config.write_text(edited)
    write_demo(tmp_path, later, 1, store)
    after = stays_in(tmp_path)
    pd.testing.assert_frame_equal(after[: len(before)], before)
    assert pd.Timestamp(after["discharged_at"].max(), tz="UTC") > later
    assert config.read_text() == edited

    write_demo(tmp_path, later)
    assert stays_in(tmp_path)["discharged_at"].min() > before["discharged_at"].min()
    assert "elsewhere" not in config.read_text()

    (tmp_path / "hospital.db").write_text("damaged")
    with pytest.raises(InputError, match="no longer holds"):
        write_demo(tmp_path, later, 1, store)


@pytest.mark.usefixtures("small_hospital")
@pytest.mark.parametrize(
    ("login", "options"), [("ada:s3cret@", ""), ("", "?password=s3cret"), ("ada:${MINE}@", "")]
)
def test_the_store_s_password_is_used_and_not_written(tmp_path, monkeypatch, login, options):
    monkeypatch.setattr(os, "environ", {**os.environ, "MINE": "s3cret"})
    url = f"postgresql://{login}127.0.0.1:{free_port()}/demo{options}"
    done = riskwatch("demo", "--dir", tmp_path, "--store", url)
    assert "Cannot use the store" in done.err
    assert "s3cret" not in (tmp_path / "riskwatch.toml").read_text() + done.err
    used = load_config(tmp_path / "riskwatch.toml").store.url.get_secret_value()
    assert used == url.replace("${MINE}", "s3cret")


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    uv = program(str(ROOT / ".tools/bin/uv"), "uv")
    build = [uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT]
    subprocess.run(build, env=MACHINE_ENVIRONMENT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    script = f"import monitor.cli as c; assert c.__file__.startswith({str(tmp_path)!r}); c.main()"
    done = subprocess.run(
        [sys.executable, "-W", "default", "-c", script, "demo"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "Warning: " not in done.stderr
    assert done.returncode == 0, done.stderr
    assert "Synthetic stays" in done.stdout and "Recall has been low at Riverside" in done.stdout
    assert "Riverside" in (tmp_path / "riskwatch-demo/report.html").read_text(encoding="utf-8")
