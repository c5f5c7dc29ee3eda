"""riskwatch's Python API. Only the names listed here are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from monitor.errors import InputError, RiskwatchError

if TYPE_CHECKING:
    from monitor.api import evaluate

__all__ = ["InputError", "RiskwatchError", "evaluate"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `riskwatch --help` need not wait for pandas.
    if name in __all__:
        return getattr(import_module("monitor.api"), name)
    raise AttributeError(f"module 'monitor' has no attribute {name!r}")
