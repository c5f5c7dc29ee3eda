"""A model that is judged on the counts of some stays, with no database and no source to read."""

from dataclasses import replace
from datetime import UTC

import numpy as np
import pandas as pd

from monitor.alerts.facts import Facts
from monitor.alerts.judge import judge
from monitor.alerts.lifecycle.record import changes
from monitor.alerts.rules.feeds.faults import feed_faults
from monitor.decisions.cohort import model_cohort
from monitor.measure.care import CareCounts, with_care_allowed_for
from monitor.measure.counting import count_window
from monitor.measure.expected import risk_without_care
from monitor.measure.features import make_profile
from monitor.measure.joint import with_joint_counts
from monitor.measure.partitions import partition
from monitor.measure.periods import model_sample
from monitor.measure.slices import measure_slices
from monitor.results.alerts import by_urgency
from monitor.results.calendar import Calendar
from monitor.results.periods import Period, SliceResult
from monitor.results.snapshot import RunState, Snapshot
from monitor.sources.opening import challenger_role
from monitor.stats.measure import applicable
from monitor.text.status import in_words
from monitor.text.verdict import verdict
from tests.support.figures import make_model
from tests.support.stays import THRESHOLD

_JUDGED = (
    "recall",
    "prevalence",
    "precision",
    "roc_auc",
    "observed_expected",
    "calibration",
    "intervention_rate",
)


class Counted:
    """It is used like `Project`. Each run starts from the alerts of the run before, as in a store.

    Holding back the windows that lack labels is the pipeline's work, and needs a `Project`.
    """

    def __init__(self):
        self._alerts, self._complete = {}, {}
        self.configure()

    def load(self, stays):
        self._stays, self._complete = stays.sort_values("scored_at", kind="stable"), {}
        return self

    def configure(self, **keys):
        usual = {"name": "readmission", "outcome": "event", "unit": "stay", "threshold": THRESHOLD}
        self.model, self._complete = make_model(**usual | _with_dates(keys)), {}
        return self

    def run(self, as_of):
        model, as_of = self.model, pd.Timestamp(as_of).to_pydatetime().replace(tzinfo=UTC)
        calendar, rows = Calendar.of(model), self._rows(np.datetime64(as_of.replace(tzinfo=None)))
        spans = sorted(set(map(calendar.window_of, rows["time"].dt.date.unique())))
        sizes = {span: len(_within(rows, span)) for span in spans}
        model = model.with_first_weeks(calendar.passed_first_weeks(sizes, as_of))
        references = calendar.references(model, as_of)
        first = [calendar.whole_windows(model.first_weeks)] if model.first_weeks else []
        profiled = sorted({*first, *references})
        profiles = {span: make_profile(_within(rows, span), model) for span in profiled}
        self._read, windows = rows, []
        for span in spans:
            profile = [profiles[one] for one in profiled if one.start <= span.start][-1:]
            windows.append(self._window(_within(rows, span), span, as_of, *profile))
        mature = [window.span for window in windows if window.status == "mature"]
        is_due = references and calendar.status(references[-1], as_of) == "mature"
        self.risk = risk = risk_without_care(model, windows, as_of)
        self.facts = facts = Facts(
            model, as_of, windows,
            reference=self._pool("reference", rows, references[-1:] if is_due else [], risk),
            trailing=self._pool("trailing", rows, mature[-model.trailing :], risk),
            profiles=profiles,
            faults=feed_faults(model, as_of, windows, RunState()),
            firing=[alert for alert in self._alerts.values() if alert.state == "firing"],
            pockets=[alert for alert in self._alerts.values() if alert.slice.is_pocket],
        )  # fmt: skip
        self.assessment = found = in_words(model, judge(facts))
        known = list(self._alerts.values())
        self.changes = changes(model.name, known, found.alerts, as_of, facts.today)
        self._alerts |= {alert.id: alert for _, alert in self.changes}
        self._snapshot = Snapshot(
            model.name, as_of, "", "", tuple(windows), facts.trailing, facts.reference,
            found.estimates, found.drift, tuple(by_urgency(self._alerts.values())), found.status,
        )  # fmt: skip
        return self

    def snapshot(self):
        return self._snapshot

    def verdict(self, key=None):
        return verdict(self.model, self._snapshot, key)

    def cohort(self):
        """The rows of the headline, for a decision."""
        pool = self._snapshot.trailing
        return replace(model_cohort(self._read, self.model, pool.end, pool.span), risk=self.risk)

    def _rows(self, now):
        model, stays = self.model, self._stays[self._stays["scored_at"] <= now]
        is_event = stays["readmitted"] & (stays["recorded_at"] <= now)
        days = stays["scored_at"].dt.date
        threshold = days.map({day: model.policy_on(day).threshold for day in days.unique()})
        named = model.predictions.intervention, model.predictions.override
        groups = {*model.features.categorical, *(c for d in model.dimensions.values() for c in d)}
        columns = {
            "time": stays["scored_at"].astype("datetime64[us]"),
            "score": stays["score"],
            "threshold": threshold,
            "flagged": stays["score"] >= threshold,
            "outcome": is_event.astype(np.int8),
            "event": stays["readmitted_at"].where(is_event).astype("datetime64[us]"),
            "known": stays["recorded_at"].where(is_event).astype("datetime64[us]"),
            "subject": stays["stay"].astype(np.uint64),
            "repeats": 0,
            **{
                role: stays[name].astype(np.int8)
                for role, name in zip(("intervention", "override"), named, strict=True)
                if name
            },
            **{challenger_role(one.title): stays[one.score] for one in model.challengers},
            **{f"number:{name}": stays[name].astype(float) for name in model.features.numeric},
            **{f"group:{name}": stays[name].astype("category") for name in groups},
        }
        return pd.DataFrame(columns).reset_index(drop=True)

    def _window(self, rows, span, as_of, profile=None):
        status = Calendar.of(self.model).status(span, as_of)
        key = span, status, len(rows), rows["outcome"].sum(), profile and profile.joint_key
        if key not in self._complete:
            parts = partition(rows, self.model.dimensions)
            counts = count_window(rows, parts, self.model, span, status == "mature", profile)
            counts = with_joint_counts(counts, rows, parts, self.model, profile, status == "mature")
            slices = {
                key: SliceResult(int(size), None, None, None, {})
                for part in parts
                for key, size in zip(part.slices, part.sizes(), strict=True)
            }
            self._complete[key] = Period("window", *span, status, None, slices, counts=counts)
        return self._complete[key]

    def _pool(self, kind, rows, spans, risk):
        if not spans:
            return None
        span = spans[0]._replace(end=spans[-1].end)
        rows = _within(rows, span)
        key = kind, span, len(rows), rows["outcome"].sum(), risk and risk.fingerprint
        if key not in self._complete:
            sample = model_sample(rows, self.model)
            wanted = [
                metric
                for metric in applicable(sample)
                if metric.unit == "count" or any(n in metric.name for n in _JUDGED)
            ]
            parts = partition(rows, self.model.dimensions)
            slices = measure_slices(sample, parts, wanted)
            if risk:
                care = CareCounts.of_rows(rows, parts, self.model, risk)
                slices = with_care_allowed_for(slices, care)
            self._complete[key] = Period(kind, *span, "mature", None, slices)
        return self._complete[key]


def _within(rows, span):
    first, last = np.searchsorted(rows["time"].to_numpy(), np.array(span, "datetime64[us]"))
    return rows.iloc[first:last]


def _with_dates(value):
    if isinstance(value, dict):
        return {name: _with_dates(one) for name, one in value.items()}
    if isinstance(value, list):
        return [_with_dates(one) for one in value]
    return value.date() if isinstance(value, pd.Timestamp) else value
