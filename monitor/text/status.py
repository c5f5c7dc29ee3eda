"""An assessment's figures put into words, once, for every output."""

from collections.abc import Sequence
from dataclasses import replace

from monitor.alerts.detectors.cusums import OWN_HISTORY
from monitor.alerts.rules import PAGING_RULES, RULES
from monitor.alerts.rules.feeds.warnings import FEED_RULES
from monitor.alerts.rules.feeds.wording import lost_labels_sentences
from monitor.alerts.rules.warning_words import movement_text
from monitor.config.model import Model
from monitor.results.assessment import Assessment
from monitor.results.figures import Loss, Silence
from monitor.results.soundness import Doubt
from monitor.results.status import BlindSpot, Detection, Drift, NewSlice, StandingGap
from monitor.text import words
from monitor.text.alerts import summary
from monitor.text.words import (
    long_day,
    plural,
    sentences,
    where,
    with_interval,
)

_NOTES = {
    "no predictions": "No prediction has been made yet.",
    "reference not mature": "Nothing can page until the reference's labels are in, due on {day}.",
    "interim only": "The reference's labels are not all due until {day}. Before then, the interim "
    "horizons can page once the reference's first events are in.",
    "interim waits": "Events {name} are fewer than usual for predictions from {day} on, as between "
    "two loads of labels. Those predictions are in no interim figure or page until the rest come, "
    "or about four months show the fall to be real.",
    "reference empty": "No prediction lies in the reference, so drift, volume and overrides are "
    "not watched, and recall pages only against a recall_floor.",
    "reference to come": "The reference will be {dates}. Drift, volume and overrides are watched "
    "after those dates. Until their outcomes are in, on {day} at the earliest, recall{full} pages "
    "only against a recall_floor.",
    "off pace": "Labels are not arriving at their usual pace, so early estimates and early pages "
    "are paused for the slices affected.",
    "no delays": "With no label delays to learn from, estimates for maturing windows come from the "
    "scores alone. They cannot see a change in what a score means, and never page.",
    "purged": "The results of {windows} are kept from rows that have left the source. `riskwatch "
    "run --forget-purged` drops them.",
    "unknown site": 'A capacity is set for "{name}", but no such site has been seen.',
    "new reference": "The new reference's labels are due on {day}. Pages go on against the earlier "
    "one. Drift is watched again once it has ended.",
    "accepted": 'Accepted on {day}, and not firing: {name}. "{note}"',
    "gone": "{name} is no longer watched: no prediction has been made there since {day}.",
    "idle limit": "The rule on {name} has no figure to judge. Check its dimension and group.",
}


def in_words(model: Model, judged: Assessment) -> Assessment:
    gaps = tuple(replace(gap, summary=gap_text(model, gap)) for gap in judged.status.standing_gaps)
    new = tuple(replace(n, summary=arrival_text(model, n)) for n in judged.status.new_slices)
    notes = tuple(note_text(model, spot) for spot in judged.blind_spots)
    doubts = tuple(replace(d, summary=doubt_text(model, d)) for d in judged.status.doubts)
    return replace(
        judged,
        alerts=tuple(replace(alert, summary=summary(model, alert)) for alert in judged.alerts),
        drift=tuple(replace(d, summary=drift_text(d)) for d in judged.drift),
        status=replace(
            judged.status, standing_gaps=gaps, notes=notes, new_slices=new, doubts=doubts
        ),
    )


def note_text(model: Model, spot: BlindSpot) -> str:
    if spot.silence:
        return sentences(*lost_labels_sentences(model, *spot.silence))
    day, windows = spot.day and long_day(spot.day), words.counted(spot.count, model.window)
    dates = spot.span and words.dates(*spot.span)
    is_interim_only = spot.reason == "reference not mature" and model.interim_days
    return _NOTES["interim only" if is_interim_only else spot.reason].format(
        full=" over the full horizon" * bool(model.interim_days),
        day=day,
        dates=dates,
        windows=windows,
        name=spot.name,
        note=spot.note,
    )


def doubt_text(model: Model, doubt: Doubt) -> str:
    """The finding alone. Its alert says the rest."""
    if isinstance(doubt.figures, Silence | Loss):
        gone = "It is no longer watched." if doubt.has_gone else None
        return sentences(FEED_RULES[doubt.rule].tells(model, doubt.slice, doubt.figures)[0], gone)
    return f"{RULES[doubt.rule].title} {where(doubt.slice)}."


def gap_text(model: Model, gap: StandingGap) -> str:
    finding, name = PAGING_RULES[gap.rule].words.gap(model, gap)
    figure = None if gap.estimate.value is None else name + with_interval(gap.estimate)
    if gap.caught:
        figure = "{} of {} {} flagged".format(*gap.caught, plural(model.outcome))
    when = "when it was accepted" if gap.accepted else "in the reference"
    then, now = f"{finding} {when}{f': {figure}' if figure else ''}.", None
    if newest := gap.headline:
        dates = words.dates(newest.start, newest.end)
        now = f"From {dates}, it was {with_interval(newest.estimate)}."
    if not (accepted := gap.accepted):
        return sentences(then, now, "It pages only if it gets worse.")
    until = f", or on {long_day(accepted.until)}" if accepted.until else ""
    said = f'It was accepted on {long_day(accepted.day)}: "{accepted.note}".'
    return sentences(then, now, said, f"It pages again if it gets worse{until}.")


def drift_text(drift: Drift) -> str | None:
    seasonal = "This is seasonal: it did the same a year before." if drift.seasonal else None
    return sentences(movement_text(drift.movement), seasonal) if drift.movement else None


def arrival_text(model: Model, new: NewSlice) -> str:
    recall, floor = new.predicted_recall, model.alerts.recall_floor
    short = (
        f", under the floor of {words.floor_text(floor)}"
        if recall and floor and recall < floor
        else ""
    )
    return sentences(
        f"{words.sentence_case(new.slice.in_words())} is new "
        f"{words.window_name(model, new.first_window)}.",
        None if recall is None else f"Its scores predict a recall of {recall:.2f}{short}.",
        "It is judged by its own scores until it has "
        f"{words.counted(OWN_HISTORY.days / 7, 'week')} of outcomes, and then by those. Its "
        "arrival alone does not page.",
    )


def noise_text(model: Model, detections: Sequence[Detection]) -> str | None:
    """How much one slice's weeks differ."""
    noisy = ((PAGING_RULES[one.rule].words.noise, one) for one in reversed(detections) if one.noise)
    clauses = [noise(model, found) for noise, found in noisy if noise]
    grain = "month" if model.window == "month" else "week"
    return (
        f"Beyond chance, {grain}s here differ in {' and in '.join(clauses)}. Every rule allows for "
        "such noise, and so do these times."
        if clauses
        else None
    )
