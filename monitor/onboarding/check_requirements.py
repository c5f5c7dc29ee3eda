"""What each requirement will be judged against, and from when."""

from collections.abc import Iterator
from datetime import datetime

from monitor.config.model import Model
from monitor.onboarding.checks import Check, ok, warning
from monitor.results.calendar import Calendar
from monitor.results.periods import Window
from monitor.stats.metrics import METRICS
from monitor.text.requirements import band_text

_TOPIC = "targets"


def check_requirements(model: Model, sizes: dict[Window, int], now: datetime) -> Iterator[Check]:
    """`sizes` has the number of predictions in each window that has any."""
    calendar, settings = Calendar.of(model), model.alerts
    lines = [
        f"Recall: {_target(settings.recall_floor, 'as in the reference')}.",
        f"ROC-AUC: {_target(settings.roc_auc_floor, 'at least just under the reference')}.",
        f"Precision: {_target(settings.precision_floor, 'not required, since it has no floor')}.",
    ]
    if not model.has_score:
        lines[1] = "ROC-AUC: none, since the model gives no score."
    if model.risk_kind != "rank":
        for metric in ("observed_expected", "calibration_slope"):
            lines.append(f"{METRICS[metric].title}: {band_text(metric)}.")
    starts = calendar.matures(min(sizes))
    if now < starts:
        lines.append(f"The first outcomes will be judged on {calendar.today(starts)}.")
    yield ok(_TOPIC, "\n".join(lines))

    given = model.reference_on(calendar.today(now))
    reference = calendar.whole_windows(given) if given else calendar.first_weeks(sizes)
    # A ranking has a minimum to fall back on. Recall has none that would vouch for a model.
    if settings.recall_floor is None and now < (due := calendar.matures(reference)):
        floors = '"recall_floor" and "roc_auc_floor"' if model.has_score else '"recall_floor"'
        sooner = f"from {calendar.today(starts)}" if now < starts else "now"
        yield warning(
            _TOPIC,
            f"The model cannot be vouched for until about {calendar.today(due)}, when the "
            f"reference is mature. With {floors}, it is judged {sooner}.",
        )


def _target(floor: float | None, otherwise: str) -> str:
    return otherwise if floor is None else f"at least {floor:g} (floor)"
