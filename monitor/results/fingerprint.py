"""Short digests that tell whether anything a result depends on has changed."""

import hashlib

from monitor.config.model import Model
from monitor.resources import version

# Where a source lives, names, notes and what raises an alert change no measurement.
_MEASURED = {
    "threshold", "score_kind", "window", "timezone", "horizon", "label_lag", "reference", "site",
    "subgroups", "min_cell", "predictions", "labels", "features", "changes", "challengers",
    "site_thresholds", "top", "tiers", "snooze", "min_lead", "interim",
}  # fmt: skip
_OF_STAYS = {"kind", "admitted", "discharged", "only", "planned", "exclude"}
_PLACE = {"url", "path", "timeout"}


def fingerprint(*parts: str | bytes) -> str:
    digest = hashlib.blake2b(digest_size=8)
    for part in parts:
        digest.update(part if isinstance(part, bytes) else part.encode())
        digest.update(b"\0")
    return digest.hexdigest()


def config_fingerprint(model: Model) -> str:
    """The version is part of it, so that a release which corrects a result revises it."""
    changes = tuple(
        change.model_copy(update={"note": ""})
        for change in model.changes
        if change.is_of_policy or change.reference
    )
    given = None if model.first_weeks else model.reference
    measured = model.model_copy(update={"changes": changes, "reference": given}).model_dump_json(
        include=_MEASURED, exclude={"predictions": _PLACE, "labels": _PLACE}
    )
    return fingerprint(measured, version())


def label_fingerprint(model: Model) -> str:
    """Of what makes a prediction positive. Keys that are newer than a store do not change it."""
    unused = set() if model.labels.kind else _OF_STAYS
    unused = unused | {k for k in ("quotes", "pending", "ignore") if not getattr(model.labels, k)}
    return fingerprint(str(model.horizon), model.labels.model_dump_json(exclude=_PLACE | unused))
