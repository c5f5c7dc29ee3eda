"""The score, the features and the case mix, counted in bins that the reference fixed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from monitor.config.model import Model
from monitor.disclosure.names import common_names
from monitor.measure.bins import bin_of, feature_roles, is_countable
from monitor.measure.joint_plan import joint_plan
from monitor.measure.partitions import count_kept, partition
from monitor.measure.rank_bands import rank_edges
from monitor.results.counts import Bins, ReferenceProfile
from monitor.results.fingerprint import fingerprint
from monitor.results.slices import Partition
from monitor.stats.ordering import run_sizes, run_starts
from monitor.stats.sample import Bools, Ints

_DECILES = np.arange(1, 10) / 10
_MAX_CATEGORIES = 30
_MAX_NEW_NAMES = 5
_CODE_BITS = 26  # room for 67 million values, which leaves 38 bits to tell patients apart


def make_profile(reference: pd.DataFrame, model: Model) -> ReferenceProfile:
    return profile_by_column(lambda roles: reference[roles], model)


def profile_by_column(
    columns: Callable[[list[str]], pd.DataFrame], model: Model
) -> ReferenceProfile:
    """Asks for few columns at a time, so that a large reference need never be held whole."""
    roles = feature_roles(model)
    groups = [role for role in roles.values() if role.startswith("group:")]
    parts = partition(columns(["score", *groups]), model.dimensions)
    bins, counts = {}, {}
    for name, role in roles.items():
        values = columns([role, "subject"] if role in groups else [role])
        bins[name] = _bins(values, role, model)
        counts[name] = count_features(values, parts, {name: bins[name]}, model)[name].tolist()
    subjects = np.sort(columns(["subject"])["subject"].to_numpy())
    repeats = run_sizes(run_starts(subjects), len(subjects))
    profile = ReferenceProfile(
        fingerprint(repr(bins)),
        bins,
        [key for part in parts for key in part.slices],
        counts,
        _mean_size(repeats),
        _mean_size(columns(["subject", "event"]).dropna().value_counts(sort=False).to_numpy()),
        rank_edges(columns(["score"])["score"].to_numpy()) if model.score_kind == "rank" else (),
        int(repeats.max(initial=1)),
    )
    return replace(profile, joint=joint_plan(profile, columns, model) if profile.columns else None)


def _mean_size(sizes: Ints) -> float:
    """Of the group that the average row is in."""
    return float(sizes @ sizes / sizes.sum()) if len(sizes) else 1.0


def _bins(frame: pd.DataFrame, role: str, model: Model) -> Bins:
    values = frame[role]
    if isinstance(values.dtype, pd.CategoricalDtype):
        return Bins(names=tuple(sorted(_common_names(frame, role, model)[:_MAX_CATEGORIES])))
    numbers = values.dropna().to_numpy()
    if not len(numbers):
        return Bins(edges=())
    deciles = np.quantile(numbers, _DECILES, method="inverted_cdf")
    if deciles[0] == numbers.max():  # nearly constant: its lower values are what can move
        deciles = np.append(deciles, numbers[numbers < deciles[0]].max(initial=deciles[0] - 1))
    # Rounded, so that an edge is no one's own value and a corrected row rarely moves it.
    spread = float(deciles.max() - deciles.min()) or abs(float(deciles[0])) or 1.0
    digits = max(2 - int(np.floor(np.log10(spread))), 0)
    return Bins(edges=tuple(sorted({round(float(edge), digits) for edge in deciles})))


def count_features(
    frame: pd.DataFrame,
    partitions: Sequence[Partition],
    bins: Mapping[str, Bins],
    model: Model,
    kept: Sequence[Bools] | None = None,
) -> dict[str, Ints]:
    counts, roles = {}, feature_roles(model)
    for name, role in roles.items():
        if is_countable(name, bins, roles):
            size = len(bins[name].labels)
            counts[name] = count_kept(partitions, kept, bin_of(frame[role], bins[name]), (size,))
    return counts


def new_names(frame: pd.DataFrame, bins: Mapping[str, Bins], model: Model) -> dict[str, list[str]]:
    found = {}
    for name, role in feature_roles(model).items():
        known = bins[name].names if name in bins and role.startswith("group:") else None
        if known is not None and not set(known).issuperset(frame[role].cat.categories):
            new = [other for other in _common_names(frame, role, model) if other not in known]
            found[name] = new[:_MAX_NEW_NAMES]
    return {name: new for name, new in found.items() if new}


def _common_names(frame: pd.DataFrame, role: str, model: Model) -> list[str]:
    """Patients are counted, since one who often returns would make their own id look common."""
    values = frame[role].cat
    codes = values.codes.to_numpy()
    # One number holds each row's patient and value. The code of a missing value is -1.
    pairs = np.sort(
        frame["subject"].to_numpy() << _CODE_BITS | (codes + np.int64(1)).view(np.uint64)
    )
    distinct = (pairs[run_starts(pairs)] & (2**_CODE_BITS - 1)).view(np.int64)
    patients = np.bincount(distinct, minlength=len(values.categories) + 1)[1:]
    return common_names(
        dict(zip(values.categories, patients.tolist(), strict=True)), model.min_cell
    )
