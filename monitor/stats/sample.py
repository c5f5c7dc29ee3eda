"""The scored rows that a statistic is computed on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from monitor.stats.ordering import dense_ranks, order_by

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

UNKNOWN = -1


@dataclass(frozen=True)
class Sample:
    """Parallel arrays, one entry for each prediction."""

    score: Floats
    flagged: Bools
    outcome: Ints  # 1, 0 or UNKNOWN
    subject: NDArray[np.uint64]  # hashed; rows that share it are resampled together
    probability: Floats | None = None  # None for a rank score
    threshold: Floats | None = None  # as a probability, on the day of each prediction
    overridden: Ints | None = None  # 1, 0 or UNKNOWN
    treated: Bools | None = None  # an intervention was recorded
    label_delay: Floats | None = None  # days from an event to its record, else NaN
    label_late: Bools | None = None  # recorded more than `label_lag` after the event
    held: Bools | None = None  # its outcome is UNKNOWN because its site's labels are incomplete
    exempt: Bools | None = None  # it can have no outcome, so no label is missing
    # How many predictions each labelled row stands for, where labels are incomplete. None if every
    # one stands for itself alone.
    weight: Floats | None = None
    lost: Bools | None = None  # its outcome is UNKNOWN because the patient was lost to follow-up
    one_sided: Bools | None = None  # of sampled labels: its site labels one side of the flag only
    unscored: Bools | None = None  # the model gives flags alone, so `score` only repeats `flagged`
    # Where each entry is a stay with many scores, and `probability` is None. See `stay_figures`.
    scores: NDArray[np.object_] | None = None
    ceiling: Floats | None = None  # the score that means certainty; None for a rank
    lead: Floats | None = None
    in_horizon: Bools | None = None
    fired: Ints | None = None
    days: Floats | None = None

    def __len__(self) -> int:
        return len(self.score)

    def take(self, rows: Ints | Bools | slice) -> Self:
        present = {name: values for name, values in vars(self).items() if values is not None}
        distinct = {id(values): values for values in present.values()}  # a score may be its risk
        taken = {identity: values[rows] for identity, values in distinct.items()}
        return replace(self, **{name: taken[id(values)] for name, values in present.items()})

    @property
    def is_sampled(self) -> bool:
        """Flagged and unflagged rows are labelled at different rates."""
        return self.one_sided is not None

    @property
    def unlabelled_arm(self) -> bool | None:
        """Of sampled labels: True if flagged rows have none, False if unflagged rows have none."""
        for flagged in (False, True) if self.is_sampled else ():
            due = self.flagged == flagged
            due = due if self.exempt is None else due & ~self.exempt
            if due.any() and not self.weights[due].any():
                return flagged
        return None

    @property
    def has_score(self) -> bool:
        return self.unscored is None

    @property
    def weights(self) -> Floats:
        """Of every row, and 0 where it has no outcome."""
        return np.where(self.outcome == UNKNOWN, 0.0, 1.0 if self.weight is None else self.weight)

    def ranked(self) -> Self:
        """Highest score first, in an order that does not depend on the order given."""
        return self.take(self.ranking())

    def ranking(self) -> Ints:
        """By score, then outcome, then subject. One key holds nearly all that, and sorts fast."""
        key = dense_ranks(-self.score) << 32
        key |= (self.outcome + 1).astype(np.uint32) << 30
        key |= self.subject >> 34
        return order_by(key, self.subject)
