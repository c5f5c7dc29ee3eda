"""Which values of a user's column may be named. A rare one may be an id or a note."""

from collections.abc import Mapping
from typing import Any

from monitor.config.limits import MAX_GROUP_NAME
from monitor.config.model import DEFAULT_MIN_CELL, Model
from monitor.disclosure.small_slices import is_too_small, shown
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice


def common_names(patients: Mapping[Any, int], min_cell: int) -> list[str]:
    """Those that enough patients share, most common first."""
    common = [
        (-n, str(name)) for name, n in patients.items() if n >= max(min_cell, DEFAULT_MIN_CELL)
    ]
    return [name for _, name in sorted(common) if len(name) <= MAX_GROUP_NAME]


def is_private_bin(model: Model, window: Period, feature: str, label: str, rows: float) -> bool:
    group = Slice("site" if feature == model.site else feature, label)
    return is_too_small(rows, model.min_cell) or group in window.withheld


def may_draw_distribution(model: Model, window: Period, feature: str, key: Slice) -> bool:
    # Within a slice, the case mix is a table of cells that no one has checked for size.
    is_case_mix = any(feature in columns for columns in model.dimensions.values())
    return key in shown(window).slices and (key == OVERALL or not is_case_mix)
