import tomllib

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from tests.support.project import Project, riskwatch
from tests.support.stays import make_stays, split

STAYS = make_stays(weeks=4, per_week=400)


@pytest.fixture
def init(tmp_path):
    """Runs the command, and returns the model in the config that it wrote."""

    def run(*arguments):
        result = riskwatch("init", *arguments, "--config", run.path)
        assert result.code == 0, result.err
        run.text, run.said = run.path.read_text(encoding="utf-8"), result.err
        return tomllib.loads(run.text)["models"][0]

    run.path = tmp_path / "new.toml"
    return run


def assert_runs_and_counts_every_event(config_file):
    ran = riskwatch("run", "--config", config_file)
    assert ran.code == 0, ran.err
    records = riskwatch("export", "metrics", "--config", config_file).json()
    events = [r["positives"] for r in records if (r["metric"], r["group"]) == ("recall", "all")]
    assert sum(events) == STAYS["readmitted"].sum()


@pytest.mark.parametrize("kind", ["sqlite", "postgresql", "mariadb"])
def test_a_database_gives_a_config_that_runs(tmp_path, database, init, kind, monkeypatch):
    project = Project(tmp_path, database(kind)).load(STAYS)
    project.write(wards={"ward": ["A", "B", "C"], "occupancy": [0.5, 0.7, 0.9]})
    monkeypatch.setenv("RISKWATCH_PREDICTIONS_URL", project.source_url)
    model = init(project.source_url)

    del model["predictions"]["url"]
    assert model["predictions"] == {
        "table": "predictions", "id": "stay", "subject": "patient", "time": "scored_at",
        "score": "score",
    }  # fmt: skip
    assert model["labels"] == {
        "table": "labels", "id": "stay", "time": "readmitted_at", "recorded": "recorded_at"
    }  # fmt: skip
    assert (model["site"], model["subgroups"], model["label_lag"]) == ("site", ["sex"], "5d")
    assert model["features"] == {"numeric": ["age"], "categorical": ["source"]}
    assert all("# GUESS" in line for line in init.text.split("\n") if line.startswith("threshold"))
    assert_runs_and_counts_every_event(init.path)


def test_one_spreadsheet_with_its_outcome_in_words_gives_a_config_that_runs(tmp_path, init):
    sheet = pd.DataFrame(
        {
            "EncounterID": STAYS["stay"],
            "Patient Name": "Name " + (STAYS["patient"] % 7).astype(str),
            "Discharge Date": STAYS["scored_at"].dt.strftime("%d.%m.%Y"),
            "Risk Score": (STAYS["score"] * 100).round(2),
            'Hospital "code"': STAYS["site"],
            "Outcome": np.where(STAYS["readmitted"], "Readmitted", "Stayed home"),
        }
    )
    sheet.to_csv(tmp_path / "export.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    model = init(tmp_path / "export.csv")
    assert model["labels"] == {
        "path": "export.csv", "id": "EncounterID", "value": "Outcome", "positive": "readmitted"
    }  # fmt: skip
    assert (model["score_kind"], model["site"]) == ("percent", 'Hospital "code"')
    assert "Patient Name" not in init.text
    assert_runs_and_counts_every_event(init.path)


def test_labels_can_be_in_another_file_and_be_keyed_by_patient(tmp_path, init):
    split(STAYS)[0].to_csv(tmp_path / "scores.csv", index=False)
    events = STAYS.loc[STAYS["readmitted"], ["patient", "readmitted_at"]]
    events.to_parquet(tmp_path / "admissions.parquet")
    model = init(tmp_path / "scores.csv", "--labels", tmp_path / "admissions.parquet")
    assert model["labels"] == {
        "path": "admissions.parquet", "subject": "patient", "time": "readmitted_at"
    }  # fmt: skip
    assert riskwatch("check", "--config", init.path).code == 0


def test_columns_of_any_type_and_tables_that_cannot_be_read_are_passed_over(
    tmp_path, database, init
):
    project = Project(tmp_path, database("postgresql")).load(STAYS)
    project.sql(
        "ALTER TABLE predictions ADD inputs jsonb DEFAULT '{\"a\": 1}', ADD codes int[] DEFAULT "
        "'{1,2}', ADD trace uuid DEFAULT gen_random_uuid(), ADD scan bytea DEFAULT 'x', "
        "ADD waited interval DEFAULT '1 day', ADD unused text, ADD clock time DEFAULT '08:00'"
    )
    project.sql("CREATE VIEW broken AS SELECT 1 / (stay - stay) AS risk FROM predictions")
    project.sql("CREATE TABLE empty (stay int, risk float)")
    model = init(project.source_url)
    assert (model["predictions"]["table"], model["labels"]["table"]) == ("predictions", "labels")
    assert model["features"] == {"numeric": ["age"], "categorical": ["source"]}


def test_a_password_is_neither_written_nor_printed(tmp_path, database, init):
    project = Project(tmp_path, database("postgresql")).load(STAYS)
    url = sa.make_url(project.source_url)
    secret = url.set(password=url.password or "hunter2").render_as_string(hide_password=False)
    assert init(secret)["predictions"]["url"] == "${RISKWATCH_PREDICTIONS_URL}"
    assert "Set RISKWATCH_PREDICTIONS_URL" in init.said
    assert "@" not in init.said


def test_labels_that_are_not_found_are_left_to_fill_in(tmp_path, init):
    split(STAYS)[0].to_csv(tmp_path / "scores.csv", index=False)
    init(tmp_path / "scores.csv")
    assert "use --labels" in init.said
    assert "# FILL IN" in init.text.partition("[models.labels]")[2]


def test_with_no_source_it_writes_a_valid_config_to_fill_in(init):
    init()
    result = riskwatch("check", "--config", init.path)
    assert "still marked" in result.out
    assert "There is no database at" in result.out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("7000001,2025-01-06,0.25\n7000002,2025-01-07,0.5\n", "must name the columns"),
        ("ward,beds\nA,30\nB,31\nC,12\n", "looks like a risk score"),
        ("stay,score\n", "looks like a risk score"),
        ("", "is empty"),
    ],
)
def test_a_file_that_cannot_be_understood_writes_nothing(tmp_path, content, message):
    (tmp_path / "file.csv").write_text(content)
    result = riskwatch("init", tmp_path / "file.csv", "--config", tmp_path / "new.toml")
    assert (result.code, message in result.err) == (2, True)
    assert "7000001" not in result.err
    assert not (tmp_path / "new.toml").exists()


def test_a_config_is_never_overwritten(project):
    before = project.config_file.read_text()
    result = project.command("init")
    assert (result.code, "already exists" in result.err) == (2, True)
    assert project.config_file.read_text() == before


def test_recorded_care_is_proposed_and_check_says_how_many_flags_it_reached(project, init):
    flagged = STAYS["score"] > STAYS["score"].quantile(0.9)
    model = init(project.load(STAYS.assign(intervention_given=flagged)).source_url)
    assert model["predictions"]["intervention"] == "intervention_given"
    assert f" {flagged.sum()} of " in riskwatch("check", "--config", init.path).out
