"""Which bin each value of an input falls in, and which band each score does."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from monitor.config.model import Model, ScoreKind
from monitor.ingest.rows import as_probability
from monitor.measure.rank_bands import CUTS, rank_bands
from monitor.results.counts import SCORE_BANDS, SCORE_FEATURE, Bins
from monitor.sources.opening import group_role, number_role
from monitor.stats.logistic import logit, unrounded
from monitor.stats.sample import Floats, Ints

_LOG_ODDS_RANGE = (-7.0, 3.0)


def feature_roles(model: Model) -> dict[str, str]:
    """Each watched feature's column in a frame of rows. Sites and subgroups are the case mix."""
    case_mix = [column for columns in model.dimensions.values() for column in columns]
    return {
        SCORE_FEATURE: "score",
        **{name: group_role(name) for name in (*model.features.categorical, *case_mix)},
        **{name: number_role(name) for name in model.features.numeric},
    }


def is_countable(name: str, bins: Mapping[str, Bins], roles: Mapping[str, str]) -> bool:
    """The bins of a purged reference may be older than a feature, or than its type."""
    is_in_both = name in bins and name in roles
    return is_in_both and (bins[name].names is not None) == roles[name].startswith("group:")


def bin_of(values: "pd.Series[Any]", bins: Bins) -> Ints:
    missing = len(bins.labels) - 1
    if bins.names is not None:
        known = pd.Index(bins.names, dtype=object).get_indexer(values.cat.categories)
        return np.append(np.where(known < 0, missing - 1, known), missing)[values.cat.codes]
    numbers = values.to_numpy()
    # With so few edges, comparing with each is ten times as fast as a search.
    edges_below = (np.array(bins.edges or ())[:, None] < numbers).sum(axis=0, dtype=np.int16)
    return np.where(np.isnan(numbers), missing, edges_below)


def risk_band(probability: Floats) -> Ints:
    """The bands are even in log-odds."""
    low, high = _LOG_ODDS_RANGE
    position = (logit(probability) - low) / (high - low) * SCORE_BANDS
    return np.asarray(np.clip(position, 0, SCORE_BANDS - 1), int)


def score_bands(scores: Floats, kind: ScoreKind, rank_edges: Sequence[float]) -> Ints:
    probability = as_probability(scores, kind)
    if probability is None:
        return rank_bands(scores, rank_edges)[0]
    return risk_band(unrounded(probability))


def band_places(kind: ScoreKind) -> Floats:
    """Where each band lies: in log-odds, or for a rank, along a normal curve."""
    low, high = (CUTS[0], CUTS[-1]) if kind == "rank" else _LOG_ODDS_RANGE
    return np.linspace(low, high, SCORE_BANDS)
