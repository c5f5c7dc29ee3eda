"""What every warning rule shares: its part of the budget, and turning verdicts into alerts."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from monitor.alerts.episodes import episodes
from monitor.alerts.ledger import Ledger
from monitor.analysis.calendar import Calendar
from monitor.config.model import Model
from monitor.results import words
from monitor.results.judgement import Alert, State
from monitor.stats.sample import Bools, Floats

_RULES_SHARING_BUDGET = 10


@dataclass
class Watch:
    model: Model
    repeats: float = 1.0  # rows that say no more than one independent row would
    # Each warning, past or present, with the size of its shift.
    warnings: dict[Alert, float] = field(default_factory=dict)

    def significance(self, tests_a_window: int) -> float:
        budget = self.model.alerts.false_warning_budget / _RULES_SHARING_BUDGET
        return budget / (Calendar.of(self.model).per_year * max(tests_a_window, 1))

    def follow(
        self,
        rule: str,
        topic: str,
        ledger: Ledger,
        size: Floats,
        fires: Bools,
        clears: Bools,
        describe: Callable[[int, int], str],
    ) -> None:
        """Arrays are by window and slice, as are the positions that `describe` is given."""
        for at in np.flatnonzero(fires.any(axis=0)).tolist():
            gone = ledger.gone[:, at]
            for episode in episodes(fires[:, at] & ~gone, clears[:, at] | gone):
                latest = int(np.flatnonzero(fires[: episode.cleared, at])[-1])
                opened = ledger.windows[episode.fired].start
                resolved = (
                    None if episode.cleared is None else ledger.windows[episode.cleared].start
                )
                since = f"This began {words.window_name(self.model, opened)}."
                summary = words.sentences(
                    describe(latest, at),
                    since if latest > episode.fired else None,
                    words.recorded_changes(self.model, opened, ledger.slices[at], ledger.slices),
                )
                state: State = "resolved" if resolved else "firing"
                alert = Alert(
                    rule, ledger.slices[at], topic, "warning", state, opened, summary, resolved
                )
                self.warnings[alert] = float(abs(size[latest, at]))
