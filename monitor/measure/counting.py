"""One window's rows, reduced to the counts that alerts are judged on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from monitor.config.model import Model
from monitor.ingest.rows import as_probability, had_care
from monitor.measure.bins import feature_roles, risk_band
from monitor.measure.features import count_features, new_names
from monitor.measure.newcomers import without_newcomers
from monitor.measure.partitions import count_by_slice, count_kept
from monitor.measure.rank_bands import rank_bands, rank_edges
from monitor.measure.weights import lost_rows, own_weights, row_weights
from monitor.results.calendar import DAY, Calendar
from monitor.results.counts import (
    DELAY_STEPS,
    SCORE_BANDS,
    SCORE_FEATURE,
    TIME_STEPS,
    Bands,
    DaySums,
    Overrides,
    ReferenceProfile,
    WindowCounts,
)
from monitor.results.periods import Window
from monitor.results.slices import Partition
from monitor.sources.times import Instants, instant
from monitor.stats.logistic import logit, unrounded
from monitor.stats.sample import UNKNOWN, Bools, Floats, Ints
from monitor.stats.stays import unpacked

_CELLS = (2, 2, SCORE_BANDS)  # flagged, treated, band
_LATEST_ARRIVAL = 1000  # days after a window's labels were due


def count_window(
    frame: pd.DataFrame,
    partitions: Sequence[Partition],
    model: Model,
    window: Window,
    mature: bool,
    profile: ReferenceProfile | None,
    held: Bools | None = None,
    edges: Sequence[float] = (),
) -> WindowCounts:
    """Rows that are `held` are counted too, since only their labels can show a feed mended.

    Rank scores are counted between the `edges`, which by default are those of the profile.
    """
    start, end = (instant(Calendar.of(model).midnight(day)) for day in window)
    made, flagged, outcome = (frame[name].to_numpy() for name in ("time", "flagged", "outcome"))
    event, labelled = outcome == 1, outcome != UNKNOWN
    probability = _probability(frame, model)
    cell, risk = _cells(frame, model, edges or (profile.rank_edges if profile else ()))
    ignored = frame["ignored"].to_numpy() if "ignored" in frame else np.zeros(len(frame), bool)
    counted = labelled if mature else ~ignored

    override = frame["override"].to_numpy() if "override" in frame else np.full(len(frame), UNKNOWN)
    reviewed = flagged & (override != UNKNOWN)
    overridden = reviewed & (override == 1)
    funnel = Overrides(reviewed, overridden, overridden & labelled, overridden & event)

    def part_of(chosen: Sequence[Bools] | None, weight: Floats | Bools = counted) -> Floats:
        sums = (weight, event * weight, risk * weight)
        return np.stack([count_kept(partitions, chosen, cell, _CELLS, s) for s in sums], axis=1)

    is_weighted, one_sided = "weight" in frame, None
    weight = row_weights(frame) if is_weighted else counted
    if "one_sided" in frame:
        one_sided = part_of(None, own_weights(frame) - weight)

    kept = without_newcomers(partitions, profile)
    new = [~rows if held is None else ~rows & ~held for rows in kept or ()]
    inputs = {name: role for name, role in feature_roles(model).items() if name != SCORE_FEATURE}
    score = np.arcsinh(frame["score"].to_numpy()) if probability is None else logit(probability)
    sums = DaySums(np.ones(len(frame)), flagged, score, score**2)
    missing = (frame[role].isna().to_numpy() for role in inputs.values())
    day, days = _day_of_window(made, model, window), ((window.end - window.start).days,)
    daily = [count_kept(partitions, kept, day, days, values) for values in sums]
    daily += [
        count_kept(partitions, kept, day, days, rows) if rows.any() else np.zeros_like(daily[0])
        for rows in missing
    ]

    step = (made - start) * TIME_STEPS // (end - start)
    return WindowCounts(
        rows=count_by_slice(partitions, cell[counted], _CELLS, rows=counted),
        risk=count_by_slice(partitions, cell[counted], _CELLS, risk[counted], counted),
        made=count_by_slice(partitions, flagged * TIME_STEPS + step, (2, TIME_STEPS)),
        overrides=np.column_stack([_total(partitions, rows > 0) for rows in funnel]),
        repeats=_mean_repeats(frame, partitions),
        profile=profile.fingerprint if profile else "",
        features=count_features(frame, partitions, profile.bins, model, kept) if profile else {},
        unseen=new_names(frame, profile.bins, model) if profile else {},
        daily=np.stack(daily, axis=-1, dtype=float),
        daily_inputs=list(inputs),
        newcomers=part_of(new, weight) if new else None,
        held=None if held is None else part_of([held] * len(partitions)),
        singles=_singles(frame, partitions, model, labelled if held is None else labelled & ~held)
        if model.counts_every_score
        else None,
        weighted=part_of(None, weight) if is_weighted else None,
        weight_sums=_weight_sums(frame, partitions, held) if is_weighted else None,
        one_sided=one_sided,
        ignored=_ignored(flagged, ignored if held is None else ignored & ~held, partitions),
        held_predictions=None if held is None else _total(partitions, held),
        **count_labels(frame, partitions, model, window, cell),
    )


def _ignored(flagged: Bools, rows: Bools, partitions: Sequence[Partition]) -> Ints | None:
    arm = flagged[rows].astype(int)
    return count_by_slice(partitions, arm, (2,), rows=rows) if rows.any() else None


def _weight_sums(
    frame: pd.DataFrame, partitions: Sequence[Partition], held: Bools | None
) -> Floats:
    accounted = (frame["outcome"].to_numpy() != UNKNOWN) | lost_rows(frame)
    weight, arm = own_weights(frame), frame["flagged"].to_numpy().astype(int)
    sums = accounted if held is None else accounted & ~held, weight, weight**2
    return np.stack([count_by_slice(partitions, arm, (2,), each) for each in sums], axis=1)


def count_labelled(frame: pd.DataFrame, partitions: Sequence[Partition], model: Model) -> Bands:
    """The rows that have an outcome, each at its weight, by slice, flag, care and band."""
    weight, (cell, risk) = row_weights(frame), _cells(frame, model)
    weights = weight, weight * (frame["outcome"].to_numpy() == 1), weight * risk
    return Bands(*(count_by_slice(partitions, cell, _CELLS, each) for each in weights))


def cells_of(frame: pd.DataFrame, model: Model) -> tuple[Ints, ...]:
    """Each row's flag, care and band, as places along those axes of the counts."""
    return np.unravel_index(_cells(frame, model)[0], _CELLS)


def count_labels(
    frame: pd.DataFrame,
    partitions: Sequence[Partition],
    model: Model,
    window: Window,
    cell: Ints | None = None,
    edges: Sequence[float] = (),
) -> dict[str, Any]:
    """The counts that grow as labels arrive."""
    calendar = Calendar.of(model)
    made, flagged, outcome, known = (
        frame[name].to_numpy() for name in ("time", "flagged", "outcome", "known")
    )
    event = outcome == 1
    cell = _cells(frame, model, edges)[0] if cell is None else cell
    if model.labels.time or model.labels.recorded:
        known = np.where(np.isnat(known), made, np.maximum(known, made))
    else:
        known = made + np.timedelta64(model.horizon)
    delay = np.minimum((known - made)[event] // np.timedelta64(calendar.delay_step), DELAY_STEPS)
    arrived = outcome != UNKNOWN if model.labels.value else event
    day = (known[arrived] - instant(calendar.midnight(window.start))) // np.timedelta64(1, "D")
    day = np.minimum(day, calendar.wait.days + _LATEST_ARRIVAL)
    steps = DELAY_STEPS + 1
    if "ends" in frame:  # a label is late only by the wait since its stay ended
        is_late = (known > frame["ends"].to_numpy() + np.timedelta64(calendar.wait))[event]
        delay = np.minimum(delay, DELAY_STEPS - 1 + is_late)
    return {
        "events": count_by_slice(partitions, cell[event], _CELLS, rows=event),
        "delays": count_by_slice(
            partitions, flagged[event] * steps + delay, (2, steps), rows=event
        ),
        "arrivals": count_by_slice(partitions, day, (day.max(initial=0) + 1,), rows=arrived),
        "event_days": _event_days(frame, partitions[: 2 if model.site else 1], model, window),
    }


def _event_days(
    frame: pd.DataFrame, feeds: Sequence[Partition], model: Model, window: Window
) -> Ints:
    counted = (frame["outcome"].to_numpy() == 1) & ~had_care(frame)
    made, flagged, happened = (frame[n].to_numpy()[counted] for n in ("time", "flagged", "event"))
    happened = np.where(np.isnat(happened), made + np.timedelta64(model.horizon), happened)
    days = (window.end - window.start).days + model.horizon.days + 1
    since_start = happened - instant(Calendar.of(model).midnight(window.start))
    day = np.clip(since_start // np.timedelta64(1, "D"), 0, days - 1)
    return np.asarray(count_by_slice(feeds, flagged * days + day, (2, days), rows=counted))


def _singles(
    frame: pd.DataFrame, partitions: Sequence[Partition], model: Model, counted: Bools
) -> Floats:
    """Scores that share an event say no more than one would, so all count for that much less."""
    stays = np.flatnonzero(counted & ~had_care(frame))
    scores, stay = unpacked(frame["scores"].to_numpy()[stays])
    stay, risk = stays[stay], as_probability(scores["score"], model.score_kind)
    risk = np.zeros(len(scores)) if risk is None else unrounded(risk)
    until_last = frame["days"].to_numpy()[stay] * 86400 - scores["since"]
    sharing = np.bincount(stay, until_last <= model.horizon.total_seconds())
    cell = frame["flagged"].to_numpy()[stay] * SCORE_BANDS + risk_band(risk)
    weight = row_weights(frame)[stay]
    sums = [
        count_by_slice(partitions, cell, (2, SCORE_BANDS), weight * each, stay)
        for each in (1, scores["near"], risk)
    ]
    return np.asarray(np.stack(sums, axis=1) * sharing.sum() / max(sharing @ sharing, 1))


def _probability(frame: pd.DataFrame, model: Model) -> Floats | None:
    probability = as_probability(frame["score"].to_numpy(), model.score_kind)
    return None if probability is None else unrounded(probability)


def _cells(frame: pd.DataFrame, model: Model, edges: Sequence[float] = ()) -> tuple[Ints, Floats]:
    """Each row's cell, and what it adds to that cell's `risk`."""
    if (risk := _probability(frame, model)) is not None:
        band = risk_band(risk)
    else:  # With no reference to cut the bands, these rows' own scores cut them.
        scores = frame["score"].to_numpy()
        band, risk = rank_bands(scores, edges or rank_edges(scores))
    return (frame["flagged"].to_numpy() * 2 + had_care(frame)) * SCORE_BANDS + band, risk


def _day_of_window(times: Instants, model: Model, window: Window) -> Ints:
    calendar, length = Calendar.of(model), (window.end - window.start).days
    midnights = [instant(calendar.midnight(window.start + n * DAY)) for n in range(length)]
    return np.searchsorted(np.array(midnights), times, side="right") - 1


def _mean_repeats(frame: pd.DataFrame, partitions: Sequence[Partition]) -> Floats:
    event = frame["outcome"].to_numpy() == 1
    happened = frame["event"].to_numpy()[event].view(np.uint64)
    same_event = pd.factorize(frame["subject"].to_numpy()[event] ^ happened)[0]
    shared = np.maximum(np.bincount(same_event)[same_event], frame["repeats"].to_numpy()[event])
    total, events = _total(partitions, event, shared), _total(partitions, event)
    return np.asarray(np.maximum(total, 1) / np.maximum(events, 1))


def _total(partitions: Sequence[Partition], rows: Bools, weights: Ints | None = None) -> Ints:
    return np.asarray(count_by_slice(partitions, np.zeros(rows.sum(), int), (), weights, rows))
