"""Events that were not flagged, one row for each: the only output that holds ids."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from monitor.config.model import Features, Model
from monitor.decisions.cohort import Cohort
from monitor.errors import InputError
from monitor.measure.care import with_care_allowed_for
from monitor.measure.slices import measure_slices
from monitor.results.periods import SliceResult
from monitor.results.slices import Slice
from monitor.sources.opening import group_role, number_role
from monitor.stats.metrics import METRICS
from monitor.stats.shares import CELLS, ESTIMATED_CELLS

_OWN_COLUMNS = ("id", "time", "score", "days_to_event")
_FOR_RECALL = ("recall", *CELLS)
_UNDER_CARE = ("false_negatives", "recall_without_care")


def keeping_ids(model: Model) -> Model:
    """Rows keep no readable episode or subject. With no id, have one read as a category too."""
    stand_in = _stand_in(model)
    categorical = (*model.features.categorical, *filter(None, [stand_in]))
    features = Features.model_construct(numeric=model.features.numeric, categorical=categorical)
    return model.model_copy(update={"features": features})


def _stand_in(model: Model) -> str | None:
    source = model.predictions
    return None if source.id else source.episode or source.subject


def count_misses(cohort: Cohort) -> dict[Slice, SliceResult]:
    """Under care, misses over observed events overstate the share that is missed, so recall is
    given too.
    """
    of_weights = ESTIMATED_CELLS if cohort.sample.weight is not None else ()
    names = ("false_negatives", *(_FOR_RECALL if cohort.care else ()), *of_weights)
    sample = replace(cohort.sample, outcome=cohort.frame["outcome"].to_numpy())  # of every site
    counts = measure_slices(sample, cohort.partitions, [METRICS[name] for name in names])
    if cohort.care is None:
        return counts
    return {
        key: replace(
            result, metrics={name: result.metrics[name] for name in (*_UNDER_CARE, *of_weights)}
        )
        for key, result in with_care_allowed_for(counts, cohort.care).items()
    }


def missed_cases(cohort: Cohort, sample: int | None, seed: int) -> pd.DataFrame:
    """In order of time, then of id."""
    if sample is not None and sample < 1:
        raise InputError("The sample must be at least 1.")
    stand_in = cohort.model and _stand_in(cohort.model)
    role = group_role(stand_in) if stand_in else "id"
    if role not in cohort.frame:
        raise InputError("Name the column that identifies a row with --id.")
    if cohort.flags_today is None:
        raise InputError("Give the threshold with --threshold: it decides which cases were missed.")
    missed = (cohort.frame["outcome"].to_numpy() == 1) & ~cohort.sample.flagged
    rows = cohort.frame[missed].reset_index(drop=True)
    never = pd.Series(pd.NaT, rows.index, "datetime64[us]")
    made, happened = rows.get("time", never), rows.get("event", never)
    columns: dict[str, Any] = {
        "id": rows[role].astype(object),
        "time": made.dt.tz_localize("UTC").dt.tz_convert(cohort.zone),
        "score": rows["score"],
    }
    for part in cohort.partitions[1:]:
        name = part.slices[0].dimension
        groups = np.array([key.group for key in part.slices], object)
        columns[f"{name} (slice)" if name in _OWN_COLUMNS else name] = groups[part.codes[missed]]
    columns["days_to_event"] = ((happened - made) / pd.Timedelta(days=1)).round(1)
    for name in (name for name in cohort.inputs if name not in cohort.dimensions):
        values = rows[number_role(name) if number_role(name) in rows else group_role(name)]
        columns[f"{name} (input)" if name in columns else name] = values.to_numpy()
    cases = pd.DataFrame(columns).sort_values(["time", "id", "score"], ignore_index=True)
    cases = cases if cohort.score_column else cases.drop(columns="score")
    return cases if sample is None else _drawn(cases, sample, seed)


def _drawn(cases: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """Each case has its own lot, so a larger sample holds a smaller one, in every release."""
    names = (f"{seed}:{key}:{time}" for key, time in zip(cases["id"], cases["time"], strict=True))
    lots = [hashlib.blake2b(name.encode(), digest_size=8).hexdigest() for name in names]
    return cases.iloc[np.sort(np.argsort(lots, kind="stable")[:count])].reset_index(drop=True)
