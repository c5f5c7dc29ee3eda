"""The review lays a fault where it lies, and names the input that went wrong."""

import numpy as np
import pytest

import monitor
from tests.support.project import Project
from tests.support.reports import Page
from tests.support.stays import make_stays, week


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    """From week 4, an input reads 0 at South, and the scores there fall with it."""
    stays, rng = make_stays(10, 900, seed=3), np.random.default_rng(0)
    stays["sedatives"] = rng.poisson(1, len(stays))
    stays["ward"] = rng.choice(["A", "B"], len(stays))
    broken = (stays["site"] == "South") & (stays["scored_at"] >= week(4))
    stays.loc[broken, "score"] /= 4
    stays.loc[broken, "sedatives"] = 0
    project = Project(tmp_path_factory.mktemp("causes")).load(stays)
    project.configure(
        reference={"start": week(0), "end": week(4)},
        subgroups=["ward"],
        features={"numeric": ["sedatives"]},
    ).run(week(16))
    found = monitor.review(project.config_file, start=week(4).date(), end=week(10).date())
    return Page(found.attrs["html"])


def test_a_sites_fault_is_not_laid_on_the_groups_that_it_drags_down(review):
    told, _, echoes = review.sections["ranking"].partition("The faults above may explain")
    assert "Recall at South is" in told and "ward" not in told
    assert "observed over expected for ward A and for ward B" in echoes


@pytest.mark.parametrize("section", ["ranking", "model-1-timeline"])
def test_the_input_that_went_wrong_is_named(review, section):
    assert "the input sedatives had shifted at South" in review.sections[section]
