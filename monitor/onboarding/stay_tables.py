"""Knowing a table of stays when one is seen: plain encounters, Synthea's, OMOP or FHIR."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from monitor.onboarding.names import DEATH, KIND, STAY, names_a_patient
from monitor.onboarding.samples import ColumnSample, TableSample
from monitor.sources.cells import YES
from monitor.sources.columns import plain_name
from monitor.sources.fhir import referred_id

Values = dict[str, dict[str, Sequence[str | int]]]  # by key of the config, and then by column

_ADMITTED = {"admit", "admitted", "admission", "adm", "start", "arrival"}
_DISCHARGED = {"discharge", "discharged", "disch", "end", "stop"}

# The manual's recipes. Their codes are proposed whether or not the sampled rows hold them.
_FHIR_INPATIENT, _FHIR_NO_OUTCOME = ["IMP", "ACUTE", "NONAC"], ["exp", "other-hcf", "aadvice"]
_OMOP_DIED = [4216643]
_STANDARD: Mapping[str, tuple[str, Sequence[str | int]]] = {
    "class.code": ("only", _FHIR_INPATIENT),
    "class.coding.code": ("only", _FHIR_INPATIENT),
    "priority.coding.code": ("planned", ["EL"]),
    "hospitalization.dischargeDisposition.coding.code": ("exclude", _FHIR_NO_OUTCOME),
    "admission.dischargeDisposition.coding.code": ("exclude", _FHIR_NO_OUTCOME),
    "visit_concept_id": ("only", [9201, 262]),
    "discharged_to_concept_id": ("exclude", _OMOP_DIED),
    "discharge_to_concept_id": ("exclude", _OMOP_DIED),
}
# For other tables, by key of the config: words of a column's name, and the values that are meant.
_BY_WORDS = {
    "only": ({"class", "type", "setting"}, re.compile("inpatient|imp|ip")),
    "planned": ({"type", "priority", "urgency"}, re.compile("elective|planned|scheduled|el")),
    "exclude": (
        {"disposition", "disp", "destination", "discharge", "disch", "status", "outcome"},
        re.compile(
            r"(?!not? ).*\b(expired|died|dead|deceased|death)\b.*|exp|transfer(red)?|other-hcf"
            "|ama|aadvice|left against (medical )?advice"
        ),
    ),
}
# The discharge status of US claims has two digits. 20 is "expired", and 01 is "home".
_CLAIM_DIED, _CLAIM_HOME = "20", {"1", "01"}


@dataclass(frozen=True)
class StayTable:
    table: TableSample
    columns: dict[str, str]
    values: Values


def as_stay_table(table: TableSample, stay_id: ColumnSample) -> StayTable | None:
    """`stay_id` is the predictions' column. The table's has its name, or its values."""

    def first(test: Callable[[ColumnSample], object]) -> ColumnSample | None:
        # The least nested, then the most often filled, and then a time before a date.
        return min(
            filter(test, table.columns),
            key=lambda c: (c.name.count("."), -c.counts.sum(), "date" in c.words, -len(c.counts)),
            default=None,
        )

    ids = {referred_id(str(cell)).casefold() for cell in stay_id.cells} | set(stay_id.counts.index)
    roles = {
        "id": first(lambda c: plain_name(c.name) == plain_name(stay_id.name))
        or first(lambda c: c.is_unique and not ids.isdisjoint(c.counts.index))
        # The first rows of two long tables need not share a stay.
        or first(lambda c: c.is_unique and "id" in c.words and c.words <= STAY | {"id"}),
        "subject": first(lambda c: names_a_patient(c.words)),
        "admitted": first(lambda c: c.words & _ADMITTED and c.times is not None),
        "discharged": first(lambda c: c.words & _DISCHARGED and c.times is not None),
    }
    columns = {key: column.name for key, column in roles.items() if column}
    if len(columns) < len(roles):
        return None
    return StayTable(table, columns, _standard_values(table) or _values_by_words(table))


def _standard_values(table: TableSample) -> Values:
    standard = {plain_name(name): meaning for name, meaning in _STANDARD.items()}
    values: Values = {}
    for column in table.columns:
        # Only JSON has lists. Another table's column has the places of its values in its name.
        whole_list = re.sub(r"\.\d+(?=\.)", "", column.name)
        if found := standard.get(plain_name(whole_list)):
            key, codes = found
            values.setdefault(key, {whole_list if table.has_lists else column.name: codes})
    return values


def _values_by_words(table: TableSample) -> Values:
    values: Values = {}
    for key, (words, meant) in _BY_WORDS.items():
        for column in (c for c in table.columns if c.words & words):
            if found := sorted(filter(meant.fullmatch, column.counts.index)):
                values.setdefault(key, {})[column.name] = found
    for column in table.columns:
        if marks := _marks_of_death(column):
            values.setdefault("exclude", {})[column.name] = marks
    return values


def _marks_of_death(column: ColumnSample) -> list[str]:
    """The values that mean a death, in a column of codes."""
    held = set(column.counts.index)
    if column.words & DEATH and column.is_boolean:
        return sorted(held & YES) or ["1"]
    is_a_status = column.words & KIND and column.words & (_DISCHARGED | {"disposition", "disp"})
    return [_CLAIM_DIED] if is_a_status and _CLAIM_DIED in held and held & _CLAIM_HOME else []
