"""`evaluate` takes no stay for a negative before its horizon has passed."""

import pandas as pd
import pytest

import monitor
from tests.support.project import riskwatch
from tests.support.stays import make_stays, up_to_now

STAYS = make_stays(weeks=8, per_week=500)
COLUMNS = {"episode": "stay", "time": "scored_at", "event_time": "readmitted_at", "horizon": "30d"}
HORIZON = pd.Timedelta(days=30)


def extracted(stays, moment):
    is_seen = stays["readmitted"] & (stays["readmitted_at"] <= moment)
    rows = stays.assign(readmitted_at=stays["readmitted_at"].where(is_seen))
    return rows[rows["scored_at"] <= moment]


def measured(rows, **options):
    found = monitor.evaluate(rows, "score", threshold=0.1, **COLUMNS, **options)
    ratio = found.set_index("metric").loc["observed_expected"]
    return ratio["value"], ratio["n"], found.attrs["findings"]


@pytest.mark.parametrize("when", ["long ago", "just now", "shifted to 2150"])
def test_stays_that_were_too_new_at_the_extract_have_no_outcome(when):
    stays = up_to_now(STAYS) if when == "just now" else STAYS
    if when == "shifted to 2150":
        shift = pd.Timestamp("2150-01-01") - pd.Timestamp("2025-01-01")
        stays = stays.assign(**{c: stays[c] + shift for c in ("scored_at", "readmitted_at")})
    end = stays["scored_at"].max()
    finished = stays[stays["scored_at"] + HORIZON <= end]
    ratio, counted, findings = measured(extracted(stays, end))
    assert ratio == pytest.approx(finished["readmitted"].sum() / finished["score"].sum(), abs=1e-5)
    assert (counted, list(findings.values())) == (len(finished), [len(stays) - len(finished)])


def test_a_table_whose_outcomes_are_all_in_loses_no_stay():
    _, counted, findings = measured(extracted(STAYS, pd.Timestamp("2026-01-01")))
    assert (counted, findings) == (len(STAYS), {})


def test_an_extract_that_is_shorter_than_the_horizon_is_refused():
    with pytest.raises(monitor.InputError, match="No stay's horizon had passed by 2025-01-2"):
        measured(extracted(STAYS, pd.Timestamp("2025-01-27")))


def test_the_time_of_the_extract_can_be_given(tmp_path):
    end = pd.Timestamp("2025-03-20")
    rows, finished = extracted(STAYS, end), (STAYS["scored_at"] + HORIZON <= end).sum()
    assert measured(rows, as_of=end.date())[1] == finished
    rows.to_csv(tmp_path / "s.csv")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in COLUMNS.items()]
    said = riskwatch(
        "evaluate", tmp_path / "s.csv", "--score=score", "--threshold=0.1", "--as-of=2025-03-20",
        *flags,
    )  # fmt: skip
    assert f"{len(STAYS) - finished:,} × stay with no outcome" in said.err
