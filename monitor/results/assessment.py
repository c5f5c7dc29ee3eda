"""All that is decided about a model. Every output displays this, and decides nothing."""

from dataclasses import dataclass

from monitor.results.alerts import Alert
from monitor.results.status import BlindSpot, Drift, EarlyEstimate, MonitorStatus


@dataclass(frozen=True)
class Assessment:
    status: MonitorStatus  # the verdicts, and the findings behind them
    alerts: tuple[Alert, ...] = ()  # past and present
    estimates: tuple[EarlyEstimate, ...] = ()
    drift: tuple[Drift, ...] = ()
    blind_spots: tuple[BlindSpot, ...] = ()  # what the status's notes are worded from
