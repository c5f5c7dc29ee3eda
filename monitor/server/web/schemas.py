"""The API's records, as its OpenAPI description gives them."""

from datetime import datetime

from pydantic import BaseModel, Field

from monitor.results.verdicts import VerdictState


class ModelRecord(BaseModel):
    model: str
    site: str | None = Field(description="Null for the whole model. A site's reader gets sites.")
    verdict: VerdictState
    summary: str
    cannot_tell: str | None = Field(description="Why not all can be seen. Null if it can.")
    as_of: datetime | None = Field(description="Null before the first successful run.")
    stale: bool = Field(description="The results are too old to speak for today.")
    failed_runs: int = Field(description="Since the last that succeeded.")
    last_error: str | None = Field(description="Of the last of those.")
    pages_firing: int
    warnings_firing: int


class ReportRecord(BaseModel):
    id: int
    model: str
    site: str | None = Field(description="Null for the whole model.")
    created_at: datetime
    as_of: datetime
    subject: str
    path: str = Field(description="Of its HTML, from the root of the web view.")


class Acknowledgement(BaseModel, extra="forbid"):
    note: str | None = Field(None, description="What is known, or being done. No patient details.")
    name: str | None = Field(None, description="Needed with the token. A sign-in's name wins.")


class Problem(BaseModel):
    detail: str
