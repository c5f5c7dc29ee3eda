"""How often the 95% intervals hold the truth, which a normal model of scores gives exactly."""

import argparse

import numpy as np
from scipy.special import ndtr, ndtri
from threadpoolctl import threadpool_limits

from monitor.stats.measure import measure
from monitor.stats.metrics import METRICS
from monitor.stats.sample import Sample
from monitor.stats.totals import Totals

SEPARATION = 1.1  # between the mean scores of events and non-events, in standard deviations
NON_EVENTS_PER_EVENT = 9
CUT = SEPARATION - ndtri(0.75)
LIKENESS = 0.8  # correlation between the scores of one patient

_EVENT_SCORES = SEPARATION + ndtri((np.arange(200_000) + 0.5) / 200_000)
_RECALLS, _FALSE_RATES = ndtr(SEPARATION - _EVENT_SCORES), ndtr(-_EVENT_SCORES)
TRUTH = {
    "recall": 0.75,
    "roc_auc": ndtr(SEPARATION / np.sqrt(2)),
    "average_precision": np.mean(_RECALLS / (_RECALLS + NON_EVENTS_PER_EVENT * _FALSE_RATES)),
}


def coverage(events, rows_a_patient, runs, seed=0):
    """Patients with an event number `events` on average. Runs with no interval are not counted."""
    rng = np.random.default_rng([seed, events, rows_a_patient])
    covered = []
    for _ in range(runs):
        patients = events * (1 + NON_EVENTS_PER_EVENT)
        outcome = np.repeat(rng.random(patients) < events / patients, rows_a_patient)
        shared = np.repeat(rng.normal(size=patients), rows_a_patient)
        noise = np.sqrt(LIKENESS) * shared + np.sqrt(1 - LIKENESS) * rng.normal(size=len(shared))
        score = SEPARATION * outcome + noise
        subject = np.repeat(rng.integers(0, 2**63, patients), rows_a_patient).astype(np.uint64)
        sample = Sample(score, score >= CUT, outcome.astype(np.int8), subject)
        found = measure(Totals(sample.ranked()), [METRICS[name] for name in TRUTH])
        covered.append(
            [
                np.nan if e.ci_low is None else e.ci_low <= TRUTH[name] <= e.ci_high
                for name, e in found.items()
            ]
        )
    return dict(zip(TRUTH, np.nanmean(np.array(covered, float), axis=0), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    print("| Events | Rows a patient | Recall | ROC-AUC | Average precision |")
    with threadpool_limits(1):
        for rows_a_patient in (1, 5):
            for events in (10, 30, 100, 1000):
                shares = coverage(events, rows_a_patient, runs).values()
                print(f"| {events} | {rows_a_patient} |", *(f"{s:.1%} |" for s in shares))


if __name__ == "__main__":
    main()
