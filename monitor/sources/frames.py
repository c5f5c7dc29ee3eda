"""A data frame that is already in memory: pandas, polars, or any other that speaks Arrow."""

from typing import Protocol, runtime_checkable

import pandas as pd

from monitor.errors import InputError
from monitor.sources.columns import Layout, raw_cells
from monitor.sources.grid import without_totals
from monitor.sources.table import MemoryTable

_NAME = "The frame"


@runtime_checkable
class ArrowFrame(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


Frame = pd.DataFrame | ArrowFrame


def read_frame(table: Frame, layout: Layout) -> MemoryTable:
    table = table if isinstance(table, pd.DataFrame) else _as_pandas(table)
    positions = layout.find([str(column) for column in table.columns], _NAME)
    cells = without_totals(table.reset_index(drop=True))
    raw = {role: raw_cells(cells.frame.iloc[:, at]) for role, at in positions.items()}
    frame = layout.parse(raw, lambda row: f"{_NAME}, at position {cells.frame.index[row]}")
    return MemoryTable(_NAME, frame, cells.left_out)


def _as_pandas(table: object) -> pd.DataFrame:
    no_frame = InputError(
        f'"frame" must be a pandas or polars DataFrame or an Arrow table, and this '
        f"{type(table).__name__} is not."
        + (" Call its collect() first." if hasattr(type(table), "collect") else "")
    )
    if not isinstance(table, ArrowFrame):
        raise no_frame
    try:
        import pyarrow as pa  # type: ignore[import-untyped]
    except ImportError:
        raise InputError('To read this frame, install riskwatch\'s "parquet" extra.') from None
    try:
        rows = pa.RecordBatchReader.from_stream(table).read_all()
    except pa.ArrowException:  # such as a single column
        raise no_frame from None
    # As floats, long ids beside a null would lose their last digits.
    return pd.DataFrame(rows.to_pandas(integer_object_nulls=True))
