"""Which stored results the next one replaces, where otherwise it would be a new revision.

An open window changes with every prediction, and a maturing window with every label. Neither is a
correction, and a revision for each would be most of the store. So such a result is a draft. Its
stored digest carries a mark, which no revision of an earlier release has.
"""

from monitor.results.fingerprint import fingerprint
from monitor.results.periods import Period

_OPEN = "draft"
_OF_PREDICTIONS = ("mean_score", "flag_rate")


def marked(digest: str, period: Period) -> str:
    return f"{_mark(period)} {digest}".lstrip()


def unmarked(stored_digest: str) -> str:
    return stored_digest.rpartition(" ")[2]


def is_replaced_by(stored_digest: str, period: Period) -> bool:
    """A maturing window's draft stays as a revision once it matures, or its predictions change."""
    mark = stored_digest.rpartition(" ")[0]
    return bool(mark) and mark in (_OPEN, _mark(period))


def _mark(period: Period) -> str:
    if period.status != "maturing":
        return _OPEN if period.status == "open" else ""
    of_predictions: list[object] = [period.threshold]
    for key, result in period.slices.items():
        values = (result.metrics[name].value for name in _OF_PREDICTIONS if name in result.metrics)
        # Rows are added up by outcome, so a new label can move the last digits of a mean.
        of_predictions += [key, result.predictions, *(v and f"{v:.9g}" for v in values)]
    return f"{_OPEN} {fingerprint(repr(of_predictions))}"
