import pandas as pd
import pytest

import monitor


@pytest.fixture(scope="module")
def stays(real_data):
    stays = pd.read_csv(real_data / "predictions.csv.gz")
    events = pd.read_csv(real_data / "readmissions.csv.gz")
    return stays.assign(readmitted=stays["encounter_id"].isin(events["encounter_id"]))


def cohort(stays, **dates):
    return monitor.from_frame(
        stays, "score", "readmitted", 0.11, subject="patient_id", time="scored_at", **dates
    )


@pytest.mark.parametrize("dates", [{}, {"start": "2025-12-08"}])
def test_the_slope_of_about_1_6_is_found_and_mended(stays, dates):
    found = monitor.recalibrate(cohort(stays, **dates))
    slopes = found[found["metric"] == "calibration_slope"].set_index("update")
    assert slopes.loc["none", "value"] == pytest.approx(1.6, abs=0.05)
    assert list(slopes.index[slopes["recommended"]]) == ["logistic"]
    assert slopes.loc["logistic", "ci_low"] < 1 < slopes.loc["logistic", "ci_high"]


def test_the_cautious_threshold_holds_its_recall_through_the_second_half_year(stays):
    found = monitor.choose_threshold(cohort(stays), recall=0.8)
    recall = found[found["metric"] == "recall"].set_index("choice")["value"]
    assert recall["recall"] == pytest.approx(0.8, abs=0.015)
    assert recall["cautious"] >= 0.8
