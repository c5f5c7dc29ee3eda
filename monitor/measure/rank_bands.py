"""Bands for rank scores. A rank has no set range, so its bands are cut where the scores lie."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from monitor.results.counts import SCORE_BANDS
from monitor.stats.sample import Floats, Ints

# The cuts are evenly spaced along a normal curve, as a probability's are in log-odds. No band then
# has over 7% of the rows, and bands are finest at the top, where risk climbs fastest.
CUTS = np.linspace(-2.2, 2.5, SCORE_BANDS - 1)


def rank_edges(scores: Floats) -> tuple[float, ...]:
    """The edges between the bands. Where many scores tie, edges repeat and leave bands empty."""
    values, counts = np.unique(scores, return_counts=True)
    if len(values) < 2:
        return (float(values.sum()) + 1,) * len(CUTS)
    places = ndtri(counts.cumsum()[:-1] / counts.sum())
    nearest = np.searchsorted((places[:-1] + places[1:]) / 2, CUTS)
    used, position = np.unique(nearest, return_inverse=True)
    edges = (values[used] + values[used + 1]) / 2
    # Rounded, so that a corrected row rarely moves an edge, and by too little to merge two bands.
    room = np.diff([values[0], *edges, values[-1]])
    digits = -np.floor(np.log10(np.minimum(room[:-1], room[1:]) / 2)).astype(int)
    rounded = [round(float(edge), int(n)) for edge, n in zip(edges, digits, strict=True)]
    return tuple(rounded[at] for at in position)


def rank_bands(scores: Floats, edges: Sequence[float]) -> tuple[Ints, Floats]:
    """Each score's band, and the score at the middle of that band."""
    gaps = np.diff(np.unique(edges))
    below, above = (gaps[0], gaps[-1]) if len(gaps) else (1.0, 1.0)
    bounds = np.array([edges[0] - below, *edges, edges[-1] + above])
    band = np.searchsorted(edges, scores, side="right")
    return band, ((bounds[:-1] + bounds[1:]) / 2)[band]
