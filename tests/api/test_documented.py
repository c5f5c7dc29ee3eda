import inspect
import re
from pathlib import Path

import pytest

import monitor

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = (DOCS / "how-to/python.md").read_text(encoding="utf-8")
REFERENCE = (DOCS / "reference/python.md").read_text(encoding="utf-8")


def test_the_examples_run_and_find_what_their_data_hold():
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)), names)
    assert list(names["recall"]["group"]) == ["all", "North", "South"]
    assert 0 < names["proposed"] < 0.1
    assert names["sql"].startswith("CASE WHEN risk")
    assert names["verdict"] == "better"
    assert len(names["cases"]) == 20


@pytest.mark.parametrize("name", monitor.__all__)
def test_every_public_name_and_argument_is_documented(name):
    code = set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`]+)`+", GUIDE + REFERENCE))))
    thing = getattr(monitor, name)
    arguments = inspect.signature(thing).parameters if inspect.isfunction(thing) else ()
    assert {name, *arguments} <= code
