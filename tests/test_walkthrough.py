"""Runs the commands on the first tutorial page, and holds the page to what they print."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

from monitor.config.timeline import Change
from tests.support.project import riskwatch

PAGE = (Path(__file__).parents[1] / "docs/tutorial/first-look.md").read_text(encoding="utf-8")


def steps():
    for block in re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, shown = step.partition("\n")
            yield shlex.split(command), shown


def without_figures(text):
    """They move with the day of the week on which the demo is made."""
    return " ".join(re.sub(r"\d[\d.,]*", "#", text).split())


def test_every_command_prints_what_the_page_shows(demo_config, tmp_path, monkeypatch):
    made, entered, *rest = steps()
    assert (made[0], entered[0]) == (["riskwatch", "demo"], ["cd", "riskwatch-demo"])
    monkeypatch.chdir(shutil.copytree(demo_config.parent, tmp_path / "riskwatch-demo"))
    assert {words[1] for words, _ in rest} == {
        "alerts",
        "explain",
        "misses",
        "threshold",
        "recalibrate",
        "compare",
    }
    for words, shown in rest:
        result = riskwatch(*words[1:])
        assert result.code == 0, result.err
        unread = without_figures(result.out)
        for part in filter(None, map(without_figures, shown.split("..."))):
            assert part in unread
            unread = unread.partition(part)[2]
    assert len(Path("review.csv").read_text().splitlines()) == 1 + 25


def test_the_change_that_the_page_records_is_valid():
    (change,) = tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])["models"][
        "changes"
    ]
    assert f"threshold of {Change(**change).threshold} flags" in PAGE
