"""Synthetic stays with inputs, and faults that no configured group marks out."""

import numpy as np
from scipy.special import expit, logit

from monitor.results.alerts import incidents
from tests.support.stays import make_stays, week

SETTINGS = {
    "site": "site",
    "subgroups": ["sex"],
    "reference": {"start": week(0), "end": week(8)},
    "features": {"numeric": ["medications", "stay_days", "age"], "categorical": ["source"]},
}
FAULT_BEGINS = 10


def stays_with_inputs(weeks=24, per_week=1500, seed=0):
    """Longer stays have more medications, and more medications a higher score."""
    stays, rng = make_stays(weeks, per_week, seed), np.random.default_rng([1, seed])
    frailty = (logit(stays["score"]) + 2.2) / 1.1 + rng.normal(size=len(stays))
    return stays.assign(
        medications=(15 + 2 * frailty + rng.normal(0, 4, len(stays))).round().clip(0),
        stay_days=(6 + frailty + rng.normal(0, 1.5, len(stays))).round().clip(1),
    )


def early_on_many_medications(stays):
    """About 8% of stays."""
    return (stays["medications"] > 17) & (stays["stay_days"] <= 5)


def during(stays, first=FAULT_BEGINS, last=1000):
    return stays["scored_at"].between(week(first), week(last), inclusive="left")


def with_odds(stays, rows, odds, seed=0):
    risk = expit(logit(stays["score"]) + np.log(odds))
    drawn = np.random.default_rng([2, seed]).random(len(stays)) < risk
    return stays.assign(readmitted=stays["readmitted"].mask(rows, drawn))


def rows_of(stays, conditions):
    """By plain comparisons, from conditions as tuples or as exported."""
    rows = np.ones(len(stays), bool)
    for one in conditions:
        column, test, value = one.values() if isinstance(one, dict) else one
        values = stays[column]
        rows &= (
            {"<=": values.le, ">": values.gt, "==": values.eq}[test](value)
            if value is not None
            else values.isna()
        )
    return rows


def overlap(stays, key, true):
    named = rows_of(stays, key.conditions)
    return (named & true).sum() / (named | true).sum()


def paging(snapshot):
    return [incident for incident in incidents(snapshot.firing) if incident.pages]
