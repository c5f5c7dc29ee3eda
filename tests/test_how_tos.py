"""The configs of two how-tos, taken from the manual and run on synthetic data."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import monitor
from tests.support.clinic import make_visits
from tests.support.mortality import make_patients
from tests.support.project import riskwatch
from tests.support.stays import week


@pytest.fixture
def follow(tmp_path, monkeypatch):
    def write(page, **tables):
        text = (Path(__file__).parents[1] / "docs/how-to" / f"{page}.md").read_text()
        (tmp_path / "riskwatch.toml").write_text(re.search(r"```toml\n(.*?)```", text, re.S)[1])
        for name, table in tables.items():
            table.to_csv(tmp_path / f"{name}.csv", index=False)

    monkeypatch.chdir(tmp_path)
    return write


def overall(metric, period):
    found = monitor.read_results(period=period).query("group == 'all'").set_index("metric")
    return found.loc[metric, "value"]


def test_a_one_year_model_has_figures_in_months_and_allows_for_the_lost(follow):
    patients = make_patients(68, per_week=500).rename(columns={"stay": "patient"})
    days = np.random.default_rng(1).exponential(900, len(patients)).clip(max=4000)
    leaves = patients["scored_at"] + pd.to_timedelta(days.round(), "D")
    is_lost = (days < 365) & ~(patients["died_at"] <= leaves)
    in_reference = patients[patients["scored_at"] < week(13)]
    follow(
        "long-horizon",
        scores=patients[["patient", "scored_at", "score"]].assign(last_seen=leaves.where(is_lost)),
        deaths=patients.loc[~is_lost, ["patient", "died_at", "recorded_at"]].dropna(),
    )
    early = monitor.run(as_of=str(week(10))).iloc[0]
    assert early.verdict == "not enough data yet" and "within 30 days" in early.summary
    assert len(riskwatch("export", "interim").json()) == 3

    monitor.run(as_of=str(week(68)))
    assert monitor.read_results(what="alerts").empty
    truth = in_reference["died_at"].notna().sum() / in_reference["score"].sum()
    assert overall("observed_expected", "reference") == pytest.approx(truth, abs=0.04)


def test_a_clinic_with_holidays_and_visits_to_come_is_healthy(follow):
    shut = ["2025-01-20", "2025-02-17", "2025-05-23", "2025-05-26"]
    visits, now = make_visits(22, per_day=200, shut=shut), pd.Timestamp("2025-06-03 06:00")
    visits = visits.rename(columns={"stay": "visit"}).assign(starts_at=visits["scored_at"])
    visits["scored_at"] -= pd.Timedelta(hours=32)
    booked = visits["starts_at"] - pd.Timedelta(days=14)
    is_to_come, is_off = visits["recorded_at"] > now, visits["visit"] % 6 == 0
    visits["status"] = visits["status"].mask(is_to_come, "Scheduled").mask(is_off, "Cancelled")
    visits["updated_at"] = visits["recorded_at"].mask(is_to_come | is_off, booked)
    follow(
        "missed-visits",
        scores=visits.loc[visits["scored_at"] <= now, ["visit", "scored_at", "score"]],
        appointments=visits[["visit", "starts_at", "updated_at", "status"]],
    )
    assert monitor.run(as_of=str(now)).iloc[0].verdict == "healthy"
    assert monitor.read_results(what="alerts").empty
    assert overall("label_coverage", "trailing") == 1
