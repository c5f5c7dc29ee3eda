"""Noise that is drawn from a secret, so that asking again gives the same answer."""

import hashlib
from math import exp, log

import numpy as np

from monitor.stats.sample import Ints

# At this scale a year of figures barely improves a guess of a hidden count, and a recall of 45
# events moves by less than its own sampling error. `benchmarks/privacy.py` measures both.
SCALE = 2.0
# A second draw, made again when a window is revised, hides which group the revision was in.
REVISION_SCALE = 1.0


def seed_of(secret: bytes, *about: object) -> bytes:
    return hashlib.blake2b(repr(about).encode(), key=secret, digest_size=32).digest()


def draws(seed: bytes, count: int, scale: float = SCALE) -> Ints:
    """From the discrete Laplace distribution, as the differences of two geometric draws."""
    words = np.frombuffer(hashlib.shake_128(seed).digest(8 * count), "<u4").tolist()
    geometric = np.array([int(-scale * log((word + 1) / 2**32)) for word in words])
    return np.asarray(geometric[:count] - geometric[count:])


def variance(*scales: float) -> float:
    """Of the sum of one draw at each scale."""
    return sum(2 * exp(-1 / scale) / (1 - exp(-1 / scale)) ** 2 for scale in scales)
