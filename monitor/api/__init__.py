"""The functions that `monitor` exports, for notebooks and scripts."""

from monitor.api.cohorts import from_config, from_frame
from monitor.api.decisions import choose_threshold, compare, misses, recalibrate
from monitor.api.evaluation import evaluate

__all__ = [
    "choose_threshold",
    "compare",
    "evaluate",
    "from_config",
    "from_frame",
    "misses",
    "recalibrate",
]
