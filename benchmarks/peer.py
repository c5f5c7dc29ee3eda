"""The standard workload in rapidstats, less average precision. Runs in an environment of its own.

Prints CPU seconds for one week, multiplied by ten: the weeks are alike, and all ten take minutes.
"""

import time
from importlib.metadata import version

import rapidstats

from benchmarks.workload import STANDARD_GROUPS, THRESHOLD, cells, standard_weeks

weeks = standard_weeks()
bootstrap = rapidstats.Bootstrap(iterations=1000, method="percentile", seed=0)
start = time.process_time()
for rows in cells(weeks[0], STANDARD_GROUPS):
    label, score = rows["label"].to_numpy(bool), rows["score"].to_numpy()
    bootstrap.confusion_matrix(label, score >= THRESHOLD)
    bootstrap.roc_auc(label, score)
    bootstrap.brier_loss(label, score)
print((time.process_time() - start) * len(weeks), version("rapidstats"))
