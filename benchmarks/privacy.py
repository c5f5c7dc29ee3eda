"""Can a reader who keeps a year of everything that is published work out a hidden count?

A synthetic hospital is run once for each window. After each run the reader saves the report, the
API's answers, the gauges and the SQL views. They know how the groups fit together and how large
the hidden cells usually are, and they solve for every cell by weighted least squares.
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from fastapi import FastAPI
from fastapi.testclient import TestClient
from threadpoolctl import threadpool_limits

from monitor.config.model import DEFAULT_MIN_CELL
from monitor.results.slices import OVERALL, Slice
from monitor.server.web import add_web_view
from monitor.stats.shares import CELLS, COUNTS
from tests.support.numbers import numbers
from tests.support.project import Project
from tests.support.reports import Page
from tests.support.service import scraper
from tests.support.stays import THRESHOLD, make_stays

# Which of the four cells of the confusion table each count adds up.
SUMS = dict(zip(CELLS, np.eye(4), strict=True)) | {
    "predictions": np.ones(4),
    "flagged": np.array([1, 1, 0, 0]),
    "positives": np.array([1, 0, 1, 0]),
}
NOISE = 3.1  # the standard deviation in each cell, which the manual tells anyone
PER_WINDOW = 400


class Hospital(NamedTuple):
    subgroups: list
    column: str
    shares: dict[str, float]


HOSPITALS = {
    "a group that is small now and then": Hospital(
        ["sex"], "sex", {"F": 0.49, "M": 0.475, "X": 0.035}
    ),
    "a group that is always small": Hospital(["sex"], "sex", {"F": 0.5, "M": 0.485, "X": 0.015}),
    "small cells of site × sex": Hospital(
        ["sex", ["site", "sex"]], "sex", {"F": 0.47, "M": 0.46, "X": 0.07}
    ),
    "small wards inside sites": Hospital(
        ["ward"], "ward", {"N1": 0.3, "N2": 0.2, "N3": 0.02, "S1": 0.3, "S2": 0.15, "S3": 0.03}
    ),
}


class Fact(NamedTuple):
    start: date
    end: date
    slice: Slice
    count: str
    value: int


@dataclass
class Notes:
    """What the reader has saved. A figure counts as exact unless the views mark it as blurred."""

    published: dict[str, set[Fact]] = field(default_factory=dict)  # by output
    blurred: set[Fact] = field(default_factory=set)
    unprotected: set[Fact] = field(default_factory=set)  # the same figures, with no noise
    recalls: list[tuple] = field(default_factory=list)  # events, exact, published, its interval

    @property
    def facts(self) -> set[Fact]:
        return set().union(*self.published.values())


def synthetic_stays(hospital: Hospital, windows: pd.DatetimeIndex, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    weeks = (windows[-1] - windows[0]).days // 7
    stays = make_stays(weeks, PER_WINDOW * (len(windows) - 1) // weeks, seed)
    groups = rng.choice(list(hospital.shares), len(stays), p=list(hospital.shares.values()))
    stays = stays.assign(patient=stays["stay"], **{hospital.column: groups})
    return stays.assign(site=stays["ward"].str[0]) if "ward" in stays else stays


def watch(folder: Path, hospital: Hospital, grain: str, count: int, seed: int):
    """The stays, the edges of the windows, and a reader's notes after `count` windows."""
    first, step = {"week": ("2025-01-06", "7D"), "month": ("2025-01-01", "MS")}[grain]
    edges = pd.date_range(first, periods=count + 1, freq=step)
    stays = synthetic_stays(hospital, edges, seed)
    stays = stays[stays["scored_at"] < edges[-1]]
    project = Project(folder).load(stays)
    project.configure(
        window=grain, subgroups=hospital.subgroups, trailing=4 if grain == "week" else 2
    )
    with project.store.writing() as connection:
        connection.exec_driver_sql("UPDATE rw_secret SET secret = ?", (bytes([seed]),))
    app = FastAPI()
    add_web_view(app, project.config, project.store)
    api, scrape = (
        TestClient(app, base_url="http://127.0.0.1"),
        scraper(project.config, project.store),
    )
    notes = Notes()
    for end in edges[1:]:
        project.run(end + pd.Timedelta(days=38))  # when that window has just matured
        _take_notes(notes, project, api, scrape())
    return stays, edges, notes


def _take_notes(notes: Notes, project: Project, api: TestClient, gauges) -> None:
    exact = project.snapshot(small_slices=True, curves=False)
    pool, saved = exact.trailing, notes.published
    periods = {p.span: p for p in filter(None, (*exact.windows, pool, exact.year, exact.reference))}
    columns = "window_start, window_end, dimension, group_name, metric, value, positives, method"
    for view in ("metrics", "revisions"):
        rows = project.stored(
            f"SELECT {columns} FROM riskwatch_{view} WHERE status <> 'open' AND metric IN {COUNTS}"
        )
        for *record, method in rows:
            for fact in _facts(*record):
                saved.setdefault(view, set()).add(fact)
                notes.blurred.update([fact] if method == "blurred" else [])
                true = periods[fact.start, fact.end].slices[fact.slice]
                value = true.positives if fact.count == "positives" else true.counts[fact.count]
                notes.unprotected.add(fact._replace(value=value))

    for period in ("window", "trailing", "year"):
        asked = {"period": period, "windows": 2} if period == "window" else {"period": period}
        for r in api.get("/api/v1/models/readmission/metrics", params=asked).json():
            if r["metric"] in COUNTS and r["status"] != "open":
                names = ("window_start", "window_end", "dimension", "group", "metric", "value")
                saved.setdefault("api", set()).update(_facts(*map(r.get, names), r["positives"]))

    table = Page.of(project).select("#groups table.forest")[0].rows()
    shown = project.snapshot(curves=False).trailing
    for key, name in product(pool.slices, SUMS):
        value = gauges.value(name, dimension=key.dimension, group=key.group)
        if value is not None:
            saved.setdefault("gauges", set()).add(Fact(*pool.span, key, name, round(value)))
    for key, result in shown.slices.items():
        if cells := table.get(" × ".join(key.values)):
            for name, value in zip(("predictions", "positives"), numbers(cells[0]), strict=False):
                saved.setdefault("report", set()).add(Fact(*pool.span, key, name, round(value)))
        true, said = pool.slices[key].metrics["recall"], result.metrics["recall"]
        if key in shown.blurred and (result.positives or 0) >= 10 and true.value is not None:
            notes.recalls.append((pool.slices[key].positives, true.value, said.value, said.bounds))


def _facts(start, end, dimension, group, metric, value, positives) -> Iterator[Fact]:
    where = date.fromisoformat(str(start)), date.fromisoformat(str(end)), Slice(dimension, group)
    for name, count in ((metric, value), ("positives", positives)):
        if count is not None:
            yield Fact(*where, name, round(count))


class Score(NamedTuple):
    """Of the hidden cells' numbers of patients and of events."""

    counts: int
    pinned: int  # those that follow from the exact figures alone
    guessed: int  # the reader's best guess was right
    by_chance: int  # the commonest value was right


def attack(stays, edges, hospital: Hospital, facts: set[Fact], blurred: set[Fact]) -> Score:
    columns = list(dict.fromkeys(["site", hospital.column]))
    groups = stays[columns].drop_duplicates().to_dict("records")
    cell = 2 * (stays["score"] < THRESHOLD) + ~stays["readmitted"]
    place = pd.cut(stays["scored_at"], edges, right=False, labels=False)
    group = pd.MultiIndex.from_frame(pd.DataFrame(groups)).get_indexer(
        pd.MultiIndex.from_frame(stays[columns])
    )
    truth = np.zeros((len(edges) - 1, len(groups), 4))
    np.add.at(truth, (place.to_numpy(), group, cell.to_numpy()), 1)
    spans = list(pairwise(edge.date() for edge in edges))

    def row(start, end, key: Slice, count: str) -> np.ndarray:
        during = [start <= first and last <= end for first, last in spans]
        inside = [key.by_column().items() <= values.items() for values in groups]
        return np.einsum("i,j,k->ijk", during, inside, SUMS[count].astype(float)).ravel()

    facts = sorted(facts)
    rows, said = np.array([row(*fact[:4]) for fact in facts]), np.array([f.value for f in facts])
    is_exact = np.array([fact not in blurred for fact in facts])
    keys = {fact.slice for fact in facts} | {Slice(hospital.column, g) for g in hospital.shares}
    hidden = [
        (*span, key)
        for span, key in product(spans, sorted(keys - {OVERALL}))
        if 0 < row(*span, key, "predictions") @ truth.ravel() < DEFAULT_MIN_CELL
    ]

    # The same noise is in all the counts of one figure, so its four cells say all that there is.
    has_cells = {fact[:3] for fact in facts if fact.count in CELLS}
    adds_news = np.array([fact.count in CELLS or fact[:3] not in has_cells for fact in facts])
    cells_summed = np.array([SUMS[fact.count].sum() for fact in facts])
    weight = np.where(is_exact, 1e6, adds_news / (NOISE**2 * cells_summed))
    in_hidden = np.array([row(*where, "predictions") for where in hidden]).any(axis=0)
    small = in_hidden.reshape(-1, 4)[:, 0]
    usual, spread = (f(truth.reshape(-1, 4)[small], axis=0) for f in (np.mean, np.var))
    prior = np.where(in_hidden, np.tile(1 / (spread + 0.01), len(small)), 1e-6)
    normal = rows.T @ (rows * weight[:, None]) + np.diag(prior)
    guess = np.linalg.solve(normal, rows.T @ (weight * said) + prior * np.tile(usual, len(small)))

    strengths, directions = np.linalg.eigh(rows[is_exact].T @ rows[is_exact])
    unknown = directions[:, strengths < 1e-6]
    score = np.zeros(4, int)
    for count in ("predictions", "positives"):
        targets = np.array([row(*where, count) for where in hidden])
        true = (targets @ truth.ravel()).astype(int)
        pinned = np.abs(targets @ unknown).max(axis=1, initial=0) < 1e-6
        guessed = np.clip(np.round(targets @ guess), 0, DEFAULT_MIN_CELL - 1) == true
        score += [len(true), pinned.sum(), guessed.sum(), np.bincount(true).max()]
    return Score(*score.tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hospitals", type=int, default=3, help="Of each kind.")
    hospitals, recalls = parser.parse_args().hospitals, []
    print(
        "| Hospital | Hidden counts | Pinned | Best guess right | With no figures | With no noise |"
    )
    print("|---|---|---|---|---|---|")
    for name, hospital in HOSPITALS.items():
        total, control = np.zeros(4, int), np.zeros(4, int)
        for seed in range(hospitals):
            with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
                stays, edges, notes = watch(Path(folder), hospital, "week", 52, seed)
                total += attack(stays, edges, hospital, notes.facts, notes.blurred)
                control += attack(stays, edges, hospital, notes.unprotected, set())
            recalls += notes.recalls
        counts, pinned, guessed, by_chance = total
        shares = " | ".join(f"{right / counts:.0%}" for right in (guessed, by_chance, control[2]))
        print(f"| {name} | {counts} | {pinned} | {shares} |", flush=True)
    print(
        "\n| Events | Blurred recalls | Error added | Sampling error | Interval holds the exact |"
    )
    print("|---|---|---|---|---|")
    for fewest, most in ((10, 29), (30, 59), (60, 199)):
        chosen = [r for r in recalls if fewest <= r[0] <= most]
        events, true, said = np.array([r[:3] for r in chosen]).T
        added, sampling = np.sqrt(
            [np.mean((said - true) ** 2), np.mean(true * (1 - true) / events)]
        )
        holds = np.mean([low <= value <= high for _, value, _, (low, high) in chosen])
        print(f"| {fewest} to {most} | {len(true)} | {added:.3f} | {sampling:.3f} | {holds:.1%} |")


if __name__ == "__main__":
    main()
