"""How many predictions each label stands for, where some predictions have none."""

import numpy as np
from scipy.special import chdtrc, xlogy

from monitor.stats.sample import UNKNOWN, Bools, Floats, Ints

# Two arms' coverage differs clearly if chance would do it this seldom, and one is this many times
# the other. A smaller gap moves recall by about 0.01 at most.
_BY_CHANCE, _LEAST_RATIO = 0.001, 1.05
_BY_LATE_NON_EVENTS = 0.01
# A few rows are too few for a test, and can still be plainly an audit: nearly all of one arm is
# labelled, and little of the other.
_NEARLY_ALL, _LITTLE, _UNLABELLED_ROWS = 0.9, 1 / 3, 10
# Labels that a site's arm needs for a coverage of its own. With fewer it may well have had none.
_OWN_COVERAGE = 5
_OWN_CURVE = 20  # patients followed to the end, for a Kaplan-Meier curve of their own


def is_sampled(outcome: Ints, flagged: Bools, site: Ints) -> bool:
    """Whether flagged and unflagged rows are labelled at clearly different rates.

    Where events are recorded and non-events are late or absent, flags have more labels merely
    because they have more events. No event is missing then, and weights would spoil recall. So the
    rates must also differ among the rows that are not known to be events.
    """
    rows, labels, events = (
        _by_site_and_arm(site, flagged, each) for each in (None, outcome != UNKNOWN, outcome == 1)
    )
    has_labels = labels.any(axis=-1)
    rows, labels, events = (
        np.vstack([a[has_labels], a[has_labels].sum(axis=0)]) for a in (rows, labels, events)
    )
    tables = max(has_labels.sum(), 1)
    coverage = labels / rows.clip(1)
    is_clear = _chance_of_gap(labels, rows) < _BY_CHANCE / tables
    is_clear &= coverage.max(axis=-1) > _LEAST_RATIO * coverage.min(axis=-1)
    is_clear &= _chance_of_gap(labels - events, rows - events) < _BY_LATE_NON_EVENTS
    return bool(is_clear.any()) or _is_plainly_an_audit(rows[-1], labels[-1], events[-1])


def _by_site_and_arm(site: Ints, flagged: Bools, values: Bools | Floats | None) -> Floats:
    size = 2 * (int(site.max(initial=0)) + 1)
    return np.bincount(2 * site.astype(int) + flagged, values, size).reshape(-1, 2).astype(float)


def _chance_of_gap(hits: Floats, rows: Floats) -> Floats:
    """That the shares along the last axis differ this much, by the likelihood-ratio test."""

    def fit(share: Floats) -> Floats:
        return np.asarray((xlogy(hits, share) + xlogy(rows - hits, 1 - share)).sum(axis=-1))

    common = hits.sum(axis=-1, keepdims=True) / rows.sum(axis=-1, keepdims=True).clip(1)
    return np.asarray(chdtrc(1, 2 * (fit(hits / rows.clip(1)) - fit(common)).clip(0)))


def _is_plainly_an_audit(rows: Floats, labels: Floats, events: Floats) -> bool:
    is_thin = (labels <= _LITTLE * rows) & (rows - labels >= _UNLABELLED_ROWS)
    is_thin &= 2 * events <= labels
    return bool(labels.any() and (is_thin & (labels >= _NEARLY_ALL * rows)[::-1]).any())


def sampling_weights(is_labelled: Bools, flagged: Bools, site: Ints) -> Floats:
    """One over the coverage of each labelled row's arm at its site (Begg and Greenes, 1983).

    A site with few labels in an arm takes that arm's coverage over all sites, unless its own is
    clearly different.
    """
    rows, labels = (_by_site_and_arm(site, flagged, each) for each in (None, is_labelled))
    coverage = labels / rows.clip(1)
    has_labels = labels.any(axis=-1, keepdims=True)
    usual = labels.sum(axis=0) / (rows * has_labels).sum(axis=0).clip(1)
    # Going by the labels that were due, and not those that came, keeps the weights unbiased.
    borrows = (rows * usual < _OWN_COVERAGE) & ~_stands_apart(labels, rows * has_labels)
    coverage = np.where(borrows, usual, coverage)[site, flagged.astype(int)]
    return np.asarray(is_labelled / coverage.clip(1e-12))


def _stands_apart(labels: Floats, rows: Floats) -> Bools:
    """By site and arm: its coverage is clearly not that of the other sites."""
    hits, sizes = (np.stack([a, a.sum(axis=0) - a], axis=-1) for a in (labels, rows))
    return np.asarray(_chance_of_gap(hits, sizes) < _BY_CHANCE)


def at_one_sided_sites(is_labelled: Bools, flagged: Bools, site: Ints) -> Bools:
    """The rows of sites that label one arm only, such as those that review no unflagged case."""
    rows, labels = (_by_site_and_arm(site, flagged, each) for each in (None, is_labelled))
    rows *= labels.any(axis=-1, keepdims=True)
    is_bare = (rows > 0) & (labels == 0) & (_stands_apart(labels, rows) | ~labels.any(axis=0))
    return np.asarray(is_bare.any(axis=-1)[site])


def follow_up_weights(until: Floats, is_lost: Bools, strata: list[Ints]) -> Floats:
    """One over the Kaplan-Meier chance of still being followed when each outcome became known.

    `until` is the share of the horizon that passed before a row's event, its loss, or the end. A
    row takes the curve of its group in the last of the `strata` in which enough reached the end.
    """
    weights = _inverse_chance(until, is_lost)
    to_the_end = ~is_lost & (until >= 1)
    for groups in strata:
        for group in np.flatnonzero(np.bincount(groups, to_the_end) >= _OWN_CURVE):
            rows = groups == group
            weights[rows] = _inverse_chance(until[rows], is_lost[rows])
    return weights


def _inverse_chance(until: Floats, is_lost: Bools) -> Floats:
    """An outcome comes before a loss at the same time, so that the weights add up to the rows."""
    times, when = np.unique(until, return_inverse=True)
    lost, leaving = (np.bincount(when, each, len(times)) for each in (is_lost, None))
    later = len(until) - np.cumsum(leaving)
    staying = np.cumprod(later / (later + lost).clip(1))
    return np.asarray(~is_lost / np.append(1, staying)[when].clip(1e-12))
