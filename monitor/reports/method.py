"""How the figures were made, in words that follow from the config."""

from datetime import date, datetime, time, timedelta

from monitor.alerts.incidents.changes import policy_for
from monitor.config.model import Model
from monitor.reports.scope import Scope
from monitor.reports.tiles import tiles_of
from monitor.results.calendar import DAY
from monitor.results.slices import Slice
from monitor.stats.metrics import METRICS, Metric
from monitor.text import words
from monitor.text.outcomes import every_score_definition, readmission_definition
from monitor.text.policy import policy_shift, policy_words
from monitor.text.requirements import LEGEND

SCORE_KINDS = {
    "probability": "A probability, from 0 to 1.",
    "percent": "A probability, in percent.",
    "rank": "A rank, not a probability, so calibration and net benefit do not apply. Outcomes are "
    "judged against the event rate that each rank had in the reference.",
}
NO_SCORE = "There is none. The model gives flags alone, so ranking and calibration do not apply."
ROUNDING = {
    "Shareable": 'Counts from 0 to 10 are given as "10 or fewer". Others are moved by a patient or '
    "two and given to the nearest five, so parts may not add up. Rates are worked out from those "
    "counts, where they are of 25 or more, and their intervals allow for it. Other figures are "
    "given roughly, and those that would give a count away are left out."
}
_WEIGHTED = (
    " Each label is weighted by one over its chance of being there, and an interval is only as "
    "narrow as the labels allow."
)
_PICKS = {"first": "first", "last": "last", "max": "highest"}


def as_of(model: Model, scope: Scope) -> str:
    moment = scope.snapshot.as_of.astimezone(model.zone)
    return f"{words.long_day(moment.date())}, {moment:%H:%M} {model.timezone}"


def _made(model: Model) -> str:
    return "score" if model.has_score else "prediction"


def coverage(model: Model, scope: Scope) -> tuple[str, str]:
    """Which dates the outcome figures cover, and why they are not newer."""
    start = "last score" if model.counts_every_score else _made(model)
    start = "discharge" if model.labels.kind else start
    waits = [f"can come up to {words.duration(model.horizon)} after the {start}"]
    waits = waits if model.horizon else []
    if model.label_lag:
        waits.append(f"can take {words.duration(model.label_lag)} to be recorded")
    why = f"{words.sentence_case(scope.an_outcome)} {' and '.join(waits)}" if waits else ""
    windows, headline = scope.snapshot.windows, scope.headline
    if headline:
        age = (scope.today - headline.end).days + 1 + (scope.snapshot.days_old or 0)
        covers = f"Outcome figures cover {scope.units} scored from "
        covers += f"{words.dates(headline.start, headline.end)}."
        if held := [s for s in headline.held_sites if not Slice("site", s).excludes(scope.key)]:
            covers = f"{covers[:-1]}, less those at {words.listing(held)} that lack labels."
        lag = f"That ended {words.counted(age, 'day')} ago."
        lag = f"{lag} {why}, so newer {scope.grain}s are incomplete." if why else lag
        return covers, words.sentences(lag, scope.weighting)
    why = f"{why}." if why else ""
    if not windows:
        return "There are no outcome figures yet.", why
    due = datetime.combine(windows[0].end, time(), model.zone) + model.horizon + model.label_lag
    if due <= scope.snapshot.as_of:
        return "The first outcome figures are overdue.", f"Labels have not arrived. {why}"
    day = (due + timedelta(days=1, microseconds=-1)).date()
    return f"The first outcome figures are due by {words.long_day(day)}.", why


def method(model: Model, scope: Scope) -> dict[str, str]:
    snapshot, source = scope.snapshot, model.predictions
    score = SCORE_KINDS[model.score_kind] if model.has_score else NO_SCORE
    if source.pick in _PICKS:
        score += f" Of each stay's scores, the {_PICKS[source.pick]} before the outcome counts."
    if model.risk_kind != model.score_kind:
        score += " That is no probability, so calibration does not apply."
    reference = "It has no complete outcomes yet."
    if snapshot.reference:
        reference = f"{words.dates(snapshot.reference.start, snapshot.reference.end)}."
    if not model.reference_on(scope.today):
        reference += (
            f" It is the model's first {scope.grain}s, since no other was given. They can raise a "
            "standard, and never lower one."
        )
    return {
        "Outcome": _label(model, scope),
        "Score": score,
        "Threshold": _threshold(model, scope),
        "Windows": (
            f"Calendar {scope.grain}s of scoring time, in {model.timezone}. Headline figures cover "
            f"the newest {words.counted(model.trailing, scope.grain)} whose outcomes are all in."
        ),
        "Reference period": reference,
        "Intervals": intervals(scope, bool(source.subject)),
        "Requirements": LEGEND,
        "Alerts": (
            f"Evidence builds up {scope.grain} by {scope.grain} for each group, so one bad "
            f"{scope.grain} need not page. The rules are set to allow "
            f"{model.alerts.false_page_budget:g} false pages a year in all."
        ),
        "Small groups": small_groups(scope, model.min_cell),
        "As of": f"{as_of(model, scope)}.",
        "Version": f"riskwatch {snapshot.version}, config {snapshot.config_fingerprint}.",
    }


def glossary(scope: Scope) -> list[Metric]:
    """The metrics that this model has, or will have once outcomes are in."""
    periods = filter(None, (scope.headline, *scope.snapshot.windows[-1:]))
    names = {name for p in periods for result in p.slices.values() for name in result.metrics}
    names |= {tile.metric for tile in tiles_of(scope)}
    return [m for m in METRICS.values() if m.name in names and m.unit != "count"]


def intervals(scope: Scope, by_subject: bool) -> str:
    resampled = f"people, so that each person's {scope.units} are kept together"
    return (
        f"95%, from 1,000 bootstrap resamples of {resampled if by_subject else scope.units}. "
        "Where cases are few, Wilson's or Newcombe's interval is used. Under 10 "
        f"{scope.outcomes}, or 10 {scope.units} without one, only counts are given."
    ) + _WEIGHTED * scope.is_weighted


def small_groups(scope: Scope, min_cell: int) -> str:
    if min_cell <= 1:
        return "No group is withheld for its size."
    return (
        f"A group of fewer than {min_cell} patients is withheld, and so are the outcomes of one in "
        f"which nearly all had {scope.an_outcome}. So that subtraction cannot recover it, "
        "figures that include it, and those of a large group beside it, are moved by a few "
        "patients. Their intervals allow for that. No verdict or alert is changed."
    )


def _label(model: Model, scope: Scope) -> str:
    if model.labels.kind:
        return readmission_definition(model)
    if model.counts_every_score:
        return every_score_definition(model.stay_rules)
    outcome = words.sentence_case(scope.outcome)
    within = (
        f" within {words.duration(model.horizon)} of the {_made(model)}" if model.horizon else ""
    )
    if model.labels.value:
        return (
            f'{outcome}{within}, as recorded in "{model.labels.value}". '
            f"{words.sentence_case(scope.units)} with no label are "
            + ("allowed for by weights." if scope.is_weighted else "left out of outcome figures.")
        )
    wait = words.duration(model.horizon + model.label_lag)
    return f"{outcome}{within}. Where none is on record after {wait}, there was none."


def _threshold(model: Model, scope: Scope) -> str:
    policy, newest = policy_for(model, min(scope.today, scope.end - DAY), scope.key), scope.newest
    note = model.threshold_note or "How it was chosen is not recorded."
    if model.predictions.flag:
        if newest is None or newest.threshold is None or newest.threshold != policy.threshold:
            return f"Flags are counted as they were recorded. {note}"
        parts = [
            "Flags are counted as they were recorded.",
            f"The stated threshold is {policy.threshold:.15g}.",
        ]
    elif policy.top:
        parts = [f"At each site, {policy_words(policy)} are flagged."]
    elif policy.site_thresholds:
        parts = [f"Scores are flagged from {policy_words(policy)}."]
    else:
        parts = [f"A score of {policy.threshold:.15g} or more is a flag."]
    first = newest.start if newest and newest.kind == "review" else date.min
    days = (change.date for change in scope.changes if change.date >= first)
    shifts = {day: policy_shift(model, day, scope.key) for day in days}
    parts += [
        f"On {words.long_day(day)} it went {shift}." for day, shift in shifts.items() if shift
    ]
    return " ".join([*parts, note])
