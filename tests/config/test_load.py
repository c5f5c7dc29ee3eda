from datetime import date, timedelta

import pytest

from monitor.config.load import load_config
from monitor.errors import InputError

CONFIG = """
[[models]]
name = "readmission"
threshold = 0.11
horizon = "30d"
site = "hospital"
subgroups = ["sex", ["hospital", "sex"]]

[models.predictions]
url = "sqlite:///data/hospital.db"
table = "predictions"
id = "stay"
time = "scored_at"
score = "score"

[models.labels]
table = "readmissions"
id = "stay"
"""


def load(folder, old="", new="", more=""):
    (folder / "riskwatch.toml").write_text(CONFIG.replace(old, new) + more)
    return load_config(folder / "riskwatch.toml")


def test_paths_start_at_the_configs_folder_and_labels_share_the_database(tmp_path):
    config = load(tmp_path)
    (model,) = config.models
    assert config.store.url.get_secret_value() == f"sqlite:///{tmp_path}/riskwatch.db"
    assert model.labels.url.get_secret_value() == f"sqlite:///{tmp_path}/data/hospital.db"
    assert model.horizon == timedelta(days=30)
    assert model.dimensions == {
        "site": ("hospital",),
        "sex": ("sex",),
        "site*sex": ("hospital", "sex"),
    }


def test_a_config_saved_on_windows_is_the_same_config(tmp_path):
    clean = load(tmp_path)
    (tmp_path / "riskwatch.toml").write_text(CONFIG, encoding="utf-8-sig", newline="\r\n")
    assert load_config(tmp_path / "riskwatch.toml") == clean


def test_the_environment_is_read_and_kept_out_of_reprs(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_PASSWORD", "hunter2")
    config = load(
        tmp_path, "sqlite:///data/hospital.db", "postgresql://u:${SOURCE_PASSWORD}@127.0.0.1/d"
    )
    assert "hunter2" in config.models[0].labels.url.get_secret_value()
    assert "hunter2" not in repr(config)


def test_history_keeps_the_threshold_of_its_day(tmp_path):
    changes = "".join(
        f'[[models.changes]]\ndate = {day}\nnote = "n"\nthreshold = {value}\n'
        for day, value in (("2025-06-01", 0.3), ("2025-03-01", 0.2))
    )
    (model,) = load(tmp_path, more=changes).models
    assert [model.policy_on(date(2025, m, 1)).threshold for m in (2, 3, 7)] == [0.11, 0.2, 0.3]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (
            "threshold",
            "treshold",
            'models["readmission"]: unknown key "treshold". Did you mean "threshold"?',
        ),
        ('score = "score"', "", 'models["readmission"].predictions: give "score", or "flag"'),
        ('"30d"', "30", 'horizon: "30" is not a duration'),
        ("0.11", "11", "threshold 11 is outside 0-1"),
        ("0.11", "nan", "threshold"),
        ("threshold = 0.11", "", 'give a "threshold"'),
        ("horizon", 'timezone = "Europe/Londn"\nhorizon', 'Did you mean "Europe/London"?'),
        ("horizon", 'window = "year"\nhorizon', "'day', 'week' or 'month'"),
        ("[[models]]", "[models]", "must be a list"),
        ('["sex",', '["stay",', '"stay" identifies a row or a person'),
        ("data/hospital", "${NOT_SET_ANYWHERE}", "${NOT_SET_ANYWHERE}, which is not set"),
        ("data/hospital", "C:\\Users\\data", "Put a Windows path in 'single quotes'"),
        ('table = "predictions"', 'table = "p"\nquery = "q"', "exactly one of"),
        ('time = "scored_at"', 'time = "t"\nepisode = "e"', '"episode" needs pick'),
        (
            '"readmissions"\nid',
            '"readmissions"\ntime = "t"\nsubject',
            "predictions need that key too",
        ),
    ],
)
def test_a_mistake_is_named_with_its_place_and_fix(tmp_path, old, new, says):
    with pytest.raises(InputError) as error:
        load(tmp_path, old, new)
    assert says in str(error.value)


def test_a_rule_on_an_unknown_metric_suggests_the_nearest(tmp_path):
    with pytest.raises(InputError, match='Did you mean "roc_auc"'):
        load(tmp_path, more='[[models.alerts.rules]]\nmetric = "rocauc"\nbelow = 0.7\n')
