"""What a warning says."""

from monitor.alerts.rules import RULES
from monitor.alerts.rules.feeds.warnings import SLOWER, TOO_LATE
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY
from monitor.results.counts import SCORE_FEATURE
from monitor.results.figures import Departure, Movement, ShareMove, Shift
from monitor.results.slices import MISSING_GROUP
from monitor.stats.metrics import METRICS
from monitor.text import words
from monitor.text.words import (
    listing,
    percent,
    plural,
    where,
    with_interval,
)

# By rule, or by rule and topic. `now` and `then` are percentages; `value` and `usual` are numbers.
_DEPARTURES = {
    "missing_values": "The input {topic} is missing for {now} of {units} {where}, against {then} "
    "in the reference.",
    "alert_volume": "Flags are {up} {where}: {value:,.0f} {when} among {rows:,.0f} {units}, "
    "against a usual {usual:,.0f}.",
    "over_capacity": "{value:,.0f} flags were raised {where} {when}, against a capacity of "
    "{usual:,.0f}.",
    "override_rate": "{now} of flags {where} are being overridden, against {then} in the "
    "reference.",
    "overridden_outcomes": "Overridden flags {where} more often end in {outcomes}: {now}, against "
    "{then} in the reference.",
    ("label_delay", TOO_LATE): "Labels {where} arrive after their {grain} counts as mature for "
    "{now} of {outcomes}, so the newest figures miss them at first. Unless that was a backfill, "
    'raise "label_lag".',
    ("label_delay", SLOWER): "Labels {where} have slowed: they take at least {value:.1f} days from "
    "the prediction on average, against {usual:.1f} in the reference.",
    "label_coverage": "Only {now} of outcomes {where} are known once due, against {then} in the "
    "reference. Calibration cannot page on windows that are this short of labels.",
}
_BY_DAYS = {
    "missing_values": "The input {topic} is missing for {now} of {units} {where} {when}, against "
    "{then} on those weekdays in the reference.",
    "drift": "The score has drifted {where}. It is {higher} {when}: typically {value:.3g}, against "
    "{usual:.3g} on those weekdays in the reference.",
}
_WITHHELD = {
    "alert_volume": "Flags are {up} {where} {when}.",
    "over_capacity": "More flags were raised {where} {when}, against a capacity of {usual:,.0f}.",
}
# For a rule with no sentence of its own.
_PLAIN = "{title} {where} was {figure} {when}, {above} the limit of {usual:g}."


def warning_sentences(model: Model, alert: Alert, figures: Departure | Shift) -> list[str | None]:
    if isinstance(figures, Shift):
        subject = "The score" if alert.topic == SCORE_FEATURE else f"The input {alert.topic}"
        finding = f"{subject} has drifted {where(alert.slice)}. {movement_text(figures.movement)}"
    else:
        finding = _departure(model, alert, figures)
    began = f"This began {words.window_name(model, alert.opened_window)}."
    others = [key.in_words() for key in figures.also if key.excludes(alert.slice)]
    also = f"It also shows for {listing(others)}." if others else None
    return [finding, also, began if figures.window > alert.opened_window else None]


def _departure(model: Model, alert: Alert, found: Departure) -> str:
    value, rule = found.estimate.value, alert.rule
    sentence = _DEPARTURES.get((rule, alert.topic)) or _DEPARTURES.get(rule, _PLAIN)
    when = words.window_name(model, found.window)
    if found.days:
        first, last = found.days
        sentence = _BY_DAYS.get(rule, sentence)
        when = f"{'on' if first == last else 'from'} {words.dates(first, last + DAY)}"
    text = (_WITHHELD[rule] if value is None else sentence).format(
        title=METRICS[found.metric].title if found.metric else RULES[rule].title, topic=alert.topic,
        where=where(alert.slice), when=when, higher="higher" if found.is_higher else "lower",
        value=value, usual=found.against, rows=found.rows, figure=with_interval(found.estimate),
        now=percent(value or 0), then=percent(found.against or 0),
        up="up" if found.is_higher else "down", above="above" if found.is_higher else "below",
        units=plural(model.unit), outcomes=plural(model.outcome), grain=model.window,
    )  # fmt: skip
    return words.sentence_case(text)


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
