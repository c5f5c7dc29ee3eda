"""Explanations and standing pockets in words."""

import textwrap
from collections.abc import Sequence
from shlex import quote

from monitor.alerts.rules.pocket import caught, share_of, size_and_ratio, times
from monitor.config.model import Model
from monitor.results.explanations import Explanation, InputPart, Split
from monitor.results.pockets import Pocket
from monitor.stats.intervals import Estimate
from monitor.text import words
from monitor.text.terminal import printable, text_table
from monitor.text.words import plural, sentence_case, sentences

MIX, WITHIN = "Other patients came", "The same patients fared differently"
_MOST_INPUTS = 8
_LEAST_PART = 0.001  # of a metric, which would be shown as 0.000


def metric_name(model: Model, metric: str) -> str:
    among = " among the untreated" * bool(model.predictions.intervention)
    return {
        "recall": "recall",
        "prevalence": f"the {model.outcome} rate{among}",
    }.get(metric, f"observed over expected {plural(model.outcome)}{among}")


def signed(value: float | None) -> str:
    return "0.000" if abs(value or 0) < 0.0005 else f"{value:+.3f}".replace("-", "−")


def bounds(part: Estimate) -> str:
    return " to ".join(map(signed, part.bounds))


def change_text(model: Model, found: Explanation) -> str:
    """What changed, and which part of the split is clear of chance."""
    split = found.splits[0]
    early = ", allowing for outcomes that are still due" * found.is_early
    return sentences(
        f"From {words.dates(found.start, found.end)}, {metric_name(model, split.metric)} "
        f"{words.where(found.slice)} was {split.after:.3f}{early}, against {split.before:.3f} in "
        "the reference.",
        _doubt_of_inputs(found.moved_inputs) or _cause(split, bool(found.pockets)),
    )


def _doubt_of_inputs(moved: Sequence[str]) -> str | None:
    """The split takes each input's recorded values for true."""
    if not moved:
        return None
    return (
        f"A warning about {' or '.join(moved)} began with it. If that input is broken, it may be "
        "the whole cause, since it makes patients look different and fare differently for their "
        "recorded values. The split holds only if the input is sound."
    )


def _cause(split: Split, has_pockets: bool) -> str:
    mix, within = (
        abs(part.value or 0) if part.bounds[0] * part.bounds[1] > 0 else 0
        for part in (split.mix, split.within)
    )
    unsure = abs(split.within.value or 0)
    if not within and mix <= unsure:
        hidden = ", but it hides a pocket that has clearly changed" * has_pockets
        return f"That is within the reach of chance and of ordinary weeks{hidden}."
    if (split.mix.value or 0) * (split.within.value or 0) < 0 and min(mix, within) > max(
        mix, within
    ) / 4:
        return "Other patients came, and the same patients fared differently, to opposite effect."
    if within > 3 * abs(split.mix.value or 0):
        return "Most of that is because the same patients fared differently."
    if mix > 3 * unsure:
        return (
            "Most of that is because other patients came, or their inputs were recorded otherwise."
        )
    if not within:
        return "Other patients came, which explains much of that. The rest may be chance."
    if not mix:
        return "The same patients fared differently, which explains much of that."
    return "Other patients came, and the same patients also fared differently."


def leading_inputs(found: Explanation) -> list[InputPart]:
    """Those that account for enough to be worth a line."""
    split = found.splits[0]
    least = max(_LEAST_PART, 0.02 * abs(split.after - split.before))
    return [one for one in found.inputs[:_MOST_INPUTS] if abs(one.total) >= least]


def pocket_text(model: Model, pocket: Pocket) -> str:
    """Of a pocket that has changed since the reference."""
    who = sentence_case(pocket.slice.in_words())
    if pocket.way == "ranking":
        size = share_of(model, pocket)
        return sentences(
            f"{who}: {size}, whose scores no longer tell them apart.", caught(model, pocket)
        )
    before = f"It was {times(pocket.before)} in the reference." if pocket.before else None
    return sentences(f"{who}: {size_and_ratio(model, pocket)}.", before, caught(model, pocket))


def standing_text(model: Model, pocket: Pocket) -> str:
    usual = f"{plural(model.outcome)} that such scores had among all patients"
    return f"{sentence_case(pocket.slice.in_words())}: {size_and_ratio(model, pocket, usual)}."


def standing_lede(pockets: Sequence[Pocket]) -> str:
    return (
        f"In the reference, {words.dates(pockets[0].start, pockets[0].end)}, the same score meant "
        "another risk for these patients than for others. They page only if that gets worse. Each "
        "interval allows for the many pockets that were searched."
    )


def explanation_table(model: Model, found: Explanation) -> str:
    """For a terminal."""
    splits = [
        (sentence_case(metric_name(model, s.metric)), f"{s.before:.3f}", f"{s.after:.3f}",
         *(f"{signed(part.value)} ({bounds(part)})" for part in (s.mix, s.within)))
        for s in found.splits
    ]  # fmt: skip
    inputs = [(i.name, *map(signed, (i.total, i.mix, i.within))) for i in leading_inputs(found)]
    metric = metric_name(model, found.splits[0].metric)
    return "\n".join(
        [
            _wrapped(change_text(model, found)),
            text_table(("Metric", "Reference", "Now", MIX, WITHIN), splits),
            pocket_list([(pocket_text(model, one), one) for one in found.pockets])
            or "No pocket has clearly changed against everyone else.\n",
            f"What each input accounts for, of the change in {metric}:\n\n"
            + text_table(
                ("Input", "In all", "Its values shifted", "It marks out who changed"), inputs
            )
            if inputs
            else "No input accounts for a noticeable part of the change.\n",
        ]
    )


def pocket_list(pockets: Sequence[tuple[str, Pocket]]) -> str:
    """Each with the option that chooses its rows in a decision command."""
    return "\n".join(
        f"{_wrapped(text)}  --slice {printable(quote(pocket.slice.group))}\n"
        for text, pocket in pockets
    )


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), 96) + "\n"
