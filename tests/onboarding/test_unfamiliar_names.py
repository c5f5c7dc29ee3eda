"""What `init` learns from the values, where it does not know the names. The rows are synthetic."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from tests.support.project import riskwatch

ROW, RANDOM = np.arange(400), np.random.default_rng(0)
MADE = pd.Series(pd.date_range("2025-01-06", periods=len(ROW), freq="h"))
RISK, DAY = RANDOM.beta(1, 5, len(ROW)).round(4), pd.Timedelta(days=1)
CODES = [f"X{row:05}" for row in ROW]
SCORES = pd.DataFrame({"order_id": CODES, "run": MADE, "risk": RISK})
EVENTS = pd.DataFrame({"order_id": CODES, "fell": MADE + 2 * DAY})[::5]


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(predictions=SCORES, labels=EVENTS, arguments=("a.csv", "--labels", "b.csv")):
        predictions.to_csv("a.csv", index=False)
        labels.to_csv("b.csv", index=False)
        result = riskwatch("init", *arguments, "--config", "new.toml")
        assert result.code == 0, result.err
        text = (tmp_path / "new.toml").read_text()
        run.said = result.err
        run.to_fill_in = {line.split()[0] for line in text.split("\n") if "# FILL IN" in line}
        return tomllib.loads(text)["models"][0]

    return run


@pytest.mark.parametrize("ids", [CODES, ROW + 70_000])
@pytest.mark.parametrize("theirs", ["specimen", "lab_ref"])
def test_the_id_is_the_column_that_both_tables_hold(init, ids, theirs):
    scores = SCORES.assign(order_id=ROW, specimen=ids)
    model = init(scores, pd.DataFrame({theirs: ids, "fell": MADE + DAY})[::5])
    assert (model["predictions"]["id"], model["labels"]["id"]) == ("specimen", theirs)


def test_row_numbers_tie_nothing_and_the_named_labels_are_kept(init):
    labels = EVENTS.drop(columns="order_id").assign(line_id=range(len(EVENTS)))
    model = init(SCORES.assign(order_id=ROW), labels)
    assert model["labels"] == {"path": "b.csv", "id": "id", "time": "fell"}
    assert "id" in init.to_fill_in
    assert "No id was found in both a.csv and b.csv" in init.said
    assert "--labels" not in init.said


def test_an_audit_gives_its_flag_threshold_site_answer_and_time_of_review(init):
    scores = SCORES.assign(
        smoker_flag=ROW % 2,
        wound_site=np.where(ROW % 2, "arm", "leg"),
        lab_campus=np.where(ROW % 3, "North", "South"),
        urgent=np.where(RISK >= 0.2, "Y", "N"),
    )
    reviews = {"order_id": CODES, "confirmed": ROW % 4 == 0, "signed": MADE + 2.5 * DAY}
    model = init(scores, pd.DataFrame(reviews))
    assert (model["predictions"]["flag"], model["threshold"]) == ("urgent", 0.2)
    assert model["site"] == "lab_campus"
    assert model["features"] == {"categorical": ["smoker_flag", "wound_site"]}
    assert model["labels"] == {
        "path": "b.csv", "id": "order_id", "value": "confirmed", "recorded": "signed"
    }  # fmt: skip
    assert (model["horizon"], model["label_lag"]) == ("2d", "1d")


@pytest.mark.parametrize(("file", "time"), [("b.csv", "event_at"), ("readmissions.csv", "back")])
def test_a_detail_of_each_event_is_not_the_outcome(init, file, time):
    events = EVENTS.rename(columns={"fell": time}).assign(by_ambulance=EVENTS.index % 2)
    events.to_csv(file, index=False)
    labels = init(labels=events, arguments=("a.csv", "--labels", file))["labels"]
    assert labels == {"path": file, "id": "order_id", "time": time}


@pytest.mark.parametrize("name", ["ETL_LOAD_DTTM", "filed_ts", "x"])
def test_the_time_that_follows_each_event_is_its_record(init, name):
    times = {name: MADE + 5 * DAY, "fell": MADE + 2 * DAY, "discharged": MADE + 9 * DAY}
    model = init(labels=pd.DataFrame({"order_id": CODES, "born": MADE - 900 * DAY, **times}))
    assert (model["labels"]["time"], model["labels"]["recorded"]) == ("fell", name)
    assert model["label_lag"] == "3d"


@pytest.mark.parametrize(("name", "places"), [("dna_pct", 0), ("Chance %", 0), ("dna", 1)])
def test_a_percentage_is_a_score(init, name, places):
    scores = SCORES.drop(columns="risk").assign(age=20 + ROW % 60)
    model = init(scores.assign(**{name: (100 * RISK).round(places)}))
    assert (model["predictions"]["score"], model["score_kind"]) == (name, "percent")


def test_a_score_that_does_not_stand_out_is_left_to_fill_in(init):
    model = init(SCORES.drop(columns="risk").assign(bmi=20 + 9 * RISK, dna=100 * RISK))
    assert {"score", "threshold"} <= init.to_fill_in
    assert model["labels"]["id"] == "order_id"
    assert "stands out as the score" in init.said and "--table" not in init.said


@pytest.mark.parametrize(
    ("score", "name", "horizon"),
    [
        ("mort_1y", "mort", "365d"),
        ("AKI48hr_prob", "aki", "48h"),
        ("fall_risk_6mo", "fall", "182d"),
        ("READM_PROB", "readmission", "30d"),
        ("readmit_risk_7d", "readmission", "7d"),
    ],
)
def test_the_name_and_horizon_come_from_the_score(init, score, name, horizon):
    model = init(SCORES.rename(columns={"risk": score}))
    assert (model["name"], model["horizon"]) == (name, horizon)
    assert not init.to_fill_in & {"name", "horizon"}


def test_what_has_no_ground_is_to_be_filled_in(init):
    assert init()["name"] == "model"
    assert init.to_fill_in == {"name", "horizon", "label_lag", "timezone"}


def test_a_folder_gives_its_tables_and_names_what_it_passed_over(init, tmp_path):
    SCORES.to_pickle("truth.pkl")
    (tmp_path / "empty.csv").touch()
    model = init(arguments=["."])
    assert (model["predictions"]["path"], model["labels"]["path"]) == ("a.csv", "b.csv")
    assert "truth.pkl" in init.said and "empty.csv" in init.said


def test_parts_among_other_files_give_a_pattern_that_fits_later_parts(init):
    SCORES[:200].to_csv("scores_2025-01.csv", index=False)
    SCORES[200:].assign(added=1).to_csv("scores_2025-02.csv", index=False)
    model = init(EVENTS[["order_id"]], arguments=["."])
    assert (model["predictions"]["path"], model["labels"]["path"]) == ("scores_*.csv", "b.csv")


def test_a_folder_of_like_files_is_one_table(init, tmp_path):
    (tmp_path / "out").mkdir()
    SCORES[:200].to_csv("out/east.csv", index=False)
    SCORES[200:].to_csv("out/west.csv", index=False)
    assert init(arguments=["out"])["predictions"]["path"] == "out"
