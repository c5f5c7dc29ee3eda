"""What is said of a feed's fault: first the finding, in one sentence, and then what to do."""

from collections.abc import Callable

from monitor.config.model import Model
from monitor.ingest.reader import NO_SCORE_FINDING, NO_TIME_FINDING
from monitor.results.figures import Loss, Silence
from monitor.results.slices import OVERALL, Slice
from monitor.results.too_few import is_few
from monitor.text import words
from monitor.text.words import about, long_day, percent, plural, where


def of_a_loss(
    tell: Callable[[Model, str, Loss], list[str]],
) -> Callable[[Model, Slice, Silence | Loss], list[str]]:
    def tells(model: Model, key: Slice, loss: Silence | Loss) -> list[str]:
        assert isinstance(loss, Loss)
        place = "" if key == OVERALL else f" {where(key)}"
        return [*tell(model, place, loss), *([_held(model, key)] if loss.is_held else [])]

    return tells


def _during(loss: Loss) -> str:
    if loss.until:
        return f"from {words.dates(loss.since, loss.until)}"
    return f"since {long_day(loss.since)}"


def _shares(loss: Loss) -> tuple[str, str]:
    """Now, and usually."""
    among = max(loss.among, 1)
    now, usual = (f"{'at most ' * is_few(n)}{percent(n / among)}" for n in (loss.count, loss.usual))
    return now, usual if loss.usual else "none"


def _held(model: Model, key: Slice) -> str:
    others = "" if key == OVERALL else " The other sites are still measured."
    return (
        f"The {model.window}s that miss them are held, so no figure counts them as negative."
        + others
    )


def bad_rows(model: Model, place: str, loss: Loss) -> list[str]:
    now, usual = _shares(loss)
    who = f"{words.sentence_case(now)} of {plural(model.unit)}{place}"
    had = "had" if loss.until else "have had"
    finding = f"{who} {had} a fault {_during(loss)}: {loss.reason}."
    if loss.reason == NO_TIME_FINDING:
        who = f"{words.sentence_case(now)} of outcomes"
        finding = f"{who} {_during(loss)} are of predictions with no usable time."
    elif loss.reason == NO_SCORE_FINDING:
        finding = f"{who} {had} no score {_during(loss)}."
    return [
        finding,
        f"That is {loss.count:,.0f} of {loss.among:,.0f}, against {usual} before. "
        "Check the job that writes the predictions.",
    ]


def fewer_rows(model: Model, place: str, loss: Loss) -> list[str]:
    were = "were" if loss.until else "have been"
    return [
        f"Only {_shares(loss)[0]} of the usual predictions {were} made{place} {_during(loss)}.",
        f"That is {loss.count:,.0f}, where about {about(loss.usual)} were due. Check the scoring "
        "job.",
        'Some days had none at all. If no one worked on them, list them in "closed" or "holidays".'
        if loss.is_in_whole_days
        else "If a ward has closed, accept this warning.",
    ]


def unmatched(model: Model, place: str, loss: Loss) -> list[str]:
    now, usual = _shares(loss)
    return [
        f"{loss.count:,.0f} outcomes {_during(loss)} match no prediction"
        f"{place and f', and outcomes are short{place}'}.",
        f"That is {now} of all outcomes, against {usual} before.",
        "Compare how the two tables write their ids."
        if loss.is_held
        else f"Check that all {plural(model.unit)} are still scored, and how the two tables write "
        "their ids.",
    ]


def missing(model: Model, place: str, loss: Loss) -> list[str]:
    arm = f" of {loss.arm} {plural(model.unit)}" if loss.arm else ""
    return [
        f"Only {_shares(loss)[0]} of the expected {plural(model.outcome)}{arm} are on "
        f"record{place} {_during(loss)}.",
        f"That is {loss.count:,.0f}, where about {about(loss.usual)} were due.",
        "Check the label feed."
        if loss.is_held
        else "Outcomes may be missing from the feed, or risk may really have fallen: the two look "
        "alike. Check the label feed first.",
    ]


def of_a_silence(model: Model, key: Slice, silence: Silence | Loss) -> list[str]:
    assert isinstance(silence, Silence)
    if silence.last_day and not silence.first_held:
        # A stay counts on the day of one of its scores, though more may follow.
        is_of_stays = model.predictions.episode
        what = "new stay has been scored" if is_of_stays else "prediction has been made"
        return [
            f"No {what} {where(key)} since {long_day(silence.last_day)}.",
            f"About {about(max(silence.rows, 1))} a day is usual. Check the model and its feed.",
        ]
    action = "Load the missing labels." if silence.resumed else "Check the label feed."
    return [*lost_labels_sentences(model, key, silence), action]


def lost_labels_sentences(model: Model, key: Slice, silence: Silence) -> list[str]:
    bounds = {"after": silence.last_day, "before": silence.resumed}
    parts = [f"{side} {long_day(d - model.assumed_delay)}" for side, d in bounds.items() if d]
    if silence.first_held and not (model.labels.time or model.labels.recorded):
        parts = [f"for predictions from about {long_day(silence.first_held)}"]
    return [
        f"No label arrived {where(key)} {' and '.join(parts) or 'at all'}, though about "
        f"{about(silence.rows)} {plural(model.outcome)} were due.",
        _held(model, key),
    ]
