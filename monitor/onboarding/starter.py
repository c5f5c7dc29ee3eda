"""Guesses written out as a config that explains itself."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from monitor.config.database import database_file, parse_url
from monitor.config.model import Grain
from monitor.config.sources import ParseOptions, Source
from monitor.errors import InputError
from monitor.onboarding.guesses import Guesses
from monitor.onboarding.links import LINKS
from monitor.onboarding.spans import Grounded
from monitor.results.calendar import DAY, Calendar
from monitor.results.periods import Window
from monitor.sources.columns import Column, Layout
from monitor.sources.opening import open_table
from monitor.text.acceptances import toml_value

GUESS, FILL_IN = "# GUESS", "# FILL IN"
_FEW_A_WEEK = 100
_EXAMPLE_DAY = Window(date(2025, 1, 6), date(2025, 1, 7))  # for a source that cannot be read

_MEANINGS = {
    "id": "names one prediction",
    "subject": "the patient, so that intervals allow for repeat visits",
    "time": "when the prediction was made",
    "score": "the model's score",
    "flag": "the flag as it was raised",
    "override": "whether a person overrode the flag",
    "intervention": "whether care followed, so that care which works does not page",
    "followed_until": "when you lost track of the patient. Empty for those you still follow",
    "version": "of the model, so that a switch is found and compared",
    "episode": "the stay, which is scored many times",
}
_LABEL_MEANINGS = {
    "id": "holds the predictions' id",
    "episode": "in place of id: holds the predictions' episode",
    "subject": "in place of id: an event matches the patient's predictions before it",
    "time": "when the outcome happened",
    "recorded": "when it became known",
    "value": "the outcome. Without this key, each row is one event",
}
_STATUS_MEANINGS = {
    "positive": "the outcome",
    "negative": "no outcome",
    "pending": "no outcome yet",
    "ignore": "in no outcome figure, and no fault",
}
_STAY_MEANINGS = {
    "id": "the stay, as the predictions name it",
    "subject": "the patient",
    "admitted": "when the stay began",
    "discharged": "when it ended",
    "only": "the kinds of stay that count at all",
    "planned": "admissions that are no readmission",
    "exclude": "stays that have no outcome, such as deaths and transfers",
}


@dataclass(frozen=True)
class Starter:
    text: str
    variables: tuple[str, ...]  # that stand for URLs with credentials


def starter_config(guesses: Guesses, folder: Path) -> Starter:
    """`folder` is where the config will be, since its paths start there."""
    ours = guesses.predictions.source if guesses.predictions else None
    theirs = guesses.labels.source if guesses.labels else None
    shares_url = ours is None or (bool(ours.url) and (theirs is None or ours.url == theirs.url))
    has_other_key = guesses.pick or guesses.label_columns.keys() & {"subject", "id"} == {"subject"}
    needed = ("time",) + ("id",) * (not has_other_key) + ("score",) * _has_score(guesses)
    lines = [
        "# Written by `riskwatch init`. Confirm each marked line and delete its mark.",
        "# Then `riskwatch check` tests this file against your data.",
        "",
        "[store]  # Holds results, and never a patient's row. It can also be PostgreSQL.",
        'url = "sqlite:///riskwatch.db"',
        "",
        "[[models]]",
        *_model(guesses),
        "",
        "[models.predictions]",
        *_place(ours, folder, "predictions", with_url=True),
        *_columns(guesses.prediction_columns, _MEANINGS, needed),
        *([_line("pick", guesses.pick, "which of a stay's scores count")] if guesses.pick else []),
        "",
        "[models.labels]",
        *_place(theirs, folder, "labels", with_url=not shares_url),
        *_labels(guesses),
        *_label_values(guesses),
        "",
        "[models.features]  # Watched for drift.",
        _optional("numeric", guesses.numeric, ["age"], "keep the model's inputs"),
        _optional("categorical", guesses.categorical, ["ward"], "keep the model's inputs"),
        "",
        "[models.alerts]",
        "# Floors are judged from the first outcomes. For a silent trial, use the vendor's claims.",
        "# Without them, the model is held only to its own past. See docs/how-to/silent-trial.md.",
        "# recall_floor = 0.70  # The share of events that it must flag.",
        "# roc_auc_floor = 0.75  # How well it must rank.",
        "# precision_floor = 0.15  # The share of its flags that must be right.",
        '# blind_after = "7d"  # A feed that is dead for this long pages.',
        '# failing_after = "1d"  # So do runs that fail for this long.',
        "",
        "# [models.card]  # For `riskwatch review`. The manual lists the other keys.",
        '# owner = "Clinical informatics"',
        '# intended_use = "To choose who gets a call after discharge"',
        '# protected_inputs = ["age", "sex"]',
        "",
        "# [[channels]]  # Who is told. `riskwatch check --send-test` tries each one.",
        '# name = "team chat"',
        '# url = "${CHAT_URL}"',
    ]
    text = "\n".join(lines) + "\n"
    names = map(_variable, ("predictions", "labels"))
    return Starter(text, tuple(name for name in names if f"${{{name}}}" in text))


def findings(guesses: Guesses, are_labels_named: bool) -> Iterator[str]:
    """What was found, and what the user must supply."""
    if not guesses.predictions:
        return
    ours, theirs = guesses.predictions.name, guesses.labels.name if guesses.labels else None
    advice = "name their file or table" if are_labels_named else "use --labels"
    yield f"Predictions: {ours}. Labels: {theirs or f'not found; fill them in, or {advice}'}."
    if not guesses.prediction_columns.keys() & {"score", "flag"}:
        yield f'No column of {ours} stands out as the score. Fill in "score".'
    if theirs and not guesses.label_columns:
        yield f"No column of {theirs} looks like an outcome or its time. Fill in [models.labels]."
    elif theirs and not guesses.label_columns.keys() & LINKS:
        yield f'No id was found in both {ours} and {theirs}. Fill in the labels\' "id".'


def _line(key: str, value: object, why: str, mark: str = GUESS) -> str:
    return f"{key} = {toml_value(value)}  {mark}: {why}"


def _optional(key: str, value: object, example: object, why: str) -> str:
    return _line(key, value, why) if value else f"# {key} = {toml_value(example)}"


def _labels(guesses: Guesses) -> Iterator[str]:
    columns = guesses.label_columns
    if "admitted" not in columns:
        needed = ("id",) * (not columns.keys() & LINKS) + ("time",) * (not columns)
        yield from _columns(columns, _LABEL_MEANINGS, needed)
        return
    yield _line(
        "kind", "readmission", "this is a table of stays, so outcomes are worked out from it"
    )
    for key, meaning in _STAY_MEANINGS.items():
        if key in columns:
            yield _line(key, columns[key], meaning)
        elif key in guesses.stay_values:
            by_column = guesses.stay_values[key].items()
            pairs = (f"{toml_value(name)} = {toml_value(list(held))}" for name, held in by_column)
            yield f"{key} = {{ {', '.join(pairs)} }}  {GUESS}: {meaning}"
        else:
            yield f'# {key} = {{ COLUMN = ["VALUE"] }}  # {meaning}'


def _label_values(guesses: Guesses) -> Iterator[str]:
    if guesses.positive:
        yield _line("positive", guesses.positive, "its rarest value")
    for key, meaning in _STATUS_MEANINGS.items() if guesses.statuses else ():
        if values := guesses.statuses.get(key):
            yield _line(key, values[0] if key == "positive" else values, meaning)
        else:
            yield f'# {key} = ["..."]  # {meaning}'


def _has_score(guesses: Guesses) -> bool:
    return "score" in guesses.prediction_columns or "flag" not in guesses.prediction_columns


def _flagging(guesses: Guesses) -> Iterator[str]:
    if guesses.threshold is not None:
        why = "this flags the top fifth. Put in the score at which your model really flags"
        if "flag" in guesses.prediction_columns:
            why = "the sampled rows are flagged from this score up"
        yield _line("threshold", guesses.threshold, why)
    elif "flag" in guesses.prediction_columns:
        yield "# threshold = 0.2  # The flag column decides. A threshold adds net benefit."
    else:
        yield _line("threshold", 0.2, "the score at which the model flags", FILL_IN)
    yield "# site_thresholds = { West = 0.16 }  # Sites that flag at another score."
    yield '# top = { count = 20, per = "day" }  # Or flag the highest scores at each site.'
    yield "# tiers = { medium = 0.05, high = 0.15 }"
    yield _line("score_kind", guesses.score_kind, "probability, percent or rank")


def _grounded(key: str, found: Grounded | None, example: str, meaning: str) -> str:
    """A value that the data give no ground for is not called a guess."""
    if found:
        return _line(key, found.value, f"{meaning} ({found.ground})")
    return _line(key, example, f"{meaning}. This is only an example", FILL_IN)


def _model(guesses: Guesses) -> Iterator[str]:
    yield _grounded("name", guesses.name, "model", "results are stored under this name")
    yield from _flagging(guesses) if _has_score(guesses) else ()
    if guesses.pick == "every":
        yield _grounded("horizon", guesses.horizon, "12h", "how far ahead a score speaks of")
        yield _grounded("snooze", None, "8h", "how long after a flag no other fires")
    elif guesses.statuses.keys() & {"pending", "ignore"}:
        yield _grounded("horizon", guesses.horizon, "2d", "the longest time from score to visit")
    else:
        start = "a discharge" if "admitted" in guesses.label_columns else "a prediction"
        example = "365d" if "followed_until" in guesses.prediction_columns else "30d"
        meaning = f"how long after {start} an outcome counts"
        yield _grounded("horizon", guesses.horizon, example, meaning)
        yield '# interim = ["30d", "90d"]  # Judged sooner. The default for over 90 days.'
    yield _grounded(
        "label_lag", guesses.label_lag, "7d", "how long an outcome takes to be recorded"
    )
    yield _grounded("timezone", None, "UTC", 'of times that carry no zone, like "Europe/London"')
    yield from _windows(_days(guesses))
    yield '# holidays = "US"  # No rows are expected on these, or on the dates in `closed`.'
    yield _optional("site", guesses.site, "hospital", "each site is watched by itself")
    yield _optional("subgroups", guesses.subgroups, ["sex"], "each group is watched by itself")


def _days(guesses: Guesses) -> dict[date, int]:
    if guesses.predictions is None or "time" not in guesses.prediction_columns:
        return {}
    source = guesses.predictions.source
    layout = Layout({"time": Column(guesses.prediction_columns["time"], "time")}, source)
    try:
        with open_table(source, layout) as table:
            return table.days("time").rows
    except InputError:  # such as dates that read two ways, which `check` will explain
        return {}


def _windows(days: dict[date, int]) -> Iterator[str]:
    span = (max(days) - min(days)).days + 1 if days else 0
    weekly = sum(days.values()) * 7 / max(span, 7)
    grain: Grain = "month" if 0 < weekly < _FEW_A_WEEK else "week"
    volume = f"about {weekly:,.0f} predictions a week" if days else "day, week or month"
    yield _line("window", grain, volume)

    why = "when the model was known to work. Drift and decay are measured against it"
    calendar = Calendar(grain, ZoneInfo("UTC"), timedelta(0))
    start, end = calendar.first_weeks(
        {Window(day, day + DAY): rows for day, rows in days.items()} or {_EXAMPLE_DAY: 1}
    )
    reference = f"reference = {{ start = {start}, end = {end} }}"
    # Nothing pages in a given reference, so one is given only if as much history follows it.
    if days and max(days) - end >= end - start:
        yield f"{reference}  {GUESS}: {why}"
    else:
        yield f"# {reference}  # {why}"
        yield f"# Left out, it is the first {grain}s" + (
            ", which are those dates." if days else "."
        )


def _variable(what: str) -> str:
    return f"RISKWATCH_{what.upper()}_URL"


def _place(source: Source | None, folder: Path, what: str, with_url: bool) -> Iterator[str]:
    if source is None:
        if with_url:
            yield _line("url", "sqlite:///hospital.db", "or postgresql://user@host/name", FILL_IN)
        yield _line("table", what, 'or a "query"; or the "path" of a file, and no url', FILL_IN)
        return
    if source.path:
        yield f"path = {toml_value(_from_folder(source.path, folder))}"
    elif source.url:
        url = parse_url(source.url)
        if url.password or url.query:
            written = f"${{{_variable(what)}}}"
        elif file := database_file(url):
            written = f"{url.drivername}:///{_from_folder(file, folder)}"
        else:
            written = source.url.get_secret_value()
        if with_url:
            yield f"url = {toml_value(written)}"
            if not database_file(url):
                yield '# connect_args = { private_key_file = "key.p8" }  # Passed to the driver.'
        yield _line("table", source.table, f"holds the {what}")
    spelled = source.model_dump(include=set(ParseOptions.model_fields), exclude_defaults=True)
    yield from (f"{key} = {toml_value(value)}" for key, value in spelled.items())


def _from_folder(path: Path, folder: Path) -> str:
    path, folder = Path(os.path.normpath(path.absolute())), folder.absolute()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _columns(
    found: dict[str, str], meanings: dict[str, str], needed: tuple[str, ...]
) -> Iterator[str]:
    for key, meaning in meanings.items():
        if key in found:
            yield _line(key, found[key], meaning)
        elif key in needed:
            yield _line(key, key, meaning, FILL_IN)
        else:
            yield f'# {key} = "..."  # {meaning}'
