"""What `init` makes of columns as real systems name them. The rows are synthetic."""

import numpy as np
import pandas as pd
import pytest

from monitor.config.load import load_config
from tests.support.project import riskwatch
from tests.support.stays import make_stays

STAYS = make_stays(weeks=2, per_week=150)
RISK, ROW = STAYS["score"], np.arange(len(STAYS))
PLAIN = pd.DataFrame({"encounter_id": STAYS["stay"], "scored_at": STAYS["scored_at"]})
EVENTS = PLAIN.rename(columns={"scored_at": "readmitted_at"}).head(20)
ENCOUNTERS = PLAIN.assign(patient_id=STAYS["patient"], admitted_at=STAYS["scored_at"])
ENCOUNTERS = ENCOUNTERS.rename(columns={"scored_at": "discharged_at"})


@pytest.fixture
def proposed(tmp_path):
    def run(predictions, labels=EVENTS):
        files, config = (tmp_path / "p.csv", tmp_path / "l.csv"), tmp_path / "riskwatch.toml"
        for file, rows in zip(files, (predictions, labels), strict=True):
            rows.to_csv(file, index=False)
        result = riskwatch("init", files[0], "--labels", files[1], "--config", config)
        assert result.code == 0, result.err
        return load_config(config).models[0]

    return run


@pytest.mark.parametrize(
    ("other", "event", "risk", "whole"),
    [
        ("proba_0", "proba_1", 1 - RISK, 1),  # the names decide, even where the event is common
        ("p0", "p1", RISK, 1),
        (".pred_no", ".pred_yes", 1 - RISK, 1),
        ("prob_home", "prob_readmit", RISK, 1),
        ("score_1", "score_2", RISK * 100, 100),
    ],
)
def test_the_score_is_the_probability_of_the_positive_class(proposed, other, event, risk, whole):
    model = proposed(PLAIN.assign(**{other: (whole - risk).round(3), event: risk.round(3)}))
    assert (model.predictions.score, model.features.numeric) == (event, ())


@pytest.mark.parametrize(
    "name", ["pt", "PATID", "PATIENT", "patient_number", "EMPI", "BENE_ID", "research_id"]
)
def test_the_patient_is_proposed_under_any_usual_name(proposed, name):
    decoys = {"patient_type_id": ROW % 3, "provider_id": ROW % 40, "patient_age": STAYS["age"]}
    model = proposed(PLAIN.assign(risk=RISK, **decoys, **{name: STAYS["patient"]}))
    assert (model.predictions.subject, model.predictions.id) == (name, "encounter_id")


def test_an_encounter_number_that_mentions_the_patient_is_the_id(proposed):
    rows = PLAIN.rename(columns={"encounter_id": "PAT_ENC_CSN_ID"})
    source = proposed(rows.assign(PAT_ID=STAYS["patient"], risk=RISK)).predictions
    assert (source.id, source.subject) == ("PAT_ENC_CSN_ID", "PAT_ID")


@pytest.mark.parametrize(
    ("row_id", "column", "patient", "is_stay"),
    [
        ("id", "admission_type_id", ROW % 30, False),
        ("id", "admission_id", ROW, False),
        ("encounter_id", "visit_no", ROW % 30, False),
        ("id", "admission_id", ROW % 30, True),
    ],
)
def test_only_a_column_of_stays_is_the_episode(proposed, row_id, column, patient, is_stay):
    rows = PLAIN.rename(columns={"encounter_id": row_id}).assign(risk=RISK, mrn=patient)
    source = proposed(rows.assign(**{column: ROW % 30})).predictions
    assert source.episode == (column if is_stay else None)


def test_syntheas_encounters_are_a_table_of_stays(proposed):
    start = STAYS["scored_at"].mask(ROW % 5 == 0, pd.Timestamp("1958-03-04"))
    encounters = {
        "Id": [f"{key:x}-e" for key in STAYS["stay"]],
        "START": start.dt.strftime("%FT%TZ"),
        "STOP": (start + pd.Timedelta(days=2)).dt.strftime("%FT%TZ"),
        "PATIENT": [f"{key:x}-p" for key in STAYS["patient"]],
        "ORGANIZATION": "a-o",
        "ENCOUNTERCLASS": np.where(ROW % 3, "inpatient", "wellness"),
    }
    scores = PLAIN.assign(encounter_id=encounters["Id"], risk=RISK)
    labels = proposed(scores, pd.DataFrame(encounters)).labels
    found = (labels.kind, labels.id, labels.subject, labels.admitted, labels.discharged)
    assert found == ("readmission", "Id", "PATIENT", "START", "STOP")
    assert labels.only == {"ENCOUNTERCLASS": ("inpatient",)}


@pytest.mark.parametrize(
    ("column", "alive", "dead"),
    [
        ("discharge_location", "HOME", "died"),
        ("disposition", "Home", "expired in a medical facility"),
        ("hospital_expire_flag", "0", "1"),
        ("died", "N", "y"),
        ("discharge_status", "01", "20"),
    ],
)
def test_deaths_are_proposed_to_have_no_outcome(proposed, column, alive, dead):
    stays = ENCOUNTERS.assign(**{column: np.where(ROW % 20, alive, dead.title())})
    assert proposed(PLAIN.assign(risk=RISK), stays).labels.exclude == {column: (dead,)}


def test_deaths_are_the_outcome_of_a_model_of_death(proposed):
    labels = proposed(PLAIN.assign(mortality_risk=RISK), ENCOUNTERS.assign(died=ROW % 2)).labels
    assert (labels.kind, labels.value) == (None, "died")
