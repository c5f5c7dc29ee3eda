"""Which table and column is which, going by names and by what the sampled rows hold."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from monitor.config.limits import MAX_FEATURES
from monitor.config.model import ScoreKind
from monitor.errors import InputError
from monitor.ingest.false_stays import are_shared
from monitor.onboarding import scores, spans
from monitor.onboarding.label_columns import label_roles
from monitor.onboarding.links import LINKS, counterpart, holds_ids
from monitor.onboarding.names import (
    DEATH,
    KEY,
    KIND,
    NOT_THE_CHAMPION,
    OUTCOME,
    PERSONAL,
    ROW,
    SCORE,
    SITE,
    STAY,
    names_a_patient,
    word_set,
    words_in,
)
from monitor.onboarding.samples import ColumnSample, Roles, TableSample, best
from monitor.onboarding.spans import Grounded
from monitor.onboarding.statuses import Meanings, status_meanings
from monitor.onboarding.stay_tables import StayTable, Values, as_stay_table

_MADE = word_set("scored predicted prediction score made discharged discharge created")
# With one of these, a site is a part of the body, or a place that the patient came from or went to.
_NO_PLACE_OF_CARE = KIND | word_set(
    "location discharge disch transfer referring prior previous body anatomic primary "
    "surgical surgery infection tumor tumour cancer wound injection specimen"
)
_SUBGROUP = word_set("sex gender race ethnicity payer insurance language age")
_CONTACT = word_set("seen contact contacted followup follow followed alive")
_LOSS = word_set("lost censor censored censoring followed")
_OVERRIDE = word_set("override overridden dismissed")
_CARE = word_set("intervention intervened treated enrolled outreach")
_MANY_SCORES = 2  # of a stay, on average
_FEW_STAYS = 3  # of a patient, on average. A doctor's or a ward's id repeats far more often
_MAX_GROUPS, _MAX_SITES = 20, 100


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
    name: Grounded | None = None
    horizon: Grounded | None = None
    label_lag: Grounded | None = None
    site: str | None = None
    subgroups: list[str] = field(default_factory=list)
    numeric: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)


def guess(
    tables: Sequence[TableSample], label_tables: Sequence[TableSample], are_labels_named: bool
) -> Guesses:
    table = _predictions_among(tables)
    others = [other for other in label_tables if other.source != table.source]
    roles = _prediction_roles(table, others)
    guesses = Guesses(table, prediction_columns={key: c.name for key, c in roles.items()})
    score = roles.get("score")
    if score:
        _guess_threshold(guesses, score, roles.get("flag"))

    pairs = [(other, label_roles(other, table, roles)) for other in label_tables]
    candidates = [(other, found) for other, found in pairs if found.keys() & LINKS]
    taken = [*roles.values(), *(scores.other_classes(table, score) if score else ())]
    names = spans.model_names(table, roles)
    is_of_deaths = any(words_in(name) & DEATH for name in names)
    has_outcomes = any(_holds_outcomes(*pair, is_of_deaths) for pair in candidates)
    found: Roles = {}
    if not has_outcomes and (stays := _stay_table(label_tables, roles)):
        guesses.labels, guesses.label_columns = stays.table, stays.columns
        guesses.stay_values = stays.values
    elif candidates or (are_labels_named and len(pairs) == 1):
        guesses.labels, found = max(candidates or pairs, key=lambda p: _likeness_to_labels(*p))
        guesses.label_columns = {key: column.name for key, column in found.items()}
        _guess_label_values(guesses, found)
    _guess_name_and_spans(guesses, names, found, roles)
    if "episode" in roles:
        is_in_the_stay = "time" in guesses.label_columns or not guesses.label_columns
        guesses.pick = "every" if is_in_the_stay and score else "last"
    if guesses.pick == "every":
        guesses.prediction_columns.pop("followed_until", None)
    _guess_groups_and_features(guesses, [c for c in table.columns if c not in taken])
    return guesses


def _predictions_among(tables: Sequence[TableSample]) -> TableSample:
    scored = [t for t in tables if scores.score_of(t) or scores.flag_of(t, None)]
    if scored:
        return max(scored, key=_likeness_to_predictions)
    if len(tables) == 1 and any(column.is_time for column in tables[0].columns):
        return tables[0]  # the user has said which it is, and can fill in its score
    advice = "Run"
    if len(tables) > 1:
        which = "Name the file" if tables[0].source.path else "Name the table with --table"
        advice = f"{which}, or run"
    raise InputError(
        f"No column of {', '.join(table.name for table in tables[:10])} looks like a risk "
        f"score. {advice} `riskwatch init` alone for a blank config."
    )


def _holds_outcomes(table: TableSample, roles: Roles, is_of_deaths: bool) -> bool:
    """A table of stays marks its deaths too. They are the outcome only of a model of death."""
    named = {key: c for key, c in roles.items() if is_of_deaths or not c.words & DEATH}
    return any(_likeness_to_labels(table, named)[:2])


def _stay_table(tables: Sequence[TableSample], roles: Roles) -> StayTable | None:
    key = roles.get("episode") or roles.get("id")
    found = filter(None, (as_stay_table(table, key) for table in tables if key))
    return max(found, key=lambda stays: len(stays.table.columns[0].cells), default=None)


def _ends_follow_up(column: ColumnSample) -> bool:
    """As last_seen, lost_on and censor_date do."""
    is_named = column.words & _LOSS or ("last" in column.words and column.words & _CONTACT)
    return bool(is_named) and column.is_time


def _is_site(column: ColumnSample) -> bool:
    return bool(column.words & SITE) and column.words <= SITE | {"id", "name", "code"}


def _is_a_kind_of_site(column: ColumnSample) -> bool:
    """As scanner_site is. days_in_hospital, teaching_hospital and wound_site are inputs."""
    holds_names = not column.is_boolean and (column.numbers is None or bool(column.words & KEY))
    return bool(column.words & SITE) and holds_names and not column.words & _NO_PLACE_OF_CARE


def _likeness_to_predictions(table: TableSample) -> tuple[bool, ...]:
    score = scores.score_of(table)
    return (
        any(column.is_time for column in table.columns),
        bool(score and score.words & SCORE),
        any(word in table.name.casefold() for word in ("predict", "score", "risk")),
        bool(scores.evident_score(table)),
        bool(scores.flag_of(table, score)),
    )


def _prediction_roles(table: TableSample, others: Sequence[TableSample]) -> Roles:
    columns, score = table.columns, scores.score_of(table)
    roles = {
        "id": _row_id([c for c in columns if c is not score], others),
        "subject": best(columns, lambda c: c.is_key and names_a_patient(c.words)),
        "time": best(columns, lambda c: c.is_time and not _ends_follow_up(c), _MADE),
        "followed_until": best(columns, _ends_follow_up),
        "score": score,
        "override": best(columns, lambda c: c.is_boolean and bool(c.words & _OVERRIDE)),
        "intervention": best(columns, lambda c: c.is_boolean and bool(c.words & _CARE)),
        "version": best(columns, lambda c: "version" in c.words and len(c.counts) <= _MAX_GROUPS),
    }
    unclaimed = tuple(c for c in columns if c not in roles.values())
    roles["flag"] = scores.flag_of(TableSample(table.source, unclaimed), score)
    roles["episode"] = best(columns, lambda c: _is_a_stay(c, roles["id"], roles["subject"]))
    if not roles["subject"]:
        unnamed = (c for c in columns if c not in roles.values())
        stays = len(roles["episode"].counts) if roles["episode"] else len(columns[0].cells)
        roles["subject"] = best(unnamed, lambda c: _repeats_like_a_patient(c, stays))
    if (
        not roles["id"]
        and roles["subject"]
        and len(roles["subject"].counts) == len(columns[0].cells)
    ):
        roles["id"] = roles["subject"]  # one prediction for each patient
    if not roles["id"] and not roles["episode"]:
        roles["id"] = best(unclaimed, lambda c: len(c.counts) == len(c.cells) and holds_ids(c))
    return {key: column for key, column in roles.items() if column}


def _row_id(columns: list[ColumnSample], others: Sequence[TableSample]) -> ColumnSample | None:
    """An id that another table holds too is the one that labels can be matched by."""
    ids = [c for c in columns if c.is_unique and holds_ids(c) and not names_a_patient(c.words)]
    shared = [c for c in ids if any(counterpart(c, other) for other in others)]
    named = (best(some, lambda c: c.is_key, ROW) for some in (shared, ids))
    return next(named) or next(iter(shared), None) or next(named)


def _is_a_stay(
    column: ColumnSample, row_id: ColumnSample | None, patient: ColumnSample | None
) -> bool:
    """Whether it names stays that are scored many times."""
    if not column.is_key or not column.words & STAY or column.words & KIND:
        return False
    if row_id and row_id.words & STAY and not row_id.words & SCORE:  # each row is a stay already
        return False
    if not 0 < len(column.counts) * _MANY_SCORES <= column.counts.sum():
        return False
    if patient is None:
        return True
    pairs = pd.DataFrame({"stay": column.cells, "patient": patient.cells}).dropna().astype(str)
    return not are_shared(pairs.drop_duplicates()["stay"])


def _repeats_like_a_patient(column: ColumnSample, stays: int) -> bool:
    """For an id whose name does not say what it is of."""
    is_an_id = column.is_key and not column.words & (ROW | KIND)
    return is_an_id and stays / _FEW_STAYS < len(column.counts) < min(stays, column.counts.sum())


def _likeness_to_labels(table: TableSample, roles: Roles) -> tuple[int, ...]:
    named = any(word in table.name.casefold() for word in OUTCOME - {"y", "true"})
    return (
        named,
        any(c.is_outcome or bool(status_meanings(c)) for c in roles.values()),
        "id" in roles,
        len(roles),
    )


def _guess_threshold(guesses: Guesses, score: ColumnSample, flag: ColumnSample | None) -> None:
    assert score.numbers is not None
    guesses.score_kind = scores.kind_of(score)
    if flag:
        guesses.threshold = scores.threshold_between(flag, score)
    else:
        guesses.threshold = float(f"{np.quantile(score.numbers, 0.8):.2g}")


def _guess_label_values(guesses: Guesses, roles: Roles) -> None:
    if "value" in roles and (statuses := status_meanings(roles["value"])):
        guesses.statuses = statuses
    elif "value" in roles and not roles["value"].is_boolean:
        guesses.positive = str(roles["value"].counts.index[-1])


def _guess_name_and_spans(guesses: Guesses, names: list[str], labels: Roles, roles: Roles) -> None:
    of_outcomes = [labels[key].name for key in ("value", "time") if key in labels]
    of_outcomes += [guesses.labels.name] if guesses.labels else []
    of_outcomes += ["readmission"] if "admitted" in guesses.label_columns else []
    guesses.name = spans.name_from(names)
    if spans.is_of_readmission(names + of_outcomes):
        guesses.name = Grounded("readmission", "after its outcome")
    guesses.horizon = spans.horizon_from(names + of_outcomes, labels, roles, guesses.statuses)
    guesses.label_lag = spans.label_lag_from(labels, roles, guesses.statuses, guesses.horizon)


def _guess_groups_and_features(guesses: Guesses, columns: list[ColumnSample]) -> None:
    def has_few_values(column: ColumnSample, most: int = _MAX_GROUPS) -> bool:
        return 1 < len(column.counts) <= min(most, len(column.cells) / 10)

    places = [column for column in columns if has_few_values(column, _MAX_SITES)]
    site = best(places, _is_site) or best(places, _is_a_kind_of_site)
    guesses.site = site.name if site else None
    for column in columns:
        private = column.is_key or column.words & (PERSONAL | KEY)
        if (
            column is site
            or private
            or column.is_time
            or column.is_outcome
            or status_meanings(column)
        ):
            continue
        if column.words & _SUBGROUP and has_few_values(column):
            guesses.subgroups.append(column.name)
        elif len(guesses.numeric) + len(guesses.categorical) >= MAX_FEATURES:
            continue
        elif column.numbers is not None and not column.is_boolean:
            an_id = column.is_unique and not (column.numbers % 1).any()
            if not an_id and not column.words & NOT_THE_CHAMPION:
                guesses.numeric.append(column.name)
        elif has_few_values(column):
            guesses.categorical.append(column.name)
