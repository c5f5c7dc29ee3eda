"""Predictions that are in the source more than once, as copies or as another version's backfill."""

import re

import numpy as np
import pandas as pd

from monitor.config.model import Model
from monitor.errors import InputError
from monitor.ingest.episodes import number_stays
from monitor.ingest.rows import content_hashes, local_days
from monitor.ingest.screening import MANY_ROWS, MANY_SHARE
from monitor.sources.dates import date_role
from monitor.sources.opening import group_role
from monitor.stats.sample import Bools, Ints

REPEATED = "prediction that repeats an earlier one"
BACKFILLED = "prediction that another version had already made"
COPIES = (REPEATED, BACKFILLED)


def repeats(frame: pd.DataFrame, model: Model, ids_repeat: bool) -> Bools:
    """Of each prediction's rows the earliest counts, and within one day the oldest version's."""
    source = model.predictions
    if source.id and source.id != source.episode:
        identity = ["id", "episode"] if source.episode else ["id"]
        if not ids_repeat:
            return np.zeros(len(frame), bool)
    else:
        identity = ["episode" if source.episode else "subject", "time"]
    suspects = frame[frame[identity[0]].notna() & frame.duplicated(identity, keep=False)]
    if not source.version:
        _refuse_rival_scores(suspects, identity, len(frame))
    version, day = _version_order(suspects, model), local_days(suspects, model.zone)
    ordered = suspects.iloc[np.lexsort((content_hashes(suspects), suspects["time"], version, day))]
    return frame.index.isin(ordered.index[ordered.duplicated(identity)])


def backfilled(frame: pd.DataFrame, model: Model) -> Bools:
    """Rows with ids of their own, whose patient an older version was scoring at the time.

    A stay that goes on through a change of version keeps the scores of both.
    """
    found, version = np.zeros(len(frame), bool), _version_order(frame, model)
    if not len(frame) or version.min() == version.max():
        return found
    if "episode" in frame:
        whose, when = number_stays(frame), frame["time"].to_numpy()
    elif "subject" in frame:
        when = local_days(frame, model.zone)
        days = frame.groupby(["subject", when]).ngroup().fillna(-1).to_numpy(int)
        whose = np.where(days >= 0, days, -1 - np.arange(len(frame)))
    else:
        return found
    for older in np.unique(version)[:-1]:
        theirs = pd.Series(when).where((version == older) & ~found).groupby(whose)
        first, last = (theirs.transform(end).to_numpy() for end in ("min", "max"))
        found |= (version > older) & (first <= when) & (when <= last)
    return found


def _version_order(frame: pd.DataFrame, model: Model) -> Ints:
    """By name, with v9 before v10. A row with no version is from before any was recorded.

    The rows cannot show which version was in use, since a backfill copies their times.
    """
    if not model.predictions.version:
        return np.zeros(len(frame), int)
    versions = frame[group_role(model.predictions.version)].cat
    padded = [re.sub(r"\d+", lambda n: n[0].zfill(20), name) for name in versions.categories]
    order = np.argsort(np.lexsort((versions.categories, np.array(padded, str))))
    return np.asarray(np.append(order, -1)[versions.codes.to_numpy()])


def _refuse_rival_scores(suspects: pd.DataFrame, identity: list[str], rows: int) -> None:
    """With nothing to choose by, each prediction would get one version's score at random."""
    if "id" not in identity:  # a patient may well be scored twice on one date
        suspects = suspects[~suspects[date_role("time")]]
    same = list(dict.fromkeys([*identity, "time"]))
    scores = suspects.drop_duplicates([*same, "score"])
    rivals = scores[scores.duplicated(same)]
    if len(rivals) >= MANY_ROWS and len(rivals) > MANY_SHARE * rows:
        raise InputError(
            f"{len(rivals):,} predictions from {rivals['time'].min().date()} on have a second "
            "score for the same time, as after a backfill by another version of the model. Name "
            'the column of versions in "version", or select one version\'s rows with a query.'
        )
