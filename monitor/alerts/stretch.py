"""Several windows summed, with allowance for labels that are still due."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.alerts.baseline import RECALL
from monitor.alerts.ledger import Ledger
from monitor.stats.sample import Floats


@dataclass(frozen=True)
class Stretch:
    """Sums over some windows, by slice and flag. Rows and risk are of untreated rows."""

    events: Floats
    known: Floats  # the share of `events` that is in
    untreated_events: Floats
    rows: Floats
    risk: Floats
    risk_known: Floats
    repeats: Floats

    @classmethod
    def of(cls, ledger: Ledger, known: Floats | None = None) -> Self:
        known = np.ones_like(ledger.by_flag) if known is None else known
        usable = (known > 0).any(axis=-1, keepdims=True)
        rows, events, risk = (
            array[:, :, :, 0].sum(axis=-1) * usable
            for array in (ledger.rows, ledger.events, ledger.risk)
        )
        every = ledger.by_flag * usable
        return cls(
            (ledger.events_by_flag * usable).sum(axis=0),
            (every * known).sum(axis=0) / np.maximum(every.sum(axis=0), 1),
            events.sum(axis=0),
            rows.sum(axis=0),
            risk.sum(axis=0),
            (risk * known).sum(axis=0) / np.maximum(risk.sum(axis=0), 1e-12),
            ledger.repeats.mean(axis=0),
        )

    def counts(self, chart: int) -> tuple[Floats, Floats]:
        """The two counts whose ratio a chart watches, by slice, and their variances."""
        if chart == RECALL:
            eventual = (self.events / np.maximum(self.known, 1e-9)).T[::-1]
            return eventual, eventual / np.maximum(self.known, 1e-9).T[::-1] * self.repeats
        expected = self.risk.sum(axis=-1)
        scale = expected / np.maximum((self.risk * self.risk_known).sum(axis=-1), 1e-12)
        observed = self.untreated_events.sum(axis=-1) * scale
        return np.array([observed, expected]), np.array(
            [observed * scale * self.repeats, 0 * scale]
        )
