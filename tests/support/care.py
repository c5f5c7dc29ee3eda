"""A synthetic hospital in which care prevents flagged events, and what is true without it."""

import numpy as np
from scipy.special import expit, logit, ndtr

from monitor.decisions.comparing import compare_challengers
from monitor.decisions.thresholds import Goal, choose_thresholds
from monitor.results.slices import OVERALL
from tests.support.counted import Counted
from tests.support.stays import THRESHOLD, make_stays, week
from tests.support.timelines import from_week

_MEAN, _SPREAD = -2.2, 1.1  # of the log-odds in `make_stays`
_NORMAL = np.linspace(-6, 6, 24_001)
_RISKS = expit(_MEAN + _SPREAD * _NORMAL)
_EVENTS = _RISKS * np.exp(-(_NORMAL**2) / 2)
TARGET = 0.7
PREVENTED = 0.6  # of treated stays' events


def as_score(risk, kind):
    """A rank is the percentile of the risk."""
    return risk if kind == "probability" else 100 * ndtr((logit(risk) - _MEAN) / _SPREAD)


def true_recall(threshold, kind="probability"):
    return _EVENTS[as_score(_RISKS, kind) >= threshold].sum() / _EVENTS.sum()


def give_care(stays, rng, share, since, prevented=PREVENTED):
    is_due = from_week(stays, since) & (stays["score"] >= THRESHOLD)
    treated = is_due & (rng.random(len(stays)) < share)
    is_prevented = treated & (rng.random(len(stays)) < prevented)
    return stays.assign(treated=treated, readmitted=stays["readmitted"] & ~is_prevented)


def hospital(stays, kind="probability", has_reference=True, **keys):
    """Ten weeks whose outcomes are all in. The first six are the reference, if there is one."""
    scores = {name: as_score(stays[name], kind) for name in ("score", "rival") if name in stays}
    settings = {
        "threshold": float(as_score(THRESHOLD, kind)),
        "score_kind": kind,
        "reference": {"start": week(0), "end": week(6)} if has_reference else None,
        "predictions": {"intervention": "treated"},
    }
    return Counted().load(stays.assign(**scores)).configure(**settings | keys).run(week(17))


def recall_and_threshold(seed, kind, has_reference, share=0.9, since=6, per_week=2000):
    """The headline recall with care allowed for, and the thresholds that are found for `TARGET`."""
    stays = give_care(
        make_stays(10, per_week, seed), np.random.default_rng([seed, 1]), share, since
    )
    judged = hospital(stays, kind, has_reference)
    found = choose_thresholds(judged.cohort(), Goal(recall=TARGET))
    return judged.snapshot().trailing.slices[OVERALL].metrics, found


def with_two_scores(seed, rival_error, per_week=2000):
    """Each score sees the true risk through an error of its own. The champion's is 0.7."""
    stays, rng = make_stays(10, per_week, seed), np.random.default_rng([seed, 2])
    beyond_usual = logit(stays["score"]) - _MEAN

    def seen_with(error):
        shrinking = _SPREAD**2 / (_SPREAD**2 + error**2)
        return expit(_MEAN + shrinking * (beyond_usual + rng.normal(0, error, len(stays))))

    return stays.assign(score=seen_with(0.7), rival=seen_with(rival_error))


def verdicts(seed, rival_error, kind="probability", share=0.9, **keys):
    """On the challenger's ROC-AUC, and on its recall at equal volume."""
    rng = np.random.default_rng([seed, 3])
    stays = give_care(with_two_scores(seed, rival_error), rng, share, since=6)
    cohort = hospital(stays, kind, challengers=["rival"], site=None, **keys).cohort()
    found = {(c.metric, c.at): c.verdict for c in compare_challengers(cohort)[0].comparisons}
    return found["roc_auc", "own_threshold"], found["recall", "equal_volume"]
