"""A quantity of each row, fitted as a sum of one term for each input's bin."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.alerts.pockets.space import PocketSpace
from monitor.stats.sample import Bools, Floats

_PRIOR_ROWS = 10.0  # with no effect, that each bin is given


@dataclass(frozen=True)
class AdditiveFit:
    """Least squares, from the joint counts alone. Arrays of sums are by cell.

    The paired inputs are fitted together, so that none is credited with another's effect.
    """

    space: PocketSpace
    rows: Floats

    @cached_property
    def blocks(self) -> list[list[str]]:
        """The inputs that are fitted together come first. Any other is fitted by itself."""
        paired = [column for column in self.space.bins if column in self.space.paired]
        alone = ([column] for column in self.space.bins if column not in paired)
        return [paired, *alone] if paired else list(alone)

    @cached_property
    def _spreads(self) -> list[Floats]:
        """For each block: the products of its bins' centred columns of ones and zeros."""
        table, found = self.space.table, []
        for block in self.blocks:
            products = np.block(
                [
                    [
                        np.diag(table(self.rows, a)) if a == b else table(self.rows, a, b)
                        for b in block
                    ]
                    for a in block
                ]
            )
            rows = self._stacked(self.rows, block)
            found.append(products - np.outer(rows, rows) / self._count)
        return found

    @cached_property
    def _count(self) -> float:
        return max(float(self.space.whole(self.rows)[0]), 1e-9)

    def _stacked(self, sums: Floats, block: list[str]) -> Floats:
        return np.concatenate([self.space.table(sums, column) for column in block])

    def _solved(self, at: int, values: Floats) -> Floats:
        spread = self._spreads[at]
        return np.asarray(np.linalg.solve(spread + _PRIOR_ROWS * np.eye(len(spread)), values))

    def terms(self, sums: Floats) -> dict[str, Floats]:
        """For each input: what each of its bins adds to a row's quantity."""
        centred = sums - self.rows * self.space.whole(sums) / self._count
        found: dict[str, Floats] = {}
        for at, block in enumerate(self.blocks):
            ends = np.cumsum([self.space.sizes[column] for column in block])[:-1]
            found |= dict(
                zip(
                    block,
                    np.split(self._solved(at, self._stacked(centred, block)), ends),
                    strict=True,
                )
            )
        return found

    def doubts(
        self, terms: Mapping[str, Floats], shifts: Mapping[str, Floats]
    ) -> tuple[float, float]:
        """Of the first block: the variance of a row's fitted quantity, and the variance that errors
        in the terms give the shift's effect, for each unit of a row's own variance.
        """
        fitted, moved = (np.concatenate([of[c] for c in self.blocks[0]]) for of in (terms, shifts))
        return float(fitted @ self._spreads[0] @ fitted / self._count), float(
            moved @ self._solved(0, moved)
        )


def shift(now: Floats, then: Floats) -> Floats:
    """How much larger each bin's share of the rows is now.

    Nothing is known of a bin that is new, so its rows count as no shift, and are told of apart.
    """
    known = now * ~is_new(then)
    return np.asarray((known - then * known.sum() / then.sum()) / now.sum())


def is_new(then: Floats) -> Bools:
    """By bin: the reference had next to no rows in it."""
    return then < _PRIOR_ROWS
