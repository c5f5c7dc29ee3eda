"""Warnings that a proportion, overall or at a site, has left its reference value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from monitor.alerts.ledger import Ledger
from monitor.alerts.watch import Watch
from monitor.results import words
from monitor.stats.sample import Floats
from monitor.stats.shift import pool_back, share_shift

_ENOUGH_ROWS = 100
_FEWEST_REFERENCE_ROWS = 30


@dataclass(frozen=True)
class ShareRule:
    name: str
    counts: Callable[[Ledger], tuple[Floats, Floats]]  # hits and rows, by window and slice
    limit: float  # the smallest change that matters
    direction: int  # 1 for a rise, -1 for a fall, 0 for either
    sentence: str  # with {now}, {then} and {where}


def watch_share(watch: Watch, rule: ShareRule, watched: Ledger, reference: Ledger) -> None:
    if not watched:
        return
    counts = np.stack(rule.counts(watched), axis=-1)
    hits, rows = np.moveaxis(pool_back(counts, counts[..., 1], _ENOUGH_ROWS)[0], -1, 0)
    hits_then, rows_then = (array.sum(axis=0) for array in rule.counts(reference))
    change, chance = share_shift(hits, rows, hits_then, rows_then, watch.repeats)
    size = change * rule.direction if rule.direction else np.abs(change)
    judged = watched.feeds & (rows >= _ENOUGH_ROWS) & (rows_then >= _FEWEST_REFERENCE_ROWS)
    fires = judged & (size > rule.limit) & (chance < watch.significance(int(watched.feeds.sum())))

    def describe(w: int, at: int) -> str:
        sentence = rule.sentence.format(
            now=words.percent(hits[w, at] / rows[w, at]),
            then=words.percent(hits_then[at] / rows_then[at]),
            where=words.where(watched.slices[at]),
        )
        return sentence[0].upper() + sentence[1:]

    watch.follow(rule.name, "", watched, size, fires, judged & (size < rule.limit / 2), describe)
