"""The declarations, held to the runbook and to the store."""

import re
from pathlib import Path

import pytest

import monitor
from monitor.alerts.rules import PAGING_RULES, RULES, WARNING_RULES
from monitor.config.load import load_config
from monitor.stats.metrics import METRICS
from monitor.store.database import Store
from monitor.store.snapshots import load_snapshot
from monitor.text.alerts import summary

RUNBOOK = (Path(__file__).parents[2] / "docs/runbook.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("rule", PAGING_RULES.values(), ids=PAGING_RULES)
def test_a_paging_rule_has_a_section_of_the_runbook(rule):
    assert f"### {rule.runbook}\n" in RUNBOOK


@pytest.mark.parametrize("rule", WARNING_RULES.values(), ids=WARNING_RULES)
def test_a_warning_has_a_row_of_the_runbook(rule):
    (row,) = (line for line in RUNBOOK.splitlines() if line[:1] == "|" and f"`{rule.name}`" in line)
    assert row.endswith(f"| {rule.runbook} |")


def test_a_rule_names_a_real_metric():
    assert {rule.metric for rule in RULES.values()} <= {None, *METRICS}


def test_stored_figures_give_the_stored_words(demo_config):
    config = load_config(demo_config)
    with Store(config.store.url).reading() as connection:
        alerts = load_snapshot(connection, "readmission").alerts
    assert {type(alert.figures).__name__ for alert in alerts} >= {"Harm", "Departure"}
    assert [summary(config.models[0], a) for a in alerts] == [a.summary for a in alerts]


def test_nothing_outside_the_rules_tests_a_rules_name():
    """Some names are also a metric's, or a plain word, and are looked for beside `.rule` alone."""
    package = Path(monitor.__file__).parent
    plain = {*METRICS, "blind", "drift", "pocket"}
    names = [rf'"{n}"' if n not in plain else rf'\.rule (?:[!=]=|in) .*"{n}"' for n in RULES]
    pattern = re.compile("|".join([*names, r"\.rule [!=]= [A-Z_]+\.name", r"\.rule\.startswith"]))
    outside = (path for path in package.rglob("*.py") if "rules" not in path.parts[-3:-1])
    assert [path.name for path in outside if pattern.search(path.read_text("utf-8"))] == []
