"""The manual, held to the code."""

import re
import tomllib
from pathlib import Path

import pytest
import typer

from monitor.alerts.rules import RULES
from monitor.cli import app
from monitor.config import limits
from monitor.config.base import Section
from monitor.config.root import Config
from monitor.export.stored import FIELDS
from monitor.stats.metrics import METRICS

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def page(name):
    return PAGES[ROOT / "docs" / f"{name}.md"]


def code_in(*texts):
    return " ".join(span for text in texts for span in re.findall(r"`+([^`]+)`+", text))


def sections(parent=Section):
    return [found for child in parent.__subclasses__() for found in (child, *sections(child))]


def anchors(text):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", text, flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", sorted(PAGES), ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[path]):
        target = (path.parent / file).resolve() if file else path
        assert target.exists(), file
        assert not anchor or anchor in anchors(PAGES[target]), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES[ROOT / "README.md"]))
    assert listed == {path.name for path in ROOT.glob("docs/*.md")}


def test_every_config_key_is_documented():
    pages = map(page, ("configuration", "operations", "delivery", "web", "decisions", "year"))
    documented = set(re.findall(r"\w+", code_in(*pages)))
    assert len(sections()) > 10
    assert {key for section in sections() for key in section.model_fields} <= documented


def test_the_config_examples_make_one_valid_config():
    examples = [*re.findall(r"```toml\n(.*?)```", page("configuration") + page("delivery"), re.S)]
    (model,) = Config.model_validate(tomllib.loads("\n".join(examples))).models
    assert model.alerts.rules and model.changes and model.report.sites


def test_every_command_and_flag_is_documented():
    documented = set(re.findall(r"[\w-]+", code_in(*PAGES.values())))
    for name, command in typer.main.get_command(app).commands.items():
        flags = {flag for option in command.params for flag in option.opts if flag[0] == "-"}
        assert flags and {name, *flags} <= documented
        assert name in re.findall(r"\w+", code_in(page("commands")))


def test_every_metric_is_listed_with_its_meaning():
    table = page("methods").partition("## Metrics")[2].partition("## ")[0]
    listed = re.findall(r"^\| `(\w+)` \| (.*?) \|", table, re.M)
    assert listed == [(metric.name, metric.meaning) for metric in METRICS.values()]


def test_every_rule_and_exported_field_is_listed():
    assert set(RULES) <= set(code_in(page("alerts"), page("feeds")).split())
    for fields in FIELDS.values():
        assert f"`{' '.join(fields)}`" in page("commands")


def test_the_stated_limits_are_the_real_ones():
    table = page("input").partition("## Limits")[2]
    assert re.findall(r"^\| [^|]+ \| ([\d,]*\d)", table, re.M) == [
        f"{limits.MAX_GROUPS:,}",
        f"{limits.MAX_SLICES:,}",
        f"{limits.MAX_GROUP_NAME:,}",
        f"{limits.MAX_FEATURES:,}",
        f"{limits.MAX_WINDOWS:,}",
        f"{limits.MAX_FILE_BYTES >> 30}",
        f"{limits.MAX_SHEET_CELLS:,}",
        f"{limits.MAX_HEADER:,}",
        f"{limits.FIRST_YEAR}",
    ]
