"""The functions that `monitor` exports, for notebooks and scripts."""

from monitor.api.evaluation import evaluate

__all__ = ["evaluate"]
