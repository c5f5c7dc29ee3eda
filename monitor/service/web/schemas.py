"""The API's records, as its OpenAPI description gives them."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from monitor.reports.verdict import State
from monitor.results.judgement import Severity
from monitor.results.periods import Basis, Status
from monitor.stats.measure import Support


class ModelRecord(BaseModel):
    model: str
    verdict: State
    summary: str
    as_of: datetime | None = Field(description="Null before the first successful run.")
    stale: bool = Field(description="The results are too old to speak for today.")
    failed_runs: int = Field(description="Since the last that succeeded.")
    pages_firing: int
    warnings_firing: int


class _OfASlice(BaseModel):
    model: str
    dimension: str
    group: str


class _OfAWindow(_OfASlice):
    window_start: date
    window_end: date = Field(description="Exclusive.")
    n: int


class MetricRecord(_OfAWindow):
    status: Status
    metric: str
    value: float | None = Field(description="Null where undefined; `reason` then says why.")
    ci_low: float | None
    ci_high: float | None
    method: str | None = Field(description="Of the 95% interval.")
    basis: Basis
    positives: int | None
    support: Support | None
    reason: str | None


class DriftRecord(_OfAWindow):
    feature: str
    psi: float
    p_value: float
    drifted: bool
    missing_share: float
    reference_missing_share: float
    summary: str | None


class AlertRecord(_OfASlice):
    id: str
    rule: str
    severity: Severity
    state: Literal["firing", "resolved"]
    opened_window: date
    summary: str
    topic: str | None = Field(description="The feature or metric, where a rule has several.")
    resolved_window: date | None
    early: bool = Field(description="Rests on windows whose labels are still due.")
    incident: str | None = Field(description="Shared by alerts that one fault explains.")
    lead: bool
    acknowledged_at: datetime | None
    note: str | None


class ReportRecord(BaseModel):
    id: int
    model: str
    site: str | None = Field(description="Null for the whole model.")
    created_at: datetime
    as_of: datetime
    subject: str
    path: str = Field(description="Of its HTML, from the root of the web view.")


class Problem(BaseModel):
    detail: str
