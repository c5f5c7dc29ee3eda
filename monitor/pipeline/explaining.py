"""The explanation of an alert or of any dates, from the stored counts. No row is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from sqlalchemy import Connection

from monitor.alerts.explaining.explanations import explain, explain_page
from monitor.alerts.lifecycle.acknowledge import find_incident
from monitor.alerts.pockets.history import JointHistory
from monitor.alerts.rules import PAGING_RULES
from monitor.config.model import Model
from monitor.config.root import Config
from monitor.decisions.cohort import ALL_DATES
from monitor.errors import InputError, did_you_mean
from monitor.export.explanations import explanation_records, standing_records
from monitor.export.records import Record
from monitor.results.alerts import Alert
from monitor.results.explanations import Explanation
from monitor.results.periods import Window
from monitor.results.pockets import Pocket
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.stats.sample import Bools
from monitor.store.database import Store
from monitor.store.models import load_history
from monitor.store.snapshots import load_snapshot
from monitor.text import words
from monitor.text.explanations import explanation_table, pocket_list, standing_lede, standing_text


@dataclass(frozen=True)
class Explained:
    """Dates inside the reference have not changed from it, so they get its standing pockets."""

    model: Model
    explanation: Explanation | None
    standing: Sequence[Pocket] = ()
    notes: Sequence[str] = ()

    @property
    def records(self) -> list[Record]:
        if self.explanation:
            return list(explanation_records(self.model, self.explanation))
        return list(standing_records(self.model, self.standing))

    @property
    def table(self) -> str:
        if self.explanation:
            return explanation_table(self.model, self.explanation)
        if not self.standing:
            return "The reference has no standing pocket.\n"
        return pocket_list([(standing_text(self.model, one), one) for one in self.standing])


def explain_stored(
    config: Config, name: str | None, alert_id: str | None, dates: Window, key: Slice = OVERALL
) -> Explained:
    """With no alert and no dates, the newest `trailing` mature windows are explained."""
    if alert_id and (dates != ALL_DATES or key != OVERALL):
        raise InputError("An alert has its own dates and slice. Give either its id, or those.")
    with Store(config.store.url).reading() as connection:
        alert = None
        if alert_id:
            of_alert, incident = find_incident(connection, alert_id)
            if name not in (None, of_alert):
                raise InputError(f'Alert {alert_id} is of "{of_alert}", and not of "{name}".')
            name, alert = of_alert, incident.lead
        model = config.select_one(name)
        if not (snapshot := load_snapshot(connection, model.name, windows=1, curves=False)):
            raise InputError(f'"{model.name}" has no results yet. Run `riskwatch run` first.')
        if alert and (stored := snapshot.status.explanation_of(alert)):
            return Explained(model, stored, notes=_notes(stored, stored.slice, ALL_DATES))
        history = _history(connection, model, snapshot)
    return _of_alert(history, alert) if alert else _of_dates(history, snapshot, dates, key)


def _history(connection: Connection, model: Model, snapshot: Snapshot) -> JointHistory:
    stored = load_history(connection, model.name, metrics=())
    if not stored.state.profiles:
        raise InputError(f'"{model.name}" has no reference yet to set other dates against.')
    span, profile = max(stored.state.profiles, key=lambda one: one[0])
    if not profile.columns:
        raise InputError(f'"{model.name}" watches no input or group. List some under "features".')
    doubted = {start for _, start in snapshot.status.suspect_windows if start >= span.end}
    windows = [window for window in stored.windows if window.start not in doubted]
    is_due = any(window.status == "mature" and window.end >= span.end for window in stored.windows)
    if not (is_due and (history := JointHistory.of(model, profile, span, windows))):
        raise InputError(
            f"The reference, {words.dates(*span)}, does not have its outcomes yet. If it does, "
            "use `riskwatch run --full` while its rows are in the source."
        )
    return history


def _of_alert(history: JointHistory, alert: Alert) -> Explained:
    dates = Window(alert.opened_window, alert.resolved_window or date.max)
    weeks = _weeks(history, dates)
    if alert.rule in PAGING_RULES and alert.figures:
        key = OVERALL if alert.slice.is_pocket else alert.slice
        return _explained(history, explain_page(history, alert), key, ALL_DATES)
    found = _explained(history, explain(history, weeks, alert.slice), alert.slice, ALL_DATES)
    note = "This is of the model's figures while that alert fired. They may have another cause."
    return replace(found, notes=[note, *found.notes])


def _of_dates(history: JointHistory, snapshot: Snapshot, dates: Window, key: Slice) -> Explained:
    known = {f"{dimension}={group}" for dimension, group in history.profile.slices}
    if (wanted := "=".join(key)) not in known:
        hint = did_you_mean(wanted, known) or " Name one site or group, or a pocket's alert."
        raise InputError(f'The reference has no slice "{wanted}".{hint}')
    asked, trailing = dates, snapshot.trailing
    if dates.start == date.min and trailing:
        last = min(dates.end, trailing.end)
        dates = Window(last - (trailing.end - trailing.start), last)
    within = history.within(dates)
    if within.any() and history.is_reference[within].all() and key == OVERALL:
        standing = snapshot.status.standing_pockets
        notes = ["Those dates lie inside the reference, so nothing has changed from it."]
        return Explained(
            history.model, None, standing, [*notes, standing_lede(standing)] if standing else notes
        )
    return _explained(history, explain(history, _weeks(history, dates), key), key, asked)


def _weeks(history: JointHistory, dates: Window) -> Bools:
    weeks = history.within(dates) & ~history.is_reference
    if not weeks.any():
        later = ~history.is_reference
        usable = (
            f"Such windows run from {words.dates(*history.dates_of(later))}."
            if later.any()
            else "There is no such window yet."
        )
        raise InputError(
            f"No window of those dates comes after the reference and has all its outcomes. {usable}"
        )
    return np.asarray(weeks)


def _explained(
    history: JointHistory, found: Explanation | None, key: Slice, asked: Window
) -> Explained:
    if found is None:
        raise InputError(f"There are no events {words.where(key)} to compare in those dates.")
    return Explained(history.model, found, notes=_notes(found, key, asked))


def _notes(found: Explanation, key: Slice, asked: Window) -> list[str]:
    notes = []
    if asked.start not in (date.min, found.start) or asked.end not in (date.max, found.end):
        notes.append(
            "Only whole windows after the reference that have all their outcomes are used: "
            f"{words.dates(found.start, found.end)}."
        )
    if found.slice != key:
        notes.append(
            f"This is of the whole model. Inputs are not counted {words.where(key)} alone."
        )
    elif key != OVERALL:
        notes.append(
            "Within a site or group, a pocket can have only one condition. One that has two may be "
            "missed here, and found for the whole model."
        )
    return notes
