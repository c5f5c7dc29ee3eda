"""Models and results made by hand, for tests of wording that need no run."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from monitor.alerts.findings import Findings
from monitor.alerts.verdict import with_verdicts
from monitor.config.model import Model
from monitor.results.alerts import Alert, by_urgency
from monitor.results.fingerprint import config_fingerprint
from monitor.results.periods import Period, SliceResult
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.results.status import MonitorStatus
from monitor.stats.intervals import Estimate
from monitor.stats.measure import support

NORTH, SOUTH = Slice("site", "North"), Slice("site", "South")
OPENED = date(2025, 3, 17)
AS_OF = datetime(2025, 4, 14, 7, 0, tzinfo=UTC)


def make_model(predictions=None, labels=None, **keys):
    source = {"url": "sqlite://", "table": "predictions", "id": "stay", "time": "at", "score": "s"}
    events = {"table": "labels", "id": "stay", "time": "at", "recorded": "recorded_at"}
    usual = {
        "name": "falls", "outcome": "fall", "unit": "visit", "threshold": 0.125, "horizon": "30d",
        "label_lag": "7d", "site": "site",
    }  # fmt: skip
    tables = {"predictions": source | (predictions or {}), "labels": events | (labels or {})}
    return Model.model_validate(usual | keys | tables)


def make_alert(rule="recall_low", key=NORTH, topic="", severity="page", state="firing", **more):
    return Alert(rule, key, topic, severity, state, OPENED, **more)


def around(value, by=0.05):
    return Estimate(value, value - by, value + by)


def make_result(caught=150, missed=50, false_flags=450, left_alone=1350, **metrics):
    events, flags = caught + missed, caught + false_flags
    others = false_flags + left_alone
    rows = events + others
    counts = {
        "predictions": rows, "flagged": flags, "true_positives": caught, "false_negatives": missed,
        "false_positives": false_flags, "true_negatives": left_alone,
    }  # fmt: skip
    rates = {
        "recall": caught / events, "precision": caught / flags, "specificity": left_alone / others,
        "accuracy": (caught + left_alone) / rows, "flag_rate": flags / rows,
        "prevalence": events / rows, "roc_auc": 0.8, "average_precision": 0.4, "brier": 0.08,
        "net_benefit": 0.06, "observed_expected": 1.25, "calibration_slope": 1.0,
    }  # fmt: skip
    figures = {name: Estimate(count) for name, count in counts.items()}
    figures |= {name: around(rate) for name, rate in rates.items()}
    return SliceResult(rows, rows, events, support(events, others), figures | metrics)


def make_period(slices=None, kind="trailing", start=date(2025, 1, 6), weeks=4, **more):
    fields = {"status": "mature", "threshold": 0.125} | more
    slices = {OVERALL: make_result()} if slices is None else slices
    return Period(kind, start, start + timedelta(weeks=weeks), slices=slices, **fields)


def make_snapshot(model, slices=None, **fields):
    """Four mature weeks from 6 Jan 2025, and their pool."""
    starts = (date(2025, 1, 6) + timedelta(weeks=n) for n in range(4))
    usual = {
        "model": model.name, "as_of": AS_OF, "config_fingerprint": config_fingerprint(model),
        "version": "1", "windows": tuple(make_period(slices, "window", day, 1) for day in starts),
        "trailing": make_period(slices), "reference": None, "estimates": (), "drift": (),
        "alerts": (), "status": MonitorStatus(), "findings": (),
    }  # fmt: skip
    return judged(model, Snapshot(**usual | fields))


def judged(model, snapshot, **changed):
    """With some fields `changed`, and the verdicts that a run would then have reached."""
    snapshot = replace(snapshot, **changed)
    pool, status = snapshot.trailing, snapshot.status
    firing = by_urgency(alert for alert in snapshot.alerts if alert.state == "firing")
    findings = Findings(model, pool, snapshot.windows, firing, snapshot.reference, snapshot.year)
    return replace(snapshot, status=with_verdicts(findings, status))
