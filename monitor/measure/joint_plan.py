"""What a reference fixes for the joint counts: each score's risk, and which inputs are paired."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from monitor.config.model import Model
from monitor.ingest.rows import had_care
from monitor.measure.bins import band_places, bin_of, feature_roles, score_bands
from monitor.results.counts import SCORE_BANDS, ReferenceProfile
from monitor.results.joint import CLASSES, JointPlan
from monitor.stats.logistic import fit_logistic, logit
from monitor.stats.sample import UNKNOWN, Ints

_MOST_CELLS = 10_000  # in all the tables of pairs, which is about 12 inputs and a few groups
_ROWS_TO_CHOOSE_BY = 5000
_LEAST_RELATION = 0.03  # mean square contingency, which a correlation of about 0.2 gives


def joint_plan(
    profile: ReferenceProfile, columns: Callable[[list[str]], pd.DataFrame], model: Model
) -> JointPlan:
    """`columns` gives the reference's rows, a few columns at a time."""
    care = ["intervention"] if model.predictions.intervention else []
    frame = columns(["score", "outcome", "event", *care])
    band = score_bands(frame["score"].to_numpy(), model.score_kind, profile.rank_edges)
    sizes, roles = profile.sizes, feature_roles(model)
    classes = {name: _classes(profile, name) for name in sizes}
    groups = {column for names in model.dimensions.values() for column in names}
    paired, partners = list(sizes), []
    if _cells(sizes, paired) > _MOST_CELLS:
        some = slice(None, None, max(len(band) // _ROWS_TO_CHOOSE_BY, 1))
        bins = {n: bin_of(columns([roles[n]])[roles[n]][some], profile.bins[n]) for n in sizes}
        paired.sort(key=lambda name: (name not in groups, -_bearing(bins[name], band[some])))
        while _cells(sizes, paired) > _MOST_CELLS:
            paired.pop()
        partners = _partners({name: np.array(classes[name])[bins[name]] for name in sizes})
    paired = [name for name in sizes if name in paired]
    every = dict.fromkeys([*combinations(paired, 2), *partners])
    related = tuple(pair for pair in every if not groups.issuperset(pair))
    used = {name: classes[name] for name in sizes if any(name in pair for pair in related)}
    return JointPlan(_fitted_log_odds(frame, band, model), tuple(paired), related, used)


def _cells(sizes: Mapping[str, int], paired: Sequence[str]) -> int:
    bins = np.array([sizes[name] for name in paired])
    return int(bins.sum() ** 2 - bins @ bins) // 2


def _bearing(bins: Ints, band: Ints) -> float:
    """How much of the scores' spread an input's bins account for."""
    rows, total = np.bincount(bins), np.bincount(bins, band - band.mean())
    return float((total**2 / np.maximum(rows, 1)).sum())


def _classes(profile: ReferenceProfile, name: str) -> tuple[int, ...]:
    """A number's bins go into thirds. A category keeps its commonest names. The rest come last."""
    last, bins = CLASSES - 1, profile.bins[name]
    if bins.names is None:
        count = len(bins.labels) - 1
        return *((last * position + last - 1) // count for position in range(count)), last
    rows = np.array(profile.counts[name][0][: len(bins.names)])
    commonest = sorted(np.argsort(-rows, kind="stable")[:last].tolist())
    return tuple(commonest.index(b) if b in commonest else last for b in range(len(bins.labels)))


def _partners(classes: Mapping[str, Ints]) -> list[tuple[str, str]]:
    """Each input with the one that it goes with most closely. A shuffle would part those two."""
    names = list(classes)
    member = np.hstack([np.eye(CLASSES, dtype=np.float32)[classes[name]] for name in names])
    shares = member.mean(axis=0)
    standard = (member - shares) / np.sqrt(np.maximum(shares, 1e-9))
    squares = (standard.T @ standard / len(member)) ** 2
    relation = squares.reshape(len(names), CLASSES, len(names), CLASSES).sum(axis=(1, 3))
    np.fill_diagonal(relation, 0)
    closest = (
        sorted((at, int(row.argmax())))
        for at, row in enumerate(relation)
        if row.max() > _LEAST_RELATION
    )
    return [(names[first], names[second]) for first, second in closest]


def _fitted_log_odds(frame: pd.DataFrame, band: Ints, model: Model) -> tuple[float, ...]:
    """A straight line through the bands. It is rounded, so that a late label rarely moves it."""
    outcome = frame["outcome"].to_numpy()
    counted = (outcome != UNKNOWN) & ~had_care(frame)
    rows, events = (
        np.bincount(band[r], minlength=SCORE_BANDS) * 1.0
        for r in (counted, counted & (outcome == 1))
    )
    place = band_places(model.score_kind)
    centred = place - place[int(np.median(band))]
    fit = fit_logistic(np.array([np.ones(SCORE_BANDS), centred]), events, 0.0, rows)
    level, slope = fit[0] if fit else (logit((events.sum() + 1) / (rows.sum() + 2)), 1.0)
    return tuple((np.round(level, 1) + np.round(slope, 1) * centred).clip(-9, 4).round(3).tolist())
