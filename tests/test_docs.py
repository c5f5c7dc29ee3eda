"""The manual as a whole. `test_reference.py` holds its generated pages to the code."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from monitor.config import limits

ROOT = Path(__file__).parents[1]
FILES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]
PAGES = {path: path.read_text("utf-8") for path in FILES}


def anchors(text):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", text, flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", sorted(PAGES), ids=lambda path: str(path.relative_to(ROOT)))
def test_every_link_leads_somewhere_in_the_plain_files(path):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[path]):
        target = (path.parent / file).resolve() if file else path
        assert target.exists(), file
        assert not anchor or anchor in anchors(PAGES[target]), f"{file}#{anchor}"


def test_the_site_builds_with_no_broken_link_and_can_be_searched(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    index = json.loads((tmp_path / "search/search_index.json").read_text("utf-8"))["docs"]
    indexed = {entry["location"].partition("#")[0] for entry in index}
    assert len(indexed) == len(list(ROOT.glob("docs/**/*.md")))


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\((docs/[\w/-]+\.md)\)", PAGES[ROOT / "README.md"]))
    assert listed == {str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md")}


def test_the_stated_limits_are_the_real_ones():
    table = PAGES[ROOT / "docs/reference/input.md"].partition("## Limits")[2]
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
