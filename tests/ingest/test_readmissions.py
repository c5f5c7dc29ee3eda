"""Readmissions from a table of stays, by the manual's recipes, held to a slow and obvious rule."""

import json
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from monitor.ingest import readmissions
from tests.support.project import Project, riskwatch

DAY, FIRST = pd.Timedelta(days=1), pd.Timestamp("2026-01-05")
MANUAL = (Path(__file__).parents[2] / "docs/how-to/stays.md").read_text("utf-8")
PLAIN, OMOP, FHIR = (
    tomllib.loads(text)["models"]["labels"]
    for text in re.findall(r"```toml\n(\[models.labels\]\nkind.*?)```", MANUAL, re.S)
)


def obvious(stays, horizon=30):
    """Whether each stay that has an outcome is readmitted."""
    stays = [stay for stay in stays.itertuples() if stay.encounter_class == "inpatient"]
    outcomes = {}
    for stay in stays:
        if stay.disposition != "home" or pd.isna(stay.discharged_at):
            continue
        later = sorted(
            (other.admitted_at, other.admission_type == "elective")
            for other in stays
            if other.patient_id == stay.patient_id
            and other is not stay
            and other.admitted_at >= stay.discharged_at
            and (other.admitted_at, other.discharged_at) > (stay.admitted_at, stay.discharged_at)
        )
        outcomes[stay.encounter_id] = (
            bool(later) and later[0][0] <= stay.discharged_at + horizon * DAY and not later[0][1]
        )
    return outcomes


def make_encounters(patients=400):
    rng, rows = np.random.default_rng(3), []
    for patient in range(patients):
        admitted = FIRST + int(rng.integers(0, 70)) * DAY
        while admitted < FIRST + 140 * DAY:
            discharged = admitted + int(rng.integers(0, 12)) * DAY
            kind = rng.choice(["inpatient", "clinic"], p=[0.8, 0.2])
            urgency = rng.choice(["emergency", "elective"], p=[0.8, 0.2])
            end = rng.choice(["home", "expired", "transferred"], p=[0.9, 0.04, 0.06])
            rows.append((f"E{len(rows)}", f"P{patient}", admitted, discharged, kind, urgency, end))
            admitted = discharged + int(rng.exponential(90)) * DAY
    return pd.DataFrame(rows, columns=NAMES)


NAMES = ["encounter_id", "patient_id", "admitted_at", "discharged_at", "encounter_class"]
NAMES += ["admission_type", "disposition"]
STAYS = make_encounters()
SCORED = STAYS[
    (STAYS["encounter_class"] == "inpatient") & (STAYS["admitted_at"] < FIRST + 84 * DAY)
]
PREDICTIONS = pd.DataFrame(
    {
        "stay": SCORED["encounter_id"],
        "patient": SCORED["patient_id"],
        "scored_at": SCORED["admitted_at"],
        "score": np.random.default_rng(4).beta(2, 8, len(SCORED)).round(4),
    }
)


def configure(project, recipe, **keys):
    labels = {"table": None, "time": None, "recorded": None} | recipe
    return project.configure(labels=labels, **{"site": None, "trailing": 20} | keys)


def assert_agrees(project, stays):
    project.run()
    records = project.export("metrics", "--period", "trailing")
    recall = next(r for r in records if r["metric"] == "recall")
    is_event = PREDICTIONS["stay"].map(obvious(stays)).dropna().astype(bool)
    flagged = PREDICTIONS["score"] >= project.config.models[0].threshold
    assert recall["positives"] == is_event.sum() > 30
    assert recall["value"] == pytest.approx(flagged[is_event.index[is_event]].mean(), abs=1e-5)


def test_the_recipe_for_a_plain_file(project):
    STAYS.replace({"elective": "Elective"}).to_csv(project.folder / PLAIN["path"], index=False)
    assert_agrees(configure(project.write(predictions=PREDICTIONS), PLAIN), STAYS)
    outcomes = PREDICTIONS["stay"].map(obvious(STAYS))
    expired = (SCORED["disposition"] == "expired").sum()
    project.command("report", "--out", project.folder / "r.html")
    report = re.sub(r"<[^>]+>|\s+", " ", (project.folder / "r.html").read_text("utf-8"))
    for said in (project.command("check").out, report):
        assert "next admission is within 30 days" in " ".join(said.split())
        assert "disposition is expired" in " ".join(said.split())
    funnel = dict(sum((window.funnel for window in project.snapshot().windows[:1]), ()))
    assert sum(funnel.values()) == (SCORED["admitted_at"] < FIRST + 7 * DAY).sum()
    assert re.search(rf"disposition is expired +{expired} ", report)
    assert re.search(rf"(?<!not )(?<!Not )[Rr]eadmitted +{outcomes.sum()} ", report)


def as_omop(stays):
    return pd.DataFrame(
        {
            "visit_occurrence_id": stays["encounter_id"],
            "person_id": stays["patient_id"],
            "visit_concept_id": stays["encounter_class"].map({"inpatient": 9201, "clinic": 9202}),
            "visit_start_date": stays["admitted_at"].dt.date,
            "visit_end_date": stays["discharged_at"].dt.date,
            "discharged_to_concept_id": stays["disposition"].map({"expired": 4216643}).fillna(0),
        }
    )


@pytest.mark.parametrize("kind", ["sqlite", "postgresql", "mariadb"])
def test_the_recipe_for_omop(tmp_path, database, kind):
    project = Project(tmp_path, database(kind))
    project.write(predictions=PREDICTIONS, visit_occurrence=as_omop(STAYS))
    assert_agrees(
        configure(project, OMOP), STAYS.assign(admission_type="").replace("transferred", "home")
    )


def write_fhir(folder):
    folder.mkdir()
    path = folder / "Encounter.000.ndjson"
    codes = {"inpatient": "IMP", "elective": "EL", "expired": "exp", "transferred": "other-hcf"}
    with path.open("w") as file:
        for key, patient, start, end, *words in STAYS.itertuples(index=False):
            kind, priority, disposition = ({"code": codes.get(word, word)} for word in words)
            encounter = {
                "resourceType": "Encounter",
                "id": key,
                "class": kind,
                "priority": {"coding": [priority]},
                "subject": {"reference": f"Patient/{patient}"},
                "period": {"start": f"{start:%F}T00:00:00Z", "end": f"{end:%F}T00:00:00Z"},
                "hospitalization": {"dischargeDisposition": {"coding": [disposition]}},
            }
            print(json.dumps(encounter), file=file)


def test_the_recipe_for_fhir(project):
    write_fhir(project.folder / FHIR["path"])
    assert_agrees(configure(project.write(predictions=PREDICTIONS), FHIR), STAYS)


def test_a_line_that_is_not_json_is_named_and_not_quoted(project):
    (project.folder / FHIR["path"]).mkdir()
    (project.folder / FHIR["path"] / "a.ndjson").write_text('{"id": "E1"}\n{"id": "secret\n')
    result = configure(project.write(predictions=PREDICTIONS), FHIR).command("run")
    assert result.code == 2 and "a.ndjson line 2" in result.err and "secret" not in result.err


@pytest.mark.parametrize("recipe", [PLAIN, OMOP, FHIR], ids=["plain", "omop", "fhir"])
def test_init_proposes_the_recipe(tmp_path, recipe):
    stays = tmp_path / recipe.get("path", "visit_occurrence.csv")
    if recipe is FHIR:
        write_fhir(stays)
    else:
        (as_omop(STAYS) if recipe is OMOP else STAYS).to_csv(stays, index=False)
    PREDICTIONS.rename(columns={"stay": "encounter_id"}).to_csv(tmp_path / "p.csv", index=False)
    result = riskwatch(
        "init", tmp_path / "p.csv", "--labels", stays, "--config", tmp_path / "new.toml"
    )
    assert result.code == 0, result.err
    found = tomllib.loads((tmp_path / "new.toml").read_text())["models"][0]["labels"]
    for key in ("kind", "id", "subject", "admitted", "discharged"):
        assert found[key] == recipe[key]
    for key in ("only", "planned", "exclude"):
        assert found.get(key) == recipe.get(key)


def test_faults_of_the_stays_are_counted(project):
    stays = STAYS.groupby("patient_id").filter(lambda rows: len(rows) == 1).index
    twice, backwards, lost, overlapped = SCORED.index.intersection(stays)[:4]
    within = STAYS.loc[[overlapped]].assign(encounter_id="X", admitted_at=FIRST - DAY)
    within["discharged_at"] += DAY
    table = pd.concat([STAYS.drop(lost), STAYS.loc[[twice]], within], ignore_index=True)
    table.loc[table["encounter_id"] == f"E{backwards}", "discharged_at"] = FIRST - DAY
    project.write(predictions=PREDICTIONS, stays=table)
    said = configure(project, PLAIN | {"path": None, "table": "stays"}).command("run")
    for fault in ("DUPLICATED", "BACKWARDS", "NO_STAY", "OVERLAPPING"):
        assert f"1 × {getattr(readmissions, fault)}" in said.out + said.err


def test_a_window_matures_from_its_discharges(project):
    stays = STAYS.copy()
    is_long = stays["admitted_at"].between(FIRST + 35 * DAY, FIRST + 41 * DAY)
    stays.loc[is_long, "discharged_at"] = FIRST + 70 * DAY
    project.write(predictions=PREDICTIONS, stays=stays)
    configure(project, PLAIN | {"path": None, "table": "stays"})

    def status(day):
        project.run(FIRST + day * DAY)
        return {r["status"] for r in project.export() if r["window_start"] == "2026-02-09"}

    assert status(100) == {"maturing"}
    assert status(108) == {"mature"}


def test_a_short_revisit_does_not_settle_a_window_whose_stays_are_open(project):
    stays = STAYS.copy()
    is_long = stays["admitted_at"].between(FIRST + 14 * DAY, FIRST + 20 * DAY)
    stays.loc[is_long, "discharged_at"] = FIRST + 70 * DAY
    project.write(predictions=PREDICTIONS, stays=stays)
    configure(project, PLAIN | {"path": None, "table": "stays"}, revisit="7d")
    for day in (90, 112):
        project.run(FIRST + day * DAY, full=False)
    routine = project.export()
    assert project.run(FIRST + 112 * DAY, full=True).windows_revised == 0
    assert project.export() == routine
