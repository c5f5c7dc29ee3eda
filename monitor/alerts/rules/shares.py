"""Watching a proportion against its value in the reference."""

from collections.abc import Callable

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.checks import Verdicts, departure
from monitor.alerts.rules.declaration import Requires, WarningRule
from monitor.alerts.rules.watch import Watch
from monitor.stats.noise import noise_of, with_lasting_part
from monitor.stats.sample import Floats
from monitor.stats.shift import angle, p_value, pool_back

SHARE_NOISE = 0.04  # as an angle: what 0.1 in log-odds is to a share of a fifth
_ENOUGH_ROWS = 100
_FEWEST_REFERENCE_ROWS = 30


def share_chance(
    past: CountSeries,
    settled: int,
    each: tuple[Floats, Floats],
    pooled: tuple[Floats, Floats],
    reference: tuple[Floats, Floats],
    repeats: float,
) -> Floats:
    """The p-value of `pooled` hits and rows against the reference's, by window and slice.

    Noise is learnt from `each` window's own, of which the first `settled` are the reference's.
    """
    sampling = repeats / np.where(each[1] > 0, each[1], np.nan)
    noise = noise_of(angle(*each), sampling, past.pools, SHARE_NOISE, past.lag, settled)[:-1]
    noise = with_lasting_part(noise)
    by_chance = repeats / np.maximum(pooled[1], 1) + repeats / np.maximum(reference[1], 1)
    return p_value(
        angle(*pooled) - angle(*reference), by_chance + noise * (1 + 1 / max(settled, 1))
    )


def watch_share(
    rule: WarningRule,
    watch: Watch,
    counts: Callable[[CountSeries], tuple[Floats, Floats]],
    limit: float,
) -> None:
    """`counts` gives hits and rows, by window and slice. `limit` is the least change to matter."""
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
    size, unlikely = rule.harm(now - then), chance < watch.significance(int(past.feeds.sum()))
    judged = past.feeds & (rows >= _ENOUGH_ROWS) & (rows_then >= _FEWEST_REFERENCE_ROWS)
    fires, clears = judged & (size > limit) & unlikely, judged & (size < limit / 2)
    watch.follow(rule, Verdicts(past, size, fires, clears, departure(past, now, then)))
