"""What the search for pockets, the explanations and joint drift add to a run, in CPU seconds."""

import argparse
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import workload
from benchmarks.speed import OUTCOME
from tests.support.project import Project

WEEKS, ROWS_A_WEEK, FAULT_BEGINS = 52, 2000, 36


def hospital(folder, inputs, has_fault):
    """With a fault, the odds of the outcome triple in a pocket of the last two inputs."""
    rng = np.random.default_rng(0)
    stays = pd.concat(workload.week_of_stays(week, ROWS_A_WEEK) for week in range(WEEKS))
    shared = rng.normal(size=len(stays))
    more = {
        f"x{n}": (shared * (n % 2) + rng.normal(size=len(stays))).round(2)
        for n in range(inputs - 5)
    }
    stays, numeric = (
        pd.concat([stays.reset_index(drop=True), pd.DataFrame(more)], axis=1),
        [*workload.NUMERIC, *more],
    )
    if has_fault:
        inside = (stays[numeric[-2:]] > stays[numeric[-2:]].quantile(0.7)).all(axis=1)
        risk = 3 * stays["score"] / (1 + 2 * stays["score"])
        stays.loc[inside & (stays["week"] >= FAULT_BEGINS), "label"] = 1 * (
            rng.random(len(stays)) < risk
        )
    project = Project(Path(tempfile.mkdtemp(dir=folder)))
    project.write(
        predictions=stays.drop(columns=OUTCOME),
        labels=stays.loc[stays["label"] == 1, ["stay", *OUTCOME[1:]]],
    )
    project.sql("CREATE INDEX by_time ON predictions (scored_at)")
    return project.configure(
        threshold=workload.THRESHOLD,
        reference={"start": workload.FIRST_DAY, "end": workload.FIRST_DAY + pd.Timedelta(weeks=13)},
        subgroups=list(workload.GROUPS)[1:],
        features={"numeric": numeric, "categorical": ["source"]},
        alerts={"recall_floor": 0.7},
    )


def seconds(project, searching):
    """Of a first run, and of the next day's."""
    for file in project.folder.glob("riskwatch.db*"):
        file.unlink()
    # With no plan, no joint counts are made, and so nothing is searched.
    without = mock.patch("monitor.measure.features.joint_plan", return_value=None)
    found = []
    with nullcontext() if searching else without:
        for days in (-1, 0):
            start = time.process_time()
            project.run(workload.FIRST_DAY + pd.Timedelta(weeks=WEEKS, days=days))
            found.append(time.process_time() - start)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, nargs="+", default=[5, 200])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Inputs | Fault | First run, without and with | The next day's | Pockets that page |")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for inputs in options.inputs:
            for has_fault in (False, True):
                project = hospital(folder, inputs, has_fault)
                turns = [
                    [seconds(project, on) for on in (False, True)] for _ in range(options.repeats)
                ]
                cells = (
                    "{:.1f} and {:.1f}".format(
                        *(median(turn[on][run] for turn in turns) for on in (0, 1))
                    )
                    for run in (0, 1)
                )
                named = [a.slice.group for a in project.snapshot().firing if a.slice.is_pocket]
                print(f"| {inputs} | {has_fault} | {' | '.join(cells)} | {named} |", flush=True)


if __name__ == "__main__":
    main()
