"""riskwatch's Python API. Only the names listed here are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from monitor.errors import InputError, RiskwatchError

if TYPE_CHECKING:
    from monitor.api import (
        choose_threshold,
        compare,
        evaluate,
        explain,
        from_config,
        from_frame,
        misses,
        read_results,
        recalibrate,
        review,
        run,
    )

__all__ = [
    "InputError",
    "RiskwatchError",
    "choose_threshold",
    "compare",
    "evaluate",
    "explain",
    "from_config",
    "from_frame",
    "misses",
    "read_results",
    "recalibrate",
    "review",
    "run",
]


def __dir__() -> list[str]:
    return list(__all__)


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `riskwatch --help` need not wait for pandas.
    if name in __all__:
        return getattr(import_module("monitor.api"), name)
    raise AttributeError(f"module 'monitor' has no attribute {name!r}")
