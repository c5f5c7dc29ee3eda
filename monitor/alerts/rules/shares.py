"""Watching a proportion against its value in the reference."""

from collections.abc import Callable, Iterator

import numpy as np

from monitor.alerts.counts.noise import SHARE_NOISE
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.checks import Checks, against_usual
from monitor.alerts.detectors.departure import Change, chance_either_way, share_rise
from monitor.alerts.rules.declaration import Requires, WarningRule
from monitor.alerts.rules.watch import Found, Watch
from monitor.stats.noise import noise_of, with_lasting_part
from monitor.stats.sample import Floats
from monitor.stats.shift import angle, pool_back

_ENOUGH_ROWS = 100  # a small slice is pooled back over windows until it has this many
_FEWEST_REFERENCE_ROWS = 30

Share = tuple[Floats, Floats]  # hits, and the rows that they are among


def share_chance(
    past: CountSeries, in_reference: int, each: Share, pooled: Share, usual: Share, repeats: float
) -> Floats:
    """How often chance puts the `pooled` share this far from the `usual`, by window and slice.

    Noise is learnt from `each` window's own share. The first `in_reference` are the reference's.
    """
    (hits, rows), (usual_hits, usual_rows) = pooled, usual
    sampling = repeats / np.where(each[1] > 0, each[1], np.nan)
    noise = noise_of(angle(*each), sampling, past.pools, SHARE_NOISE, past.lag, in_reference)[:-1]
    variance = repeats / np.maximum(rows, 1) + repeats / np.maximum(usual_rows, 1)
    variance = variance + with_lasting_part(noise) * (1 + 1 / max(in_reference, 1))
    return chance_either_way(
        share_rise(hits, rows, usual_hits / np.maximum(usual_rows, 1)), variance
    )


def watch_share(
    rule: WarningRule, watch: Watch, counts: Callable[[CountSeries], Share], limit: float
) -> Iterator[Found]:
    """`limit` is the least change in the share that matters."""
    era, of_labels = watch.era, Requires.REFERENCE_LABELS in rule.needs
    past, reference = (
        (era.past.mature, era.labelled_reference) if of_labels else (era.past.ended, era.reference)
    )
    if not (past and reference):
        return
    is_watched = (past.starts >= era.watched_from.toordinal())[:, None]
    hits, rows = (
        pool_back(a * is_watched, counts(past)[1] * is_watched, _ENOUGH_ROWS, past.lag)[0]
        for a in counts(past)
    )
    hits_then, rows_then = (part.sum(axis=0) for part in counts(reference))
    chance = share_chance(
        past, len(reference), counts(past), (hits, rows), (hits_then, rows_then), watch.repeats
    )
    now, then = hits / np.maximum(rows, 1), hits_then / np.maximum(rows_then, 1)
    judged = past.feeds & (rows >= _ENOUGH_ROWS) & (rows_then >= _FEWEST_REFERENCE_ROWS)
    change = Change(np.where(judged, rule.harm(now - then), np.nan), limit, chance)
    checks = Checks.of(past, change, watch.significance, against_usual(past, now, then))
    yield from watch.alerts(rule, checks)
