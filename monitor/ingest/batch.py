"""Rows that are being read, and the faults found in them so far."""

import numpy as np
import pandas as pd

from monitor.config.model import Model
from monitor.ingest.rows import DayOfScores, Faulty, sites_of
from monitor.sources.times import midnights
from monitor.stats.sample import Bools


class Batch:
    def __init__(self, frame: pd.DataFrame, model: Model) -> None:
        self.frame, self._model = frame.reset_index(drop=True), model
        self.faults: list[Faulty] = []
        self.scored: list[DayOfScores] = []

    def note(
        self,
        reason: str,
        rows: "Bools | pd.Series[bool]",
        blinds: bool = False,
        dropped: bool = False,
    ) -> None:
        if rows.any():
            faulty = self.frame[np.asarray(rows)]
            times, sites = faulty["time"].to_numpy(), sites_of(faulty, self._model).to_numpy()
            self.faults.append(Faulty(reason, dropped, blinds, times, sites))

    def drop(self, reason: str, rows: "Bools | pd.Series[bool]", blinds: bool = True) -> None:
        if rows.any():
            self.note(reason, rows, blinds, dropped=True)
            self.frame = self.frame[~np.asarray(rows)].copy()

    def replace_scores(self, stays: pd.DataFrame) -> None:
        """By one row for each `stay`. Their number is kept, by the day on which they were made."""
        site_of_stay, sites = pd.factorize(sites_of(stays, self._model), use_na_sentinel=False)
        site = site_of_stay[pd.Index(stays["stay"]).get_indexer(pd.Index(self.frame["stay"]))]
        day, days = pd.factorize(midnights(self.frame["time"].to_numpy(), self._model.zone))
        cells, counts = np.unique(day * len(sites) + site, return_counts=True)
        names = sites.tolist() if self._model.site else [None]
        self.scored = [
            DayOfScores(days[cell // len(sites)], names[cell % len(sites)], count)
            for cell, count in zip(cells.tolist(), counts.tolist(), strict=True)
        ]
        self.frame = stays.drop(columns="stay")
