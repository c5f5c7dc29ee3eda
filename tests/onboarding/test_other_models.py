"""`init` and `check`, for models of missed visits, long horizons and audited flags."""

import json
import tomllib
from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.support.clinic import as_clinic, make_visits
from tests.support.mortality import as_registry, in_quarterly_batches, make_patients
from tests.support.project import riskwatch
from tests.support.stays import up_to_now

VISITS = make_visits(8, per_day=60, shut=["2025-01-20"])
PATIENTS = make_patients(30, per_week=200)


def init(folder, predictions, labels):
    predictions.to_csv(folder / "scores.csv", index=False)
    labels.to_csv(folder / "labels.csv", index=False)
    config = folder / "new.toml"
    made = riskwatch(
        "init", folder / "scores.csv", "--labels", folder / "labels.csv", "--config", config
    )
    assert made.code == 0, made.err
    assert riskwatch("run", "--config", config).code == 0
    return tomllib.loads(config.read_text())["models"][0]


def check(project):
    records = json.loads(project.command("check", "--format", "json").out)
    return {r["topic"]: f"{r['level']}: {r['message']}" for r in records}


def test_init_finds_a_status_column_and_what_each_value_means(tmp_path):
    others = {0: "Scheduled", 1: "Canceled by patient", 2: "Rescheduled", 3: "Arrived"}
    status = (VISITS["stay"] % 20).map(others).fillna(VISITS["status"])
    labels = VISITS[["stay", "recorded_at"]].assign(appt_status=status)
    found = init(tmp_path, VISITS[["stay", "scored_at", "score"]], labels)["labels"]
    assert (found["value"], found["positive"]) == ("appt_status", "no show")
    assert (found["negative"], found["pending"]) == (["completed", "arrived"], ["scheduled"])
    assert set(found["ignore"]) == {"canceled by patient", "rescheduled"}


def test_init_does_not_take_the_last_contact_for_the_time_of_the_score(tmp_path):
    scores = pd.DataFrame({"stay": PATIENTS["stay"], "last_seen": pd.Timestamp("2026-11-02")})
    scores = scores.assign(index_date=PATIENTS["scored_at"], score=PATIENTS["score"])
    model = init(tmp_path, scores, PATIENTS[["stay", "died_at"]].dropna())
    assert model["predictions"]["followed_until"] == "last_seen"
    assert (model["predictions"]["time"], model["horizon"]) == ("index_date", "365d")


def test_init_takes_a_flag_where_there_is_no_score(tmp_path):
    flags = VISITS[["stay", "scored_at"]].assign(flagged=VISITS["score"] > 0.15)
    model = init(tmp_path, flags, VISITS[["stay", "status"]])
    assert model["predictions"]["flag"] == "flagged"
    assert not {"score", "threshold"} & {*model, *model["predictions"]}


def test_check_names_an_unexplained_status_and_an_undeclared_closure(project):
    visits = VISITS.assign(status=VISITS["status"].mask(VISITS["stay"] % 3 == 0, "Cancelled"))
    found = check(as_clinic(project, visits))
    assert '"cancelled"' in found["rows"] and '"ignore"' in found["rows"]
    assert found["closed"].startswith("warning: No prediction was made on 2025-01-20.")

    found = check(as_clinic(project, visits, {"ignore": ["Cancelled"]}, closed=[date(2025, 1, 20)]))
    assert not found.keys() & {"rows", "closed", "follow-up", "interim"}
    assert found["outcomes"].startswith("ok")


def test_check_asks_about_follow_up_and_measures_the_lag_in_the_first_year(project):
    patients = up_to_now(PATIENTS)
    patients = in_quarterly_batches(patients)
    found = check(as_registry(project, patients, reference=None))
    assert found["follow-up"].startswith("warning") and '"followed_until"' in found["follow-up"]
    assert "30 and 90 days" in found["interim"]
    assert found["label delay"].startswith("warning")


@pytest.mark.parametrize(("share", "level"), [(0.3, "ok"), (0.9, "warning")])
def test_check_counts_the_lost_and_does_not_miss_their_labels(project, share, level):
    is_lost = np.random.default_rng(0).random(len(PATIENTS)) < share
    patients = PATIENTS.assign(seen=PATIENTS["scored_at"].where(is_lost))
    patients.loc[is_lost, "died_at"] = pd.NaT
    found = check(as_registry(project, patients, {"followed_until": "seen"}, interim=[]))
    assert found["follow-up"].startswith(level) and found["outcomes"].startswith("ok")


def test_check_knows_an_audit_from_missing_labels(project):
    is_reviewed = (VISITS["score"] >= 0.15) | (VISITS["stay"] % 10 == 0)
    found = check(as_clinic(project, VISITS.assign(status=VISITS["status"].where(is_reviewed))))
    assert found["sampling"].startswith("ok: 100% of flagged and 10% of unflagged")
    assert found["outcomes"].startswith("ok")
