import re

from tests.real_data.test_readmission import deployment
from tests.support.reports import Page


def test_the_report_shows_the_standing_faults_and_a_shareable_one_no_small_count(
    real_data, tmp_path
):
    project = deployment(real_data, tmp_path)
    assert project.command("run", "--as-of", "2025-07-01").code == 0
    full, shared = Page.of(project), Page.of(project, shareable=True)
    for page in (full, shared):
        assert "Calibration slope is off overall Standing gap" in page.sections["summary"]
        assert "Paging" not in page.text
        assert len(page.html.encode()) < 1_500_000

    small_count = r"\[10-20\) (Standing gap )?\d+ ([1-9]|10) not enough data"
    assert re.search(small_count, full.sections["groups"])
    assert not re.search(small_count, shared.sections["groups"])
