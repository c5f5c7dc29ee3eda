"""A model that has left the config has no firing alerts, and another config's are left alone."""

from datetime import UTC, datetime, timedelta

import pytest

from monitor.pipeline.departures import close_departed_models
from tests.support.mail import Receiver
from tests.support.project import Project
from tests.support.stays import make_stays, week

STAYS = make_stays(weeks=9, per_week=150)
# North's feed stops in week 6, which has paged by week 8.
STAYS = STAYS[(STAYS["site"] != "North") | (STAYS["scored_at"] < week(6))]


def states(project):
    query = "SELECT DISTINCT state FROM riskwatch_alerts WHERE model = 'readmission'"
    return [state for (state,) in project.stored(query)]


def run(project):
    assert project.command("run", "--as-of", week(8)).code == 0


@pytest.mark.parametrize(
    ("before", "after"),
    [({}, {}), ({"sites": ["North"]},) * 2, ({"models": ["readmission"]}, {"models": ["renamed"]})],
)
def test_a_renamed_models_pages_are_closed_once_and_open_again_if_it_returns(
    project, before, after
):
    def threads(kind):
        posts = (post.json for post in hook.posts if post.json["model"] == "readmission")
        return sorted(post["thread"] for post in posts if post["kind"] == kind)

    with Receiver() as hook:
        channel = {"name": "hook", "url": hook.url, "severities": ["page"]}
        run(project.load(STAYS).configure({"channels": [channel | before]}))
        opened = threads("page")
        assert opened and states(project) == ["firing"]
        for _ in range(2):
            run(project.configure({"channels": [channel | after]}, name="renamed"))
            assert (states(project), threads("resolved")) == (["unwatched"], opened)
        hook.posts.clear()
        project.configure({"channels": [channel | before]})
        assert project.command("run", "--as-of", week(8.25)).code == 0
        assert (states(project), threads("page")) == (["firing"], opened)


def test_a_model_of_another_config_is_left_alone_until_nothing_runs_it(project, tmp_path):
    run(project.load(STAYS))
    (tmp_path / "other").mkdir()
    other = Project(tmp_path / "other", project.source_url, project.store_url)
    run(other.configure(name="sepsis"))
    for days, state in ((7, "firing"), (9, "unwatched")):
        close_departed_models(other.config, other.store, datetime.now(UTC) + timedelta(days=days))
        assert states(project) == [state]


def test_running_one_model_of_several_ends_none_of_the_others_alerts(project):
    run(project.load(STAYS).configure({"models": [project.model(), project.model(name="b")]}))
    assert project.command("run", "--as-of", week(8), "--model", "b").code == 0
    assert states(project) == ["firing"]
