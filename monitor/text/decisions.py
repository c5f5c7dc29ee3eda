"""Decisions as text for a terminal: the answer first, then the figures behind it."""

from collections.abc import Iterable, Mapping, Sequence
from textwrap import fill

from monitor.decisions.cohort import Cohort
from monitor.decisions.comparing import ChallengerResult
from monitor.decisions.formulas import formula, sql
from monitor.decisions.holdout import FOLDS, Holdout
from monitor.decisions.recalibrating import CALIBRATION, Recalibrated
from monitor.decisions.thresholds import Choice, Name, Thresholds
from monitor.results.advice import Comparison
from monitor.results.calendar import DAY
from monitor.results.periods import SliceResult
from monitor.results.slices import OVERALL, Slice
from monitor.results.too_few import NOT_ENOUGH, has_too_few, published
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS
from monitor.stats.thresholds import shortened
from monitor.stats.updates import FITS, LOG_LOSS
from monitor.text.tables import figure
from monitor.text.terminal import printable, text_table

_DIGITS = {
    "flags_per_week": 0,
    "flags_per_case": 1,
    "net_benefit": 3,
    "lead_time_median": 1,
    "flags_per_100_days": 1,
    "flags_per_event_caught": 1,
}
_LABELS = {
    "current": "current",
    "recall": "for recall",
    "cautious": "cautious",
    "capacity": "for capacity",
}
_WORKLOAD = ("recall", "precision", "flags_per_week", "flags_per_case")
_BALANCE = ("f1", "f_beta", "net_benefit")
_DECIDING = {
    ("roc_auc", "own_threshold"): "ROC-AUC",
    ("recall", "equal_volume"): "Recall at equal volume",
}
_BY_SLICE = {
    ("roc_auc", "own_threshold"): "ROC-AUC",
    ("recall", "shared_threshold"): "Recall, one threshold for all",
}


def care_note(cohort: Cohort, compares: bool = False) -> list[str]:
    """For every form of a decision that counts treated rows by the events to expect of them."""
    if cohort.care is None:
        return []
    by = "their champion's and challenger's scores" if compares else "their scores"
    note = (
        f"Care is allowed for: the {cohort.treated.sum():,} rows with an intervention count as the "
        f"events that {by} bring without care."
    )
    of_stays = " Figures that need an event's time, and alarms per case caught, are as observed."
    return [note + of_stays * (cohort.has_many_scores and not compares)]


def threshold_text(cohort: Cohort, found: Thresholds) -> str:
    titles = {name: metric.title for name, metric in METRICS.items()} | {
        "f_beta": f"F{found.goal.beta:g}",
        "flags_per_week": "Flags a week",
        "flags_per_case": "Flags per case found",
    }
    if cohort.has_many_scores:
        titles |= {
            "flags_per_week": "Stays flagged a week",
            "flags_per_case": "Stays flagged per case found",
            "lead_time_median": "Median warning, hours",
        }
    typed = {name: _typed(choice.threshold, cohort) for name, choice in found.choices.items()}
    labels = {name: "proposed" if name == found.proposed else _LABELS[name] for name in typed}
    answer = [*_proposal(found, typed), *found.notes, *care_note(cohort)]
    if not found.choices:
        return _blocks(_prose(*answer), _rows_used(cohort))
    overall = [choice.slices[OVERALL].metrics for choice in found.choices.values()]
    rows = [["Threshold", *typed.values()]] + [
        [titles[name], *(figure(each[name], _DIGITS.get(name, 2)) for each in overall)]
        for name in overall[0]
    ]
    blocks = [_prose(*answer), text_table(("", *map(str.capitalize, labels.values())), rows)]
    if _parts(next(iter(found.choices.values())).slices):
        shown = {
            labels[name]: choice
            for name, choice in found.choices.items()
            if name in ("current", found.proposed) or not found.proposed
        }
        for names in (_WORKLOAD, _BALANCE):
            blocks.append(_slice_table(shown, {n: titles[n] for n in names if n in overall[0]}))
    odds = found.false_flag_odds
    charge = (
        [f"Net benefit counts {1 / odds:.3g} false flags against one event found."] if odds else []
    )
    return _blocks(*blocks, _rows_used(cohort, _held_out(found.holdout), *charge))


def _typed(threshold: float | None, cohort: Cohort) -> str:
    if threshold is None:
        return "as recorded" if cohort.model and cohort.model.predictions.flag else "by the policy"
    return f"{shortened(threshold, cohort.sample.score, digits=6):.15g}"


def _proposal(found: Thresholds, typed: Mapping[Name, str]) -> Iterable[str]:
    goal = found.goal
    match found.proposed:
        case "recall":
            plain, cautious = typed["recall"], typed.get("cautious")
            yield f"Proposed: {plain}, the highest threshold with a recall of {goal.recall:g}."
            if cautious == plain:
                yield "It meets that recall on new rows with 95% confidence."
            elif cautious:
                yield (
                    "A threshold that just meets a target can miss it on new rows as often as not. "
                    f"To be 95% sure, use the cautious threshold, {cautious}."
                )
        case "capacity":
            limit = f"{goal.capacity:,.0f} flags a week"
            yield f"Proposed: {typed['capacity']}, the lowest threshold within {limit}."
        case "cost":
            cost = f"a missed event costs {goal.cost_ratio:g} false flags"
            yield f"Proposed: {typed['cost']}, the least costly threshold if {cost}."


def _slice_table(choices: Mapping[str, Choice], titles: Mapping[str, str]) -> str:
    rows = []
    for key in _parts(next(iter(choices.values())).slices):
        for place, (name, choice) in enumerate(choices.items()):
            result = choice.slices[key]
            if has_too_few(result):
                rows.append([key.in_words(), "", NOT_ENOUGH, *[""] * (len(titles) - 1)])
                break
            figures = [figure(result.metrics[m], _DIGITS.get(m, 2)) for m in titles]
            rows.append(["" if place else key.in_words(), name, *figures])
    return text_table(("Slice", "Threshold", *titles.values()), rows, left=2)


def recalibration_text(found: Recalibrated) -> str:
    cohort, chosen = found.cohort, found.candidates[found.recommended]
    care = ["Care is allowed for: only rows with no intervention count."] * _had_care(cohort)
    if chosen.update is None:
        answer = "Recommended: no update. No update did clearly better than the score as it is."
        if any(_is_off(chosen.metrics[n]) for n in ("observed_expected", "calibration_slope")):
            answer += " Its risks do look off, so try again with more rows."
        blocks = [_prose(answer, *care)]
    else:
        answer = (
            f"Recommended: the {found.recommended} update, the simplest that is not clearly worse."
        )
        if chosen.threshold is not None:
            answer += (
                f" On the new score, a threshold of {chosen.threshold:.15g} flags the same rows as "
                f"{cohort.threshold:.15g} does today."
            )
        written = (
            f"Formula: {formula(chosen.update, cohort)}\nSQL:     {sql(chosen.update, cohort)}"
        )
        blocks = [_prose(answer, *care), printable(written) + "\n"]
    candidates = found.candidates.items()
    figures = [[method, *(figure(c.metrics[n]) for n in CALIBRATION)] for method, c in candidates]
    judged = []
    for method, candidate in candidates:
        change = candidate.changes.get(LOG_LOSS.name)
        versus = [_signed(change.estimate), change.verdict or ""] if change else ["", ""]
        judged.append([method, figure(candidate.metrics[LOG_LOSS.name], 4), *versus])
    blocks += [
        text_table(("Update", LOG_LOSS.title, "Change from none", "Verdict"), judged),
        text_table(("Update", *(METRICS[name].title for name in CALIBRATION)), figures),
    ]
    unfitted = [f"No {m} update could be fitted." for m in FITS if m not in found.candidates]
    return _blocks(*blocks, _rows_used(cohort, _held_out(found.holdout), *unfitted))


def _had_care(cohort: Cohort) -> bool:
    return "intervention" in cohort.frame and bool((cohort.frame["intervention"] == 1).any())


def _is_off(ratio: Estimate) -> bool:
    """Surely not 1, and far enough from it to matter."""
    if ratio.value is None or ratio.ci_low is None or ratio.ci_high is None:
        return False
    return not (ratio.ci_low <= 1 <= ratio.ci_high or 0.8 <= ratio.value <= 1.25)


def comparison_text(cohort: Cohort, compare_challengers: Sequence[ChallengerResult]) -> str:
    blocks = []
    for contest in compare_challengers:
        found: dict[tuple[Slice, str, str], Comparison] = {
            (c.slice, c.metric, c.at): c for c in contest.comparisons
        }
        verdicts = [
            f"{title}: {_verdict(found[OVERALL, *key])}." for key, title in _DECIDING.items()
        ]
        title = f'"{contest.challenger}" against the champion.'
        blocks.append(_prose(title, *verdicts, *care_note(cohort, compares=True)))
        overall = [c for c in contest.comparisons if c.slice == OVERALL and _tells(c)]
        for at, title in (
            ("own_threshold", "At own thresholds"),
            ("equal_volume", "At equal volume"),
        ):
            header = (title, "Champion", "Challenger", "Difference", "Verdict")
            blocks.append(text_table(header, [_compared(c) for c in overall if c.at == at]))
        if _parts(contest.sizes):
            rows = [
                [key.in_words(), *(cell for k in _BY_SLICE for cell in _judged(found[key, *k]))]
                for key in _parts(contest.sizes)
            ]
            header_of_slices = (cell for title in _BY_SLICE.values() for cell in (title, "Verdict"))
            blocks.append(text_table(("Slice", *header_of_slices), rows))
    chance = "Between equal models, about one verdict in twenty is better or worse by chance."
    return _blocks(
        *blocks, _rows_used(cohort, "Differences are challenger minus champion.", chance)
    )


def _tells(c: Comparison) -> bool:
    if c.metric == "flag_rate":
        return c.at == "own_threshold"
    return METRICS[c.metric].tells_models_apart


def _verdict(c: Comparison) -> str:
    return f"{c.verdict}, {_signed(c.difference)}" if c.verdict else NOT_ENOUGH


def _compared(c: Comparison) -> list[str]:
    values = (figure(Estimate(value), 4) for value in (c.champion_value, c.challenger_value))
    return [METRICS[c.metric].title, *values, _signed(c.difference), c.verdict or ""]


def _judged(c: Comparison) -> tuple[str, str]:
    return (_signed(c.difference, 3), c.verdict) if c.verdict else ("", NOT_ENOUGH)


def misses_text(cohort: Cohort, counts: Mapping[Slice, SliceResult], written: int) -> str:
    missed = {key: round(r.metrics["false_negatives"].value or 0) for key, r in counts.items()}
    rows = [[key.in_words(), f"{r.positives:,}", f"{missed[key]:,}"] for key, r in counts.items()]
    answer = f"The file holds {written:,} of {missed[OVERALL]:,} missed cases, with their ids."
    header = ["Slice", "Events", "Missed"]
    if cohort.sample.unlabelled_arm is False:
        answer += " No unflagged row has a label, so no miss could be found."
    elif (estimate := round(counts[OVERALL].estimated["false_negatives"])) > missed[OVERALL]:
        answer += f" Those are the ones with a label, which stand for about {estimate:,}."
    if cohort.care:
        answer += " Care prevents flagged events, so the misses are a larger share of those seen."
        header.append(METRICS["recall_without_care"].title)
        for row, result in zip(rows, counts.values(), strict=True):
            row.append(figure(published(result, "recall_without_care"), 2))
    return _blocks(_prose(answer), text_table(header, rows), _rows_used(cohort))


def _parts(slices: Mapping[Slice, SliceResult]) -> list[Slice]:
    """A slice that holds every row would only repeat the overall figures."""
    return [key for key, r in slices.items() if r.predictions < slices[OVERALL].predictions]


def _signed(estimate: Estimate, digits: int = 4) -> str:
    if estimate.value is None or estimate.ci_low is None:
        return figure(estimate, digits)
    value, low, high = (
        f"{x:+.{digits}f}" for x in (estimate.value, estimate.ci_low, estimate.ci_high)
    )
    return f"{value} ({low} to {high})"


def _held_out(holdout: Holdout) -> str:
    if holdout.later_from is None:
        return (
            "Chosen on all of them. The figures, with 95% intervals, are cross-fitted: each of "
            f"{FOLDS} parts is judged by a choice made on the others."
        )
    return (
        f"Chosen on the {holdout.choosing.sum():,} before {holdout.later_from}. The figures, with "
        f"95% intervals, are of the {holdout.judging.sum():,} from then on."
    )


def _rows_used(cohort: Cohort, *more: str) -> str:
    said = f"Based on {len(cohort):,} rows, with {(cohort.frame['outcome'] == 1).sum():,} events"
    if cohort.span:
        said += f", from {cohort.span.start} to {cohort.span.end - DAY}"
    if cohort.only:
        said += f" ({', '.join(key.in_words() for key in cohort.only)} only)"
    return _prose(" ".join([f"{said}.", *more]))


def _prose(*paragraphs: str) -> str:
    return "".join(fill(printable(p), 100, break_on_hyphens=False) + "\n" for p in paragraphs)


def _blocks(*blocks: str) -> str:
    return "\n".join(blocks)
