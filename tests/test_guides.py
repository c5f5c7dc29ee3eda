"""The configs in the manual's guides, loaded as a reader would paste them, on synthetic rows."""

import re
from pathlib import Path

import pytest

from monitor.config.load import load_config
from tests.support.project import riskwatch
from tests.support.stays import make_stays, split

DOCS = Path(__file__).parents[1] / "docs"
SECRETS = ("SMTP_PASSWORD", "RISKWATCH_CLIENT_SECRET")


def configs(page):
    return re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)


@pytest.fixture
def paste(project, monkeypatch):
    for name in ("WAREHOUSE_URL", "RISKWATCH_PREDICTIONS_URL"):
        monkeypatch.setenv(name, project.source_url)

    def write(*parts):
        project.config_file.write_text("\n".join(parts))
        return load_config(project.config_file)

    return write


def test_two_models_share_their_defaults_and_check_says_so(project, paste):
    scores, events = split(make_stays(2, 200))
    scores = scores.rename(columns={"score": "readmission_risk"}).assign(fall_risk=scores["score"])
    project.write(scores=scores, readmissions=events, falls=events)
    readmission, falls = paste(*configs("how-to/many-models.md")).models
    assert {(m.predictions.table, m.threshold) for m in (readmission, falls)} == {("scores", 0.1)}
    assert (readmission.horizon.days, readmission.site) == (30, "site")
    assert (falls.horizon.days, falls.site) == (7, None)

    checked = riskwatch("check", "--config", project.config_file, "--model", "falls")
    assert checked.code == 0, checked.out
    assert 'predictions.table = "scores": from [defaults]' in checked.out
    assert 'horizon = "7d": from the model, in place of [defaults]' in checked.out


def test_the_guides_add_to_the_tutorial_s_config(paste, monkeypatch):
    for name in SECRETS:
        monkeypatch.setenv(name, "a secret")
    monkeypatch.setenv("PAGERDUTY_URL", "pagerduty://integration@key")
    start, entra = configs("how-to/sign-in.md")
    parts = [
        *configs("tutorial/your-own-model.md"),
        *configs("how-to/review.md"),
        *configs("how-to/notifications.md"),
    ]
    config = paste(*parts, start)
    (model,) = config.models
    assert model.card.owner and model.report.sites and model.alerts.recall_floor == 0.7
    assert len(config.channels) == len(config.service.access) == 2

    with_entra = re.sub(r"\[service.sign_in\].*?\n\n", entra, start, flags=re.S)
    assert paste(*parts, with_entra).service.sign_in.groups_claim == "roles"
