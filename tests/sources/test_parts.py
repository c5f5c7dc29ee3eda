"""A folder or a pattern of files is one table."""

import pandas as pd
import pytest

from monitor.errors import InputError
from tests.support.files import read
from tests.support.stays import make_stays

KINDS = {"id": "key", "risk": "probability"}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "scores [2025]"
    folder.mkdir()
    (folder / "jan.csv").write_text("id,risk,,\n007,0.1,,\n")
    (folder / "feb.csv").write_text("Scores for February\nRisk;ID;note\n0,2;8;x\n0,3;9;y\n")
    (folder / "_SUCCESS").touch()
    return folder


@pytest.mark.parametrize("pattern", ["", "*.csv", "???.csv"])
def test_parts_may_differ_in_their_layout(folder, pattern):
    assert read(folder / pattern, KINDS).frame["id"].tolist() == ["8", "9", "007"]


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_a_pattern_passes_over_other_files(folder, suffix):
    for number in (1, 2):
        part = pd.DataFrame({"id": [number], "risk": [number / 10]})
        (part.to_parquet if suffix == "parquet" else part.to_excel)(folder / f"{number}.{suffix}")
    assert read(folder / f"*.{suffix}", KINDS).frame["risk"].tolist() == [0.1, 0.2]


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("mar.csv", "id,score\n1,0.5\n", 'mar.csv has no column "risk"'),
        ("mar.csv", "id,risk,risk\n1,0.5,0.6\n", 'mar.csv has 2 columns called "risk"'),
        ("mar.csv", "id,risk\n1,0.5\n2,73\n", "mar.csv line 3: score 73"),
        ("mar.ndjson", '{"id": 1}\n', r"different kinds.*\*\.csv"),
    ],
)
def test_a_fault_names_its_part(folder, name, content, says):
    (folder / "feb.csv").write_text("id,risk\n8,0.2\n")
    (folder / name).write_text(content)
    with pytest.raises(InputError, match=says):
        read(folder, KINDS)


def test_a_pattern_that_matches_nothing_is_refused(folder):
    with pytest.raises(InputError, match="No file matches"):
        read(folder / "*.tsv", KINDS)


def test_no_output_replaces_a_part(project, folder):
    project.load(make_stays(weeks=1, per_week=30)).run()
    project.configure(labels={"table": None, "path": str(folder / "*.csv")})
    said = project.command("export", "metrics", "--out", folder / "jan.csv")
    assert said.code == 2 and "is an input" in said.err
    assert read(folder / "jan.csv", KINDS).frame["id"].tolist() == ["007"]
