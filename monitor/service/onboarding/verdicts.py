"""What one check found."""

from dataclasses import dataclass
from typing import Literal

from monitor.errors import RiskwatchError


@dataclass(frozen=True)
class Verdict:
    level: Literal["ok", "warning", "failed"]
    topic: str
    message: str  # says what to change, unless all is well
    exit_code: int = 0


def ok(topic: str, message: str) -> Verdict:
    return Verdict("ok", topic, message)


def warning(topic: str, message: str) -> Verdict:
    return Verdict("warning", topic, message)


def failed(topic: str, error: RiskwatchError) -> Verdict:
    return Verdict("failed", topic, str(error), error.exit_code)
