"""The section "Did the change work?", of the report and the review. It decides nothing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from monitor.results.changes import Effect, ModelChange
from monitor.results.slices import OVERALL, Slice
from monitor.stats.metrics import METRICS
from monitor.text import words


@dataclass(frozen=True)
class ChangeCard:
    title: str
    when: str
    compared: Sequence[Effect]  # one for each metric that has a comparison
    notes: Sequence[str]


def change_cards(changes: Iterable[ModelChange], key: Slice) -> list[ChangeCard]:
    """Newest first. Changes are judged by site, so a subgroup's own page has none."""
    cards = []
    for change in changes:
        if effects := [effect for effect in change.effects if effect.slice == key]:
            compared = [effect for effect in effects if effect.dates_after]
            notes = (
                [_control(change), *_at_sites(change, compared)]
                if compared
                else [f"Nothing can be compared: {effects[0].difference.reason}."]
            )
            cards.append(ChangeCard(change.note, _when(change, key), compared, notes))
    return cards[::-1]


def _when(change: ModelChange, key: Slice) -> str:
    places: dict[date, list[Slice]] = {}
    for place, day in change.reached:
        if not place.excludes(key):
            places.setdefault(day, []).append(place)

    def where(keys: Sequence[Slice]) -> str:
        return "" if OVERALL in keys else f" at {words.listing([key.group for key in keys], 8)}"

    steps = [f"{words.long_day(day)}{where(keys)}" for day, keys in places.items()]
    return f"From {'; '.join(steps)}."


def _control(change: ModelChange) -> str:
    if not change.control_sites:
        return "No site stayed unchanged throughout, so the intervals are widened for the season."
    sites = "site" if change.control_sites == 1 else f"{change.control_sites} sites"
    return f"The control is the {sites} that did not change."


def _at_sites(change: ModelChange, together: Sequence[Effect]) -> Iterator[str]:
    """The sites whose own figures say something that the table does not."""
    said = {effect.metric: effect.verdict for effect in together}
    for effect in change.effects:
        if effect.verdict not in ("not distinguishable", said.get(effect.metric)):
            figure = words.figure(effect.metric, effect.difference, signed=True)
            title = METRICS[effect.metric].title
            yield f"{title} is {effect.verdict} {words.where(effect.slice)}: {figure}."
