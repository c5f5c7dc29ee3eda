"""Simulations with a known truth for thresholds, comparisons and recalibration.

Name some of thresholds, compare, delong, recalibrate and care to run only those.
"""

import sys
from collections import Counter
from itertools import product

import numpy as np

import monitor
from monitor.pipeline.workers import on_one_thread
from monitor.stats.intervals import Z95
from tests.support import care as cared_for
from tests.support import decisions as simulated
from tests.support.stays import THRESHOLD

_OF_CARE = (
    "observed {:.3f}, allowing for care {:.3f}, interval holds the truth {:.0%}; true recall of "
    "the proposed threshold {:.3f}, and the cautious one meets the target {:.0%}"
)
COMPARED = ("roc_auc", "average_precision", "brier", "recall", "precision", "observed_expected")


def thresholds(runs: int = 4000) -> None:
    print(f"Runs of {runs} in which the true recall is at least 0.70")
    for subjects, repeats in ((300, 1), (1000, 1), (5000, 1), (1000, 5)):
        plain, cautious = simulated.thresholds_meeting_target(runs, subjects, repeats)
        print(f"  {subjects} patients x {repeats}: plain {plain:.1%}, cautious {cautious:.1%}")


def compare(runs: int = 1000) -> None:
    print(f"Runs of {runs} in which two equally good models are called different")
    for subjects, repeats, likeness in (
        (300, 1, 0.8),
        (2000, 1, 0.8),
        (2000, 1, 0.99),
        (1000, 5, 0.8),
    ):
        shares = simulated.called_different(
            runs, COMPARED, subjects=subjects, repeats=repeats, likeness=likeness
        )
        listed = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
        print(f"  {subjects} patients x {repeats}, correlation {likeness}: {listed}")


def delong(runs: int = 40) -> None:
    print(f"Width of the ROC-AUC difference's interval over DeLong's, in {runs} runs")
    rng = np.random.default_rng(0)
    for rows in (2000, 20_000):
        for likeness in (0.5, 0.9, 0.99, 0.999):
            ratios = []
            for _ in range(runs):
                frame = simulated.two_models(rng, rows, likeness=likeness)
                ours = simulated.compared(frame, ["roc_auc"])["roc_auc"].estimate
                _, error = simulated.delong(frame["outcome"], frame["score"], frame["rival"])
                ratios.append((ours.ci_high - ours.ci_low) / (2 * Z95 * error))
            print(
                f"  {rows} rows, correlation {likeness}: mean {np.mean(ratios):.2f}, "
                f"from {min(ratios):.2f} to {max(ratios):.2f}"
            )


def recalibrate(runs: int = 100, rows: int = 8000) -> None:
    print(f"What is recommended in {runs} runs of {rows} rows, by the update that is truly needed")
    rng = np.random.default_rng(0)
    for needed, truth in simulated.TRUTHS.items():
        recommended: Counter[str] = Counter()
        for _ in range(runs):
            frame = simulated.miscalibrated(rng, rows, truth)
            found = monitor.recalibrate(monitor.from_frame(frame, "score", "outcome"))
            recommended[found.loc[found["recommended"], "update"].iloc[0]] += 1
        print(f"  {needed}: {dict(recommended.most_common())}")


def care(runs: int = 60) -> None:
    print(f"Under care, in {runs} runs. The true recall is {cared_for.true_recall(THRESHOLD):.3f}")
    for kind, has_reference, (share, since) in product(
        ("probability", "rank"), (True, False), ((0.9, 6), (0.9, 0), (1.0, 0))
    ):
        rows = []
        for seed in range(runs):
            figures, found = cared_for.recall_and_threshold(seed, kind, has_reference, share, since)
            recall = figures["recall_without_care"]
            plain, cautious = (
                cared_for.true_recall(found.choices[name].threshold, kind)
                for name in ("recall", "cautious")
            )
            covers = recall.ci_low <= cared_for.true_recall(THRESHOLD) <= recall.ci_high
            is_met = cautious >= cared_for.TARGET
            rows.append((figures["recall"].value, recall.value, covers, plain, is_met))
        print(
            f"  {kind}, {'a' if has_reference else 'no'} reference, {share:.0%} treated from week "
            f"{since}: " + _OF_CARE.format(*np.mean(rows, axis=0))
        )
    for kind, share in product(("probability", "rank"), (0.9, 1.0)):
        for name, error in (("equal", 0.7), ("better", 0.4)):
            found = np.array([cared_for.verdicts(s, error, kind, share) for s in range(runs)])
            better, worse = ((found == one).mean(axis=0).round(2) for one in ("better", "worse"))
            print(f"  {kind}, {share:.0%} treated, {name} challenger: {better=}, {worse=}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (thresholds, compare, delong, recalibrate, care)}
    for name in sys.argv[1:] or parts:
        on_one_thread(parts[name])
