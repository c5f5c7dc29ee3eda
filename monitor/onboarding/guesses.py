"""Which table and column is which, going by names and by what the sampled rows hold."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import ceil

import numpy as np
import pandas as pd

from monitor.config.limits import MAX_FEATURES
from monitor.config.model import ScoreKind
from monitor.errors import InputError
from monitor.ingest.false_stays import are_shared
from monitor.onboarding.names import (
    DEATH,
    KEY,
    KIND,
    STAY,
    names_a_patient,
    word_set,
    words_in,
)
from monitor.onboarding.samples import ColumnSample, TableSample
from monitor.onboarding.statuses import Meanings, status_meanings
from monitor.onboarding.stay_tables import StayTable, Values, as_stay_table
from monitor.sources.columns import plain_name

_SCORE = word_set("score risk prob proba probability pred prediction predicted p")
_NOT_THE_CHAMPION = word_set("challenger shadow candidate baseline old previous")
_NEGATIVE_CLASS = word_set("0 false no not non neg negative")
_MADE = word_set("scored predicted prediction score made discharged discharge created")
_RECORDED = word_set("recorded loaded inserted created updated known entered received available")
_ROW = STAY | {"prediction"}
_OUTCOME = word_set(
    "label outcome target readmitted readmission readmit event onset sepsis actual true y died"
)
_SITE = word_set("site hospital facility campus location clinic centre center")
_SUBGROUP = word_set("sex gender race ethnicity payer insurance language age")
_PERSONAL = word_set("name surname address phone email zip postcode ssn dob birth note notes text")
_FLAG = word_set("flag flagged alert alerted is was")
_CONTACT = word_set("seen contact contacted followup follow followed alive")
_LOSS = word_set("lost censor censored censoring followed")
_OVERRIDE = word_set("override overridden dismissed")
_CARE = word_set("intervention intervened treated enrolled outreach")
_MANY_SCORES = 2  # of a stay, on average
_FEW_STAYS = 3  # of a patient, on average. A doctor's or a ward's id repeats far more often
_MAX_GROUPS, _MAX_SITES = 20, 100

Roles = dict[str, ColumnSample]  # by key in the config


@dataclass
class Guesses:
    predictions: TableSample | None = None
    labels: TableSample | None = None
    prediction_columns: dict[str, str] = field(default_factory=dict)  # by key in the config
    label_columns: dict[str, str] = field(default_factory=dict)
    stay_values: Values = field(default_factory=dict)
    pick: str | None = None
    positive: str | None = None
    statuses: Meanings = field(default_factory=dict)
    score_kind: ScoreKind = "probability"
    threshold: float | None = None
    label_lag_days: int | None = None
    site: str | None = None
    subgroups: list[str] = field(default_factory=list)
    numeric: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)


def guess(tables: Sequence[TableSample], label_tables: Sequence[TableSample]) -> Guesses:
    scored = [table for table in tables if _score(table)] or list(filter(_flag, tables))
    if not scored:
        raise InputError(
            f"No column of {', '.join(table.name for table in tables[:10])} looks like a risk "
            "score. Name the table with --table, or run `riskwatch init` alone for a blank config."
        )
    table = max(scored, key=_likeness_to_predictions)
    roles = _prediction_roles(table)
    guesses = Guesses(table, prediction_columns={key: c.name for key, c in roles.items()})
    score = roles.get("score")
    if score:
        _guess_threshold(guesses, score)

    candidates = [(other, _label_roles(other, table, roles)) for other in label_tables]
    candidates = [(other, found) for other, found in candidates if found]
    taken = [*roles.values(), *(_other_classes(table, score) if score else ())]
    is_of_deaths = bool(((score or roles["flag"]).words | words_in(table.name)) & DEATH)
    has_outcomes = any(_holds_outcomes(*pair, is_of_deaths) for pair in candidates)
    if not has_outcomes and (stays := _stay_table(label_tables, roles)):
        guesses.labels, guesses.label_columns = stays.table, stays.columns
        guesses.stay_values = stays.values
    elif candidates:
        guesses.labels, found = max(candidates, key=lambda pair: _likeness_to_labels(*pair))
        guesses.label_columns = {key: column.name for key, column in found.items()}
        _guess_label_settings(guesses, found)
    if "episode" in roles:
        is_in_the_stay = "time" in guesses.label_columns or not guesses.labels
        guesses.pick = "every" if is_in_the_stay and score else "last"
    if guesses.pick == "every":
        guesses.prediction_columns.pop("followed_until", None)
    _guess_groups_and_features(guesses, [c for c in table.columns if c not in taken])
    return guesses


def _holds_outcomes(table: TableSample, roles: Roles, is_of_deaths: bool) -> bool:
    """A table of stays marks its deaths too. They are the outcome only of a model of death."""
    named = {key: c for key, c in roles.items() if is_of_deaths or not c.words & DEATH}
    return any(_likeness_to_labels(table, named)[:2])


def _stay_table(tables: Sequence[TableSample], roles: Roles) -> StayTable | None:
    key = roles.get("episode") or roles.get("id")
    found = filter(None, (as_stay_table(table, key) for table in tables if key))
    return max(found, key=lambda stays: len(stays.table.columns[0].cells), default=None)


def _best(
    columns: Iterable[ColumnSample],
    test: Callable[[ColumnSample], bool],
    prefer: frozenset[str] = frozenset(),
) -> ColumnSample | None:
    """The first that passes the test, unless a later one has a preferred word in its name."""
    return max(filter(test, columns), key=lambda c: bool(c.words & prefer), default=None)


def _is_time(column: ColumnSample) -> bool:
    return column.times is not None and not column.words & _PERSONAL


def _is_key(column: ColumnSample) -> bool:
    named = column.words & KEY or column.words <= _ROW - _SCORE or names_a_patient(column.words)
    return bool(named) and not column.words & _SITE and not _is_time(column)


def _is_outcome(column: ColumnSample) -> bool:
    return bool(column.words & _OUTCOME) and not column.words & {"prior", "previous", "pred"}


def _ends_follow_up(column: ColumnSample) -> bool:
    """As last_seen, lost_on and censor_date do."""
    is_named = column.words & _LOSS or ("last" in column.words and column.words & _CONTACT)
    return bool(is_named) and _is_time(column)


def _flag(table: TableSample) -> ColumnSample | None:
    return _best(table.columns, lambda c: c.is_boolean and c.words <= _FLAG)


def _is_site(column: ColumnSample) -> bool:
    return bool(column.words & _SITE) and column.words <= _SITE | {"id", "name", "code"}


def _score(table: TableSample) -> ColumnSample | None:
    def likeness(column: ColumnSample) -> int:
        numbers = column.numbers
        if numbers is None or len(column.counts) < 3 or _is_key(column) or _is_time(column):
            return 0
        in_range = bool(numbers.min() >= 0 and numbers.max() <= 1)
        named = bool(column.words & _SCORE)
        return 3 * in_range + 4 * named - bool(column.words & _NOT_THE_CHAMPION)

    best = max(table.columns, key=likeness, default=None)
    if not best or likeness(best) <= 0:
        return None
    # Where neither name says which class is the event, the event is taken to be the rarer.
    return min(
        [best, *_other_classes(table, best)],
        key=lambda c: (bool(c.words & _NEGATIVE_CLASS), np.nanmean(c.number_by_row)),
    )


def _other_classes(table: TableSample, score: ColumnSample) -> list[ColumnSample]:
    """Columns that hold the chance of the opposite class, and so make up the score to a whole."""

    def is_opposite(column: ColumnSample) -> bool:
        total = column.number_by_row + score.number_by_row
        total = total[np.isfinite(total)]
        return len(total) > 0 and any(np.allclose(total, whole, rtol=0.011) for whole in (1, 100))

    return [c for c in table.columns if c is not score and c.numbers is not None and is_opposite(c)]


def _likeness_to_predictions(table: TableSample) -> tuple[bool, ...]:
    score = _score(table)
    return (
        any(map(_is_time, table.columns)),
        bool(score and score.words & _SCORE),
        any(word in table.name.casefold() for word in ("predict", "score", "risk")),
    )


def _prediction_roles(table: TableSample) -> Roles:
    columns = table.columns
    roles = {
        "id": _best((c for c in columns if not names_a_patient(c.words)), _names_a_row, _ROW),
        "subject": _best(columns, lambda c: _is_key(c) and names_a_patient(c.words)),
        "time": _best(columns, lambda c: _is_time(c) and not _ends_follow_up(c), _MADE),
        "followed_until": _best(columns, _ends_follow_up),
        "score": _score(table),
        "flag": _flag(table),
        "override": _best(columns, lambda c: c.is_boolean and bool(c.words & _OVERRIDE)),
        "intervention": _best(columns, lambda c: c.is_boolean and bool(c.words & _CARE)),
        "version": _best(columns, lambda c: "version" in c.words and len(c.counts) <= _MAX_GROUPS),
    }
    roles["episode"] = _best(columns, lambda c: _is_a_stay(c, roles["id"], roles["subject"]))
    if not roles["subject"]:
        unnamed = (c for c in columns if c not in roles.values())
        stays = len(roles["episode"].counts) if roles["episode"] else len(columns[0].cells)
        roles["subject"] = _best(unnamed, lambda c: _repeats_like_a_patient(c, stays))
    if (
        not roles["id"]
        and roles["subject"]
        and len(roles["subject"].counts) == len(columns[0].cells)
    ):
        roles["id"] = roles["subject"]  # one prediction for each patient
    return {key: column for key, column in roles.items() if column}


def _names_a_row(column: ColumnSample) -> bool:
    return _is_key(column) and column.is_unique


def _is_a_stay(
    column: ColumnSample, row_id: ColumnSample | None, patient: ColumnSample | None
) -> bool:
    """Whether it names stays that are scored many times."""
    if not _is_key(column) or not column.words & STAY or column.words & KIND:
        return False
    if row_id and row_id.words & STAY and not row_id.words & _SCORE:  # each row is a stay already
        return False
    if not 0 < len(column.counts) * _MANY_SCORES <= column.counts.sum():
        return False
    if patient is None:
        return True
    pairs = pd.DataFrame({"stay": column.cells, "patient": patient.cells}).dropna().astype(str)
    return not are_shared(pairs.drop_duplicates()["stay"])


def _repeats_like_a_patient(column: ColumnSample, stays: int) -> bool:
    """For an id whose name does not say what it is of."""
    is_an_id = _is_key(column) and not column.words & (_ROW | KIND)
    return is_an_id and stays / _FEW_STAYS < len(column.counts) < min(stays, column.counts.sum())


def _label_roles(table: TableSample, predictions: TableSample, theirs: Roles) -> Roles:
    """Empty if the table cannot hold these predictions' labels."""

    def matching(key: str) -> ColumnSample | None:
        name = plain_name(theirs[key].name) if key in theirs else None
        return _best(table.columns, lambda c: plain_name(c.name) == name)

    same = table.source == predictions.source
    used = {column.name for column in theirs.values()} if same else set()
    free = [column for column in table.columns if column.name not in used]
    recorded = _best(free, lambda c: _is_time(c) and bool(c.words & _RECORDED))
    time = _best(
        free, lambda c: _is_time(c) and c is not recorded and (not same or _is_outcome(c)), _OUTCOME
    )
    value = _best(free, lambda c: _is_outcome(c) and not _is_time(c) and 0 < len(c.counts) <= 5)
    value = value or _best(free, lambda c: bool(status_meanings(c)))
    roles = {"id": matching("id"), "time": time, "recorded": recorded, "value": value}
    if not roles["id"] and (episode := matching("episode")):
        roles |= {"episode": episode}
    elif not roles["id"]:
        roles |= {"subject": matching("subject") if time and not same else None, "value": None}
    found = {key: column for key, column in roles.items() if column}
    has_outcomes = "value" in found or (not same and bool(time or recorded))
    return found if has_outcomes and found.keys() & {"id", "episode", "subject"} else {}


def _likeness_to_labels(table: TableSample, roles: Roles) -> tuple[int, ...]:
    named = any(word in table.name.casefold() for word in _OUTCOME - {"y", "true"})
    return (
        named,
        any(_is_outcome(c) or bool(status_meanings(c)) for c in roles.values()),
        "id" in roles,
        len(roles),
    )


def _guess_threshold(guesses: Guesses, score: ColumnSample) -> None:
    numbers = score.numbers
    assert numbers is not None
    if numbers.min() < 0 or numbers.max() > 1:
        fractions = bool((numbers % 1).any() and numbers.min() >= 0 and numbers.max() <= 100)
        guesses.score_kind = "percent" if fractions else "rank"
    if "flag" not in guesses.prediction_columns:
        guesses.threshold = float(f"{np.quantile(numbers, 0.8):.2g}")


def _guess_label_settings(guesses: Guesses, roles: Roles) -> None:
    if "value" in roles and (statuses := status_meanings(roles["value"])):
        guesses.statuses = statuses
    elif "value" in roles and not roles["value"].is_boolean:
        guesses.positive = str(roles["value"].counts.index[-1])
    happened, known = (roles[key].times if key in roles else None for key in ("time", "recorded"))
    if happened is not None and known is not None:
        days = (known - happened) / np.timedelta64(1, "D")
        days = days[days >= 0] if guesses.statuses else days  # a booking comes before its visit
        if np.isfinite(days).any():
            guesses.label_lag_days = max(ceil(np.nanquantile(days, 0.99)), 0)


def _guess_groups_and_features(guesses: Guesses, columns: list[ColumnSample]) -> None:
    def has_few_values(column: ColumnSample, most: int = _MAX_GROUPS) -> bool:
        return 1 < len(column.counts) <= min(most, len(column.cells) / 10)

    site = _best(columns, lambda c: has_few_values(c, _MAX_SITES) and _is_site(c))
    guesses.site = site.name if site else None
    for column in columns:
        private = _is_key(column) or column.words & (_PERSONAL | KEY)
        if (
            column is site
            or private
            or _is_time(column)
            or _is_outcome(column)
            or status_meanings(column)
        ):
            continue
        if column.words & _SUBGROUP and has_few_values(column):
            guesses.subgroups.append(column.name)
        elif len(guesses.numeric) + len(guesses.categorical) >= MAX_FEATURES:
            continue
        elif column.numbers is not None and not column.is_boolean:
            an_id = column.is_unique and not (column.numbers % 1).any()
            if not an_id and not column.words & _NOT_THE_CHAMPION:
                guesses.numeric.append(column.name)
        elif has_few_values(column):
            guesses.categorical.append(column.name)
