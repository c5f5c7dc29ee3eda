"""FHIR and OMOP as they are really exported."""

import gzip
import json

import pandas as pd
import pytest

from monitor.errors import InputError
from tests.ingest.test_labels import outcomes, predictions, read
from tests.ingest.test_readmissions import FHIR, OMOP, configure
from tests.support.project import Project

REFERENCES = [
    "Patient/{}",
    "https://ehr.example/fhir/R4/Patient/{}",
    "Patient/{}/_history/2",
    "https://ehr.example/fhir/Patient/{}/_history/2",
    "urn:uuid:{}",
]


def concept(*codes):
    return {"coding": [{"code": code} for code in codes]}


def encounter(key, reference, start="2025-01-03", end="2025-01-06", **more):
    return {
        "resourceType": "Encounter",
        "id": key,
        "status": "finished",
        "class": {"code": "IMP"},
        "subject": {"reference": reference},
        "period": {"start": start, "end": end},
        "priority": concept("EM"),
        "hospitalization": {"dischargeDisposition": concept("home")},
    } | more


def scored(count):
    return [encounter(f"e{n}", f"Patient/p{n}") for n in range(count)]


def returned(n, reference="Patient/{}", **more):
    return encounter(f"r{n}", reference.format(f"p{n}"), "2025-01-11", "2025-01-13", **more)


def lines(resources):
    return "".join(json.dumps(resource) + "\n" for resource in resources)


def scores(count, stay="e{}", patient="p{}"):
    return predictions(
        *[(stay.format(n), patient.format(n), "2025-01-06 12:00", 0.2) for n in range(count)]
    )


def judged(project, count, resources, **keys):
    (project.folder / "export").mkdir(exist_ok=True)
    (project.folder / "export/Encounter.ndjson").write_text(lines(resources))
    found = outcomes(configure(project.write(predictions=scores(count)), FHIR | keys))
    return [found[f"e{n}"] for n in range(count)]


def test_an_encounter_that_did_not_happen_is_no_readmission(project):
    statuses = ["cancelled", "entered-in-error", "planned", "in-progress", "finished"]
    later = [returned(n, status=status) for n, status in enumerate(statuses)]
    assert judged(project, 5, scored(5) + later) == [0, 0, 0, 1, 1]


def test_a_later_export_can_take_an_encounter_back(project):
    later = [returned(0), returned(0, status="entered-in-error"), returned(1, status="planned")]
    later.append(returned(1))
    assert judged(project, 2, scored(2) + later) == [0, 1]


def test_a_scored_encounter_that_is_void_or_under_way_has_no_outcome(project):
    stays = [encounter(f"e{n}", f"p{n}", status=s) for n, s in enumerate(["cancelled", "onleave"])]
    assert judged(project, 2, stays) == [-1, -1]
    assert read(project).frame.set_index("id")["open"].to_dict() == {"e0": False, "e1": True}


def test_every_form_of_a_reference_is_one_patient(project):
    later = [returned(n, form) for n, form in enumerate(REFERENCES)]
    other = encounter("x", "Patient/p55", "2025-01-11", "2025-01-13")
    assert judged(project, 6, [*scored(6), *later, other]) == [1, 1, 1, 1, 1, 0]


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_encounters_that_were_loaded_into_a_database_are_read_alike(tmp_path, database, kind):
    later = [returned(n, form) for n, form in enumerate(REFERENCES)]
    table = pd.json_normalize([*scored(6), *later, returned(5, status="cancelled")])
    project = Project(tmp_path, database(kind))
    table = table[["id", "status", "subject.reference", "period.start", "period.end", "class.code"]]
    project.write(predictions=scores(6, stay="Encounter/e{}"), labels=table)
    configure(project, FHIR | {"path": None, "table": "labels", "planned": None, "exclude": None})
    assert outcomes(project) == {f"e{n}": int(n < 5) for n in range(6)}


@pytest.mark.parametrize("patient", ["p{}", "Patient/p{}"])
def test_resources_can_be_events_that_are_matched_by_patient(project, patient):
    later = [returned(0, "urn:uuid:{}"), returned(1), returned(2, status="entered-in-error")]
    (project.folder / "events.ndjson").write_text(lines(later))
    labels = {"path": "events.ndjson", "id": None, "subject": "subject.reference"}
    project.write(predictions=scores(3, patient=patient))
    found = outcomes(configure(project, labels | {"time": "period.start"}))
    assert found == {"e0": 1, "e1": 1, "e2": 0}


@pytest.mark.parametrize("path", ["priority.coding.code", "priority.coding.0.code"])
def test_any_coding_in_a_list_can_match(project, path):
    codings = [("EL", "local"), ("local", "other", "EL"), ("local", "EM")]
    later = [returned(n, priority=concept(*codes)) for n, codes in enumerate(codings)]
    died = encounter("e3", "p3", hospitalization={"dischargeDisposition": concept("20", "exp")})
    found = judged(project, 4, [*scored(3), died, *later], planned={path: ["EL"]})
    assert found == [0, 0, 1, -1]


def test_a_list_of_classes_matches_as_in_release_5(project):
    classes = [[concept("ACUTE"), concept("x", "IMP")]] * 3 + [[concept("AMB")]]
    stays = [*scored(2), returned(0), returned(1)]
    stays = [stay | {"class": kinds} for stay, kinds in zip(stays, classes, strict=True)]
    assert judged(project, 2, stays, only={"class.coding.code": ["IMP"]}) == [1, 0]


@pytest.mark.parametrize("path", ["export", "export/*", "export/Encounter*"])
def test_an_export_in_parts_is_one_table(project, path):
    folder = project.folder / "export"
    folder.mkdir()
    bare = {key: value for key, value in returned(0).items() if key != "priority"}
    (folder / "Encounter.001.ndjson.gz").write_bytes(gzip.compress(lines([bare]).encode()))
    (folder / "Encounter.002.ndjson").touch()
    (folder / "Patient.000.ndjson").write_text(lines([{"resourceType": "Patient", "id": "e1"}]))
    (folder / "log.ndjson").write_text(lines([{"eventId": "kickoff"}]))
    (folder / "manifest.json").write_text(json.dumps({"output": []}, indent=2))
    stray = {"resourceType": "Condition", "id": "e1", "status": "entered-in-error"}
    assert judged(project, 2, [*scored(2), stray], path=path) == [1, 0]


def test_events_in_an_export_of_several_resources_need_a_pattern(project):
    (project.folder / "export").mkdir()
    for kind in ("Condition", "Observation"):
        (project.folder / f"export/{kind}.ndjson").write_text(lines([{"resourceType": kind}]))
    configure(project.write(predictions=scores(1)), {"path": "export", "id": "id"})
    with pytest.raises(InputError, match=r"Condition, Observation.*Condition\*\.ndjson"):
        outcomes(project)


@pytest.mark.parametrize("kind", ["sqlite", "mariadb"])
def test_a_current_inpatient_in_omop_is_still_open(tmp_path, database, kind):
    visits = {
        "visit_occurrence_id": ["e0", "e1", "e2", "r2"],
        "person_id": [0, 1, 2, 2],
        "visit_concept_id": 9201,
        "visit_type_concept_id": [32220, 32817, 32817, 32220],
        "visit_start_date": ["2025-01-03", "2025-01-03", "2025-01-03", "2025-01-20"],
        "visit_end_date": ["2025-02-01", "2025-01-06", "2025-01-06", "2025-02-01"],
        "discharged_to_concept_id": 0,
    }
    project = Project(tmp_path, database(kind))
    project.write(predictions=scores(3), visit_occurrence=visits)
    frame = read(configure(project, OMOP)).frame.set_index("id")
    assert frame["outcome"].to_dict() == {"e0": -1, "e1": 0, "e2": 1}
    assert frame["open"].to_dict() == {"e0": True, "e1": False, "e2": False}
