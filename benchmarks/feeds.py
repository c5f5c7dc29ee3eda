"""Faults of the feeds: whether each is named, how soon, and whether anything reads as healthy.

Every case goes through whole runs on a SQLite source, in the ordinary hospital.
"""

import argparse
import itertools
import re
import tempfile
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.stream import CUT, FAULTY_SITE, FIRST_DAY, ONSET, REFERENCE_WEEKS, Case, Stream
from monitor.alerts.rules import PAGING_RULES
from monitor.results.slices import OVERALL, Slice
from monitor.text.verdict import verdict
from tests.support.project import Project

START = pd.Timestamp(FIRST_DAY) + pd.Timedelta(weeks=ONSET)
DAYS = (4, 7, 14, 21, 28, 35, 42, 56, 70)  # after START, on which the monitor runs


def _stays(seed):
    rows = pd.concat(Stream(seed, Case(), ONSET + DAYS[-1] // 7 + 1).frames.values())
    rng, due = np.random.default_rng(seed), rows["time"] + pd.Timedelta(days=30)
    return pd.DataFrame(
        {
            "stay": np.arange(len(rows)),
            "scored_at": rows["time"],
            "score": rows["score"],
            "site": rows["group:site"].astype(object),
            "flagged": rows["flagged"],
            "event": rows["outcome"],
            "happened": rows["event"],
            "recorded": rows["known"].fillna(
                due + pd.to_timedelta(rng.integers(0, 168, len(due)), "h")
            ),
            "lot": rng.random(len(rows)),
        }
    ).reset_index(drop=True)


def _set(table, rows, column, value):
    return table.assign(**{column: table[column].mask(rows, value)})


def _scores(change):
    return lambda p, labels, here: (change(p, here(p) & (p["scored_at"] >= START)), labels)


def _labels(change):
    return lambda p, x, here: (p, change(x, here(x) & (x["recorded"] >= START)))


def _lose_half(labels, rows):
    return labels[~(rows & (labels["event"] == 1) & (labels["lot"] < 0.5))]


def _missed(labels):
    return (labels["event"] == 1) & ~labels["flagged"]


SHORT = ("labels_missing", "label_coverage")
# Each with the rules that name it rightly.
FAULTS = {
    "One score in five is null": (
        ("bad_rows",), _scores(lambda p, at: _set(p, at & (p["lot"] < 0.2), "score", np.nan))),
    "One prediction in five has no time": (
        ("bad_rows",), _scores(lambda p, at: _set(p, at & (p["lot"] < 0.2), "scored_at", pd.NaT))),
    "One prediction in five comes twice": (
        ("bad_rows",), _scores(lambda p, at: pd.concat([p, p[at & (p["lot"] < 0.2)]]))),
    "Half of the predictions stop": (
        ("predictions_low",), _scores(lambda p, at: p[~(at & (p["lot"] < 0.5))])),
    "Predictions stop": (("predictions_quiet",), _scores(lambda p, at: p[~at])),
    "Labels stop": (("labels_quiet",), _labels(lambda x, at: x[~at])),
    "Half of the events stop": (SHORT, _labels(_lose_half)),
    "The same, after a reload rewrites `recorded`": (
        SHORT,
        _labels(lambda x, at: _lose_half(_set(x, x["recorded"] < START, "recorded", START), at))),
    "Unflagged events stop": (SHORT, _labels(lambda x, at: x[~(at & _missed(x))])),
    "Half of the unflagged events match no prediction": (
        ("labels_unmatched",),
        _labels(lambda x, at: _set(x, at & _missed(x) & (x["lot"] < 0.5), "stay", -1 - x["stay"]))),
    "Half of the events are dated a year early": (
        ("bad_rows",),
        _labels(lambda x, at: _set(x, at & (x["event"] == 1) & (x["lot"] < 0.5), "recorded",
                                   x["recorded"] - pd.Timedelta(days=365)))),
}  # fmt: skip


def _project(folder, fault, rank, explicit, site, seed):
    stays = _stays(seed)
    labels = stays if explicit else stays[stays["event"] == 1]
    predictions, labels = FAULTS[fault][1](
        stays, labels, lambda table: (table["site"] == site) | (site is None)
    )
    project = Project(folder).write(
        predictions=predictions[["stay", "scored_at", "score", "site"]],
        labels=labels[["stay", "event", "happened", "recorded"]],
    )
    for table in ("predictions", "labels"):
        project.sql(f"CREATE INDEX {table}_stay ON {table} (stay)")
    kind = {"value": "event", "time": None} if explicit else {"time": "happened"}
    return project.configure(
        threshold=float(1 / (1 + np.exp(-CUT))),
        score_kind="rank" if rank else "probability",
        reference={"start": FIRST_DAY, "end": FIRST_DAY + pd.Timedelta(weeks=REFERENCE_WEEKS)},
        alerts={"recall_floor": 0.7},
        predictions={"subject": None},
        labels={"recorded": "recorded", **kind},
    )


def trial(case):
    """The day it is named. Whether it is placed, reads as healthy after, or blames the model."""
    fault, _, _, site, _ = case
    key, named, placed, relapsed, blamed = Slice("site", site) if site else OVERALL, np.inf, 0, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        project = _project(Path(folder), *case)
        for day in DAYS:
            if named < day < DAYS[-1]:
                continue
            project.run(START + pd.Timedelta(days=day))
            snapshot = project.snapshot(windows=1, curves=False)
            right = [alert for alert in snapshot.firing if alert.rule in FAULTS[fault][0]]
            named = min(named, day) if right else named
            placed = any(alert.slice == key for alert in right)
            relapsed |= (
                named <= day and verdict(project.config.models[0], snapshot).state == "healthy"
            )
            blamed |= any(a.rule in PAGING_RULES and not a.is_suspect for a in snapshot.firing)
    return named, placed, relapsed, blamed


def _span(days):
    low, high = (
        f"{d:.0f}" if np.isfinite(d) else f"over {DAYS[-1]}" for d in (min(days), max(days))
    )
    return low if low == high else f"{low} to {high}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the names of faults")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    print("| Fault | Named | Days, everywhere | At one site | Placed | Healthy after | Blamed |")
    with Pool(options.processes, initializer=threadpool_limits, initargs=(1,)) as pool:
        for number, fault in enumerate(FAULTS):
            if re.search(options.only, fault):
                kinds = itertools.product((False, True), (False, True), (None, FAULTY_SITE))
                cases = [(fault, *kind, 8 * number + n) for n, kind in enumerate(kinds)]
                named, *counts = np.array(pool.map(trial, cases, 1), float).T
                cells = [f"{np.isfinite(named).sum()} of 8", _span(named[::2]), _span(named[1::2])]
                cells += [f"{count.sum():.0f}" for count in counts]
                print(f"| {' | '.join([fault, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
