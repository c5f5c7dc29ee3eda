"""What FHIR and OMOP say of a row, in columns that the config need not name."""

import numpy as np
import pandas as pd

from monitor.sources.opening import RESOURCE_TYPE, STATUS, VISIT_TYPE
from monitor.stats.sample import Bools

_VOID = ("cancelled", "canceled", "entered-in-error")
# FHIR's statuses of an encounter that has begun and not ended. Its `period.end` is only expected.
_UNDER_WAY = ("arrived", "triaged", "in-progress", "onleave", "on-hold")
# OMOP's concept "Still patient". Such a visit is given the day of the extract as its end.
_STILL_PATIENT = "32220"


def is_void(rows: pd.DataFrame) -> Bools:
    return _holds(rows, STATUS, *_VOID)


def has_not_begun(rows: pd.DataFrame) -> Bools:
    """Outside FHIR, "planned" is as likely to mean an elective admission that did take place."""
    return _holds(rows, STATUS, "planned") & _holds(rows, RESOURCE_TYPE, "encounter")


def did_not_happen(labels: pd.DataFrame) -> Bools:
    """Only FHIR's `status` is believed here, since in other labels the word may mean anything."""
    return _is_fhir(labels) & (is_void(labels) | has_not_begun(labels))


def is_another_resource(stays: pd.DataFrame) -> Bools:
    """One file of an export may hold patients and conditions among its encounters."""
    return _is_fhir(stays) & ~_holds(stays, RESOURCE_TYPE, "encounter")


def is_still_in_hospital(stays: pd.DataFrame) -> Bools:
    is_under_way = _holds(stays, STATUS, *_UNDER_WAY) & _holds(stays, RESOURCE_TYPE, "encounter")
    return is_under_way | _holds(stays, VISIT_TYPE, _STILL_PATIENT)


def _is_fhir(rows: pd.DataFrame) -> Bools:
    is_named = rows[RESOURCE_TYPE].notna() if RESOURCE_TYPE in rows else np.zeros(len(rows), bool)
    return np.asarray(is_named)


def _holds(rows: pd.DataFrame, role: str, *words: str) -> Bools:
    return rows[role].isin(words).to_numpy() if role in rows else np.zeros(len(rows), bool)
