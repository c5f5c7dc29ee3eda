import pytest

from monitor.config.load import load_config
from monitor.errors import InputError
from tests.support.project import riskwatch
from tests.support.stays import make_stays

DEFAULTS = """
[defaults]
horizon = "30d"
threshold = 0.1
site = "site"
subgroups = ["sex", "age_band"]
[defaults.predictions]
url = "postgresql://reader:s3cret@127.0.0.1/hospital"
connect_args = { sslpassword = "t0ken" }
table = "scores"
id = "stay"
time = "scored_at"
score = "risk"
[defaults.labels]
table = "events"
id = "stay"
[defaults.alerts]
recall_floor = 0.7
early = false
"""


def load(tmp_path, *models, defaults=DEFAULTS):
    text = defaults + "".join(
        f'[[models]]\nname = "m{n}"\n{keys}\n' for n, keys in enumerate(models)
    )
    (tmp_path / "c.toml").write_text(text)
    return load_config(tmp_path / "c.toml").models


def test_a_model_with_defaults_is_the_model_that_spells_them_out(tmp_path):
    spelled = DEFAULTS.replace("[defaults]\n", "").replace("[defaults.", "[models.")
    assert load(tmp_path, "") == load(tmp_path, spelled, defaults="")


def test_a_model_s_own_value_wins_and_reaches_no_other_model(tmp_path):
    own, plain = load(
        tmp_path, 'subgroups = ["race"]\nalerts.recall_floor = 0.5\npredictions.score = "p"', ""
    )
    assert (own.subgroups, own.alerts.recall_floor, own.predictions.score) == (("race",), 0.5, "p")
    assert (own.alerts.early, own.predictions.table) == (False, "scores")
    assert (plain.subgroups, plain.alerts.recall_floor) == (("sex", "age_band"), 0.7)


def test_another_way_of_saying_one_thing_replaces_the_default(tmp_path):
    query, file, server, top, siteless = load(
        tmp_path,
        'predictions.query = "SELECT 1"',
        'predictions.path = "p.csv"\nlabels.path = "l.csv"',
        'predictions.url = "postgresql://127.0.0.1/other"',
        "top = { count = 5 }",
        'site = ""\nalerts.recall_floor = ""',
    )
    assert query.predictions.table is None and query.predictions.url
    assert (file.predictions.url, file.predictions.table, file.labels.table) == (None, None, None)
    assert not server.predictions.connect_args and not server.labels.connect_args
    assert (top.threshold, siteless.site, siteless.alerts.recall_floor) == (None, None, None)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("horizon =", "horizn =", 'defaults: unknown key "horizn". Did you mean "horizon"'),
        ('"30d"', '"a month"', r"not a duration.*From \[defaults\] it takes: horizon"),
        ("early =", "erly =", r'unknown key "erly".*From \[defaults\] it takes: .*alerts.erly'),
        ("[defaults", "[default", 'Did you mean "defaults"'),
        ("[defaults]", "[[defaults]]", "single brackets"),
    ],
)
def test_a_slip_is_traced_to_the_defaults(tmp_path, old, new, said):
    with pytest.raises(InputError, match=said):
        load(tmp_path, "", defaults=DEFAULTS.replace(old, new))


def test_twenty_models_share_a_source_and_check_says_where_each_value_came_from(project):
    shared = project.load(make_stays(2, 60)).model()
    shared["predictions"]["connect_args"] = {"timeout": 4321}
    models = [{"name": f"m{n}", "threshold": 0.1 + n / 100, "trailing": 2} for n in range(20)]
    project.configure(top={"defaults": shared | {"name": None}, "models": models})
    assert [model.threshold for model in project.config.models] == [m["threshold"] for m in models]
    said = riskwatch("check", "--config", project.config_file, "--model", "m5").out
    assert 'predictions.table = "predictions": from [defaults]' in said
    assert "threshold = 0.15" in said and "from the model, in place of [defaults]" in said
    assert "trailing = 2: from the model\n" in said
    assert "predictions.url: from [defaults]" in said and "4321" not in said
