"""How much of the truth is known at each age."""

import numpy as np

from monitor.stats.sample import Floats, Ints


def known_share(delays: Ints | Floats, age: Floats) -> Floats:
    """Share of events known by `age`, counted in steps of the `delays` histogram.

    The histogram's last step holds the events that came later still. Leading axes are kept.
    """
    steps = delays.shape[-1] - 1
    total = np.maximum(delays.sum(axis=-1, keepdims=True), 1e-12)
    known = np.concatenate([np.zeros_like(total), np.cumsum(delays[..., :-1], axis=-1)], -1) / total
    age = np.clip(age, 0, steps)
    whole = np.minimum(age.astype(int), steps - 1)
    return np.asarray(
        known[..., whole] + (age - whole) * (known[..., whole + 1] - known[..., whole])
    )
