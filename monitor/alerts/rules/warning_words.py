"""The parts from which a warning rule makes its sentences."""

from collections.abc import Callable

from monitor.alerts.rules.declaration import Sentences
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY
from monitor.results.figures import Departure, Movement, Relation, ShareMove, Shift
from monitor.results.slices import MISSING_GROUP
from monitor.stats.metrics import METRICS
from monitor.text import words
from monitor.text.words import listing, percent, plural, where, with_interval


def saying(
    sentence: str, by_days: str | None = None, without_figure: str | None = None
) -> Callable[[Model, Alert], Sentences]:
    """Wording from a template. `now` and `then` are percentages; `value` and `usual` are numbers.

    `by_days` is for a warning that rests on single days. `without_figure` is for a slice whose
    figure may not be shown.
    """

    def says(model: Model, alert: Alert) -> Sentences:
        found = alert.figures
        assert isinstance(found, Departure)
        value, template, when = (
            found.estimate.value,
            sentence,
            words.window_name(model, found.window),
        )
        if found.days:
            first, last = found.days
            template = by_days or sentence
            when = f"{'on' if first == last else 'from'} {words.dates(first, last + DAY)}"
        if value is None:
            template = without_figure or "This was seen {where} {when}. Its figure is withheld."
        text = template.format(
            metric=found.metric and METRICS[found.metric].title, topic=alert.topic,
            where=where(alert.slice), when=when, higher="higher" if found.is_higher else "lower",
            value=value, usual=found.against, rows=found.rows, figure=with_interval(found.estimate),
            now=percent(value or 0), then=percent(found.against or 0),
            up="up" if found.is_higher else "down", above="above" if found.is_higher else "below",
            units=plural(model.unit), outcomes=plural(model.outcome), grain=model.window,
        )  # fmt: skip
        return [words.sentence_case(text), *its_course(model, alert, found)]

    return says


def its_course(model: Model, alert: Alert, found: Departure | Shift | Relation) -> Sentences:
    """Where else it shows, and when it began."""
    others = [key.in_words() for key in found.also if key.excludes(alert.slice)]
    also = f"It also shows for {listing(others)}." if others else None
    if found.outbreaks:
        first, *later = (
            f"{where(at)} {words.window_name(model, day)}" for at, day in found.outbreaks
        )
        return [also, f"This began {first}, and then showed {listing(later)}."]
    began = f"This began {words.window_name(model, alert.opened_window)}."
    return [also, began if found.window > alert.opened_window else None]


def movement_text(movement: Movement) -> str:
    first = movement.moves[0]
    before, after = percent(first.before or 0), percent(first.after or 0)
    if movement.way == "missing":
        return f"Missing values went from {before} to {after}."
    if movement.way != "bins":
        return (
            f"Values are {movement.way}: {after} are over {first.label}, against {before} in "
            "the reference."
        )

    def clause(move: ShareMove, verb: str) -> str:
        name, new = move.label, movement.new_names
        if move.is_new:
            name = f"new values ({listing(new)})" if new else "new or rare values"
        elif new is not None and name != MISSING_GROUP:
            name = f'"{name}"'
        if move.before is None or move.after is None:
            return f"{name} {verb}"
        return f"{name} {verb} from {percent(move.before)} to {percent(move.after)}"

    return f"The share of {clause(first, 'rose')}, and that of {clause(movement.moves[1], 'fell')}."
