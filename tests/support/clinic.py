"""A synthetic clinic that works on weekdays, and scores each visit on its morning."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.support.stays import FIRST_MONDAY, week


def make_visits(weeks, per_day=150, seed=0, shut=()):
    """Every visit has a `status`, written that evening."""
    rng = np.random.default_rng(seed)
    days = pd.bdate_range(FIRST_MONDAY, periods=5 * weeks).difference(pd.to_datetime(list(shut)))
    scored_at = pd.DatetimeIndex(np.repeat(days, per_day)) + pd.Timedelta(hours=7)
    risk = expit(rng.normal(-1.9, 1, len(scored_at))).round(6)
    lot = rng.random(len(risk))
    return pd.DataFrame(
        {
            "stay": np.arange(len(risk)),
            "scored_at": scored_at,
            "score": risk,
            "site": rng.choice(["North", "South", "West"], len(risk)),
            "lot": lot,
            "status": np.where(lot < risk, "No Show", "Completed"),
            "recorded_at": scored_at + pd.Timedelta(hours=12),
        }
    )


def as_clinic(project, visits, labels=None, **keys):
    project.write(
        predictions=visits[["stay", "scored_at", "score", "site"]],
        labels=visits[["stay", "status", "recorded_at"]].dropna(),
    )
    usual = {
        "threshold": 0.15,
        "horizon": "1d",
        "label_lag": "1d",
        "reference": {"start": week(0), "end": week(6)},
        "predictions": {"subject": None},
    }
    status = {"time": None, "value": "status", "positive": "No Show", "negative": "Completed"}
    return project.configure(labels=status | (labels or {}), **usual | keys)
