"""Whether two inputs go together as they did. The last two axes are the classes of each."""

import numpy as np

from monitor.stats.sample import Floats

_ROUNDS = 8  # of raking, which is enough for tables this small


def relation_change(now: Floats, then: Floats) -> tuple[Floats, Floats]:
    """Chi-square and its freedom, for the relation alone.

    The reference is first raked to today's margins, so that a shift in either input is no change.
    """
    # With the tables' axes first, each step works on long runs of numbers, which is far quicker.
    then = np.broadcast_to(then, now.shape)
    now, due = (np.moveaxis(a, (-2, -1), (0, 1)).astype(np.float32, order="C") for a in (now, then))
    rows, columns = now.sum(axis=1, keepdims=True), now.sum(axis=0, keepdims=True)
    due += 0.5
    for _ in range(_ROUNDS):
        due *= rows / (due.sum(axis=1, keepdims=True) + 1e-9)
        due *= columns / (due.sum(axis=0, keepdims=True) + 1e-9)
    # On the scale of square roots, a cell that was nearly empty cannot decide the matter.
    squares = 4 * ((np.sqrt(now + 0.375) - np.sqrt(due + 0.375)) ** 2).sum(axis=(0, 1))
    used = ((margin > 0).sum(axis=(0, 1)) - 1 for margin in (rows, columns))
    return squares.astype(float), np.maximum(np.multiply(*used), 1)


def closeness(table: Floats) -> float:
    """The mean square contingency: 0 for independent inputs, and about a squared correlation."""
    shares = table / table.sum()
    apart = shares.sum(axis=1, keepdims=True) * shares.sum(axis=0, keepdims=True)
    return float(((shares - apart) ** 2 / np.maximum(apart, 1e-12)).sum())
