"""Warnings about flags: how many there are, and what people do with them."""

from collections import defaultdict

import numpy as np

from monitor.alerts.epochs import Epoch
from monitor.alerts.ledger import Ledger
from monitor.alerts.shares import ShareRule, watch_share
from monitor.alerts.watch import Watch
from monitor.results import words
from monitor.results.slices import OVERALL
from monitor.stats.sample import Floats
from monitor.stats.shift import volume_p_value

VOLUME_LIMIT = 0.25  # as a share of the usual number of flags
_WINDOWS_FOR_NEW_USUAL = 4


def watch_volume(watch: Watch, epoch: Epoch) -> None:
    """A new threshold is meant to change the volume, so its first windows set a new usual."""
    watched, reference = epoch.watched, epoch.reference
    if not (watched and reference):
        return
    usual, chance = np.zeros_like(watched.predictions), np.ones_like(watched.predictions)
    by_threshold = defaultdict(list)
    for w, window in enumerate(watched.windows):
        # The window that a change falls in has some days of each threshold.
        if watch.model.threshold_on(window.start) == window.threshold:
            by_threshold[window.threshold].append(w)
    for threshold, windows in by_threshold.items():
        base = reference.take(np.array([w.threshold == threshold for w in reference.windows]))
        if not base:
            base = watched.take(np.array(windows[:_WINDOWS_FOR_NEW_USUAL]))
            windows = windows[_WINDOWS_FOR_NEW_USUAL:]
        days, base_days = _days(watched)[windows], _days(base)
        daily = base.by_flag[..., 1] / base_days
        usual[windows] = daily.mean(axis=0) * days
        length = base_days.mean()
        chance[windows] = volume_p_value(
            watched.by_flag[windows, :, 1] / days * length, daily * length
        )

    flags = watched.by_flag[..., 1]
    change = np.where(usual > 0, flags / np.maximum(usual, 1e-12) - 1, 0)
    unlikely = chance < watch.significance(int(watched.feeds.sum()))
    fires = watched.feeds & unlikely & (np.abs(change) > VOLUME_LIMIT)

    def describe(w: int, at: int) -> str:
        key, when = watched.slices[at], words.window_name(watch.model, watched.windows[w].start)
        start = f"Flags are {'up' if change[w, at] > 0 else 'down'} {words.where(key)}"
        if key in watched.windows[w].withheld:
            return f"{start} {when}."
        return (
            f"{start}: {flags[w, at]:,.0f} {when} among {watched.predictions[w, at]:,.0f} "
            f"{words.plural(watch.model.unit)}, against a usual {usual[w, at]:,.0f}."
        )

    watch.follow(
        "alert_volume", "", watched, change, fires, np.abs(change) < VOLUME_LIMIT / 2, describe
    )


def _days(ledger: Ledger) -> Floats:
    return np.array([[(window.end - window.start).days] for window in ledger.windows], float)


def watch_capacity(watch: Watch, ended: Ledger) -> None:
    capacity = watch.model.alerts.capacity
    if capacity is None or not ended:
        return
    limits = np.full(len(ended.slices), np.inf)
    for at, key in enumerate(ended.slices):
        if isinstance(capacity, int):
            limits[at] = capacity if key == OVERALL else np.inf
        elif key.dimension == "site":
            limits[at] = capacity.get(key.group, np.inf)
    load = ended.by_flag[..., 1] / limits

    def describe(w: int, at: int) -> str:
        key, window = ended.slices[at], ended.windows[w]
        count = "More" if key in window.withheld else f"{ended.by_flag[w, at, 1]:,.0f}"
        when = words.window_name(watch.model, window.start)
        return (
            f"{count} flags were raised {words.where(key)} {when}, "
            f"against a capacity of {limits[at]:,.0f}."
        )

    watch.follow("over_capacity", "", ended, load - 1, load > 1, load <= 0.9, describe)


def watch_overrides(watch: Watch, epoch: Epoch) -> None:
    model = watch.model
    if not (model.predictions.override and epoch.reference):
        return
    rate = ShareRule(
        "override_rate",
        lambda ledger: (ledger.overrides[..., 1], ledger.overrides[..., 0]),
        limit=0.10,
        direction=0,
        sentence="{now} of flags {where} are being overridden, against {then} in the reference.",
    )
    watch_share(watch, rate, epoch.watched, epoch.reference)
    if epoch.labelled_reference:
        outcome = words.plural(model.outcome).replace("{", "{{").replace("}", "}}")
        outcomes = ShareRule(
            "overridden_outcomes",
            lambda ledger: (ledger.overrides[..., 3], ledger.overrides[..., 2]),
            limit=0.05,
            direction=1,
            sentence=f"Overridden flags {{where}} more often end in {outcome}: {{now}}, "
            "against {then} in the reference.",
        )
        mature = epoch.watched.where(lambda window: window.status == "mature")
        watch_share(watch, outcomes, mature, epoch.labelled_reference)
