import shutil

import pandas as pd
import pytest

from monitor.alerts.rules import PAGING_RULES
from tests.support.project import riskwatch


def test_real_stays_give_a_plain_scripts_figures_and_no_page_about_the_model(real_data, tmp_path):
    folder = shutil.copytree(real_data.parent / "sepsis", tmp_path / "sepsis")
    config = ("--config", folder / "riskwatch.toml")
    assert riskwatch("run", "--as-of", "2026-04-01", *config).code == 0
    found = pd.DataFrame(riskwatch("export", "metrics", "--period", "trailing", *config).json())
    both = pd.read_csv(folder / "expected.csv").merge(
        found, "left", ["dimension", "group", "metric"]
    )
    assert list(both["value_y"]) == pytest.approx(list(both["value_x"]), abs=1e-5)
    alerts = riskwatch("export", "alerts", *config).json()
    assert not [a for a in alerts if a["rule"] in PAGING_RULES]
    assert {a["rule"] for a in alerts} <= {"predictions_quiet", "blind"}  # the data ends
