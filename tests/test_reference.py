"""The generated reference, held to the code that it was made from and to what that code does."""

import re
from pathlib import Path

import pytest

import monitor
from monitor.config.base import Section
from monitor.export.decisions import MORE_FIELDS
from monitor.export.records import METRIC_FIELDS
from monitor.export.stored import FIELDS
from tests.support.stays import THRESHOLD, make_stays
from tools.reference import pages
from tools.reference.declarations import RECORDS, VIEW_EXAMPLE

FOLDER = Path(__file__).parents[1] / "docs/reference"
PAGES = pages()


def sections(parent=Section):
    return [found for child in parent.__subclasses__() for found in (child, *sections(child))]


@pytest.mark.parametrize("name", PAGES)
def test_the_page_is_up_to_date(name):
    assert (FOLDER / name).read_text(encoding="utf-8") == PAGES[name], "Run `make docs`."


def test_every_config_key_and_kind_of_export_is_in_it():
    listed = set(re.findall(r"^(?:\| `|## )(\w+)", PAGES["configuration.md"], re.M))
    assert len(sections()) > 10
    assert {key for section in sections() for key in section.model_fields} <= listed
    assert set(FIELDS.values()) <= {tuple(kind.model_fields) for kind, _ in RECORDS.values()}


def test_decisions_give_the_fields_that_it_lists():
    stays = make_stays(4, 500).assign(rival=lambda rows: rows["score"] ** 1.1)
    cohort = monitor.from_frame(stays, "score", "readmitted", THRESHOLD, challenger="rival")
    results = {
        "threshold": monitor.choose_threshold(cohort, recall=0.8),
        "recalibrate": monitor.recalibrate(cohort),
        "compare": monitor.compare(cohort),
    }
    for command, result in results.items():
        assert list(result.columns) == [*METRIC_FIELDS, *MORE_FIELDS[command]]


def test_the_summaries_have_the_fields_that_it_lists_and_the_query_runs(project):
    project.load(make_stays(weeks=8)).run()
    for text in PAGES["records.md"].partition("## Summaries")[2].strip().split("\n\n")[:2]:
        command, *fields = re.findall("`(.*?)`", text)
        assert list(project.command(*command.split()).json()[0]) == fields
    assert len(project.stored(VIEW_EXAMPLE)) == 8
