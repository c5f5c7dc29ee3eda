"""A synthetic model of death within a year, with a known truth."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.support.stays import FIRST_MONDAY, week

THRESHOLD = 0.15  # gives a recall of about 0.75


def make_patients(weeks, per_week=1400, seed=0, effects=None):
    """Scores are calibrated, and about 15% die. `effects` move the log-odds, by week and site."""
    rng, count = np.random.default_rng(seed), weeks * per_week
    days = np.sort(rng.random(count)) * 7 * weeks
    log_odds, site = rng.normal(-2.15, 1.2, count), rng.integers(0, 3, count)
    risk = expit(log_odds + (0 if effects is None else effects[(days // 7).astype(int), site]))
    # Each patient's hazard is constant, so those at higher risk die sooner.
    lives = 365 * np.log1p(-rng.random(count)) / np.log1p(-risk)
    scored_at = FIRST_MONDAY + _days(days)
    died_at = (scored_at + _days(np.minimum(lives, 400))).where(lives < 365)
    return pd.DataFrame(
        {
            "stay": np.arange(count),
            "scored_at": scored_at,
            "score": expit(log_odds).round(6),
            "site": np.array(["North", "South", "West"])[site],
            "sex": rng.choice(["Female", "Male"], count),
            "died_at": died_at,
            "recorded_at": died_at + _days(rng.uniform(0, 7, count)),
        }
    )


def _days(numbers):
    return pd.to_timedelta((numbers * 86400).astype(int), unit="s")


def shuffled(patients, since, seed=0):
    scores, rows = patients["score"].to_numpy().copy(), (patients["scored_at"] >= since).to_numpy()
    scores[rows] = np.random.default_rng(seed).permutation(scores[rows])
    return patients.assign(score=scores)


def in_quarterly_batches(patients, rows=True):
    """Each quarter's deaths are loaded three days after it ends."""
    loaded = patients["died_at"].dt.to_period("Q").dt.end_time.dt.ceil("D") + pd.Timedelta(days=3)
    return patients.assign(recorded_at=patients["recorded_at"].mask(rows & loaded.notna(), loaded))


SETTINGS = {
    "outcome": "death",
    "unit": "patient",
    "threshold": THRESHOLD,
    "horizon": "365d",
    "label_lag": "7d",
    "reference": {"start": week(0).date(), "end": week(13).date()},
}


def as_registry(project, patients, predictions=None, **keys):
    outcome = ["died_at", "recorded_at"]
    project.write(
        predictions=patients.drop(columns=outcome), labels=patients[["stay", *outcome]].dropna()
    )
    return project.configure(
        predictions={"subject": None, **(predictions or {})},
        labels={"time": "died_at"},
        **SETTINGS | keys,
    )
