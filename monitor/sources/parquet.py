"""Parquet: one file, or a folder of parts as Spark and Hive write it."""

from pathlib import Path

from monitor.errors import InputError
from monitor.sources.columns import Layout, plain_name
from monitor.sources.grid import Cells
from monitor.sources.parts import folder_of, parts_of


def read_parquet(path: Path, layout: Layout) -> Cells:
    import pyarrow as pa  # type: ignore[import-untyped]
    from pyarrow import dataset

    # In nanoseconds, the 9999-12-31 of Spark's and Impala's old timestamps would wrap round.
    options = dataset.ParquetReadOptions(coerce_int96_timestamp_unit="us")
    form = dataset.ParquetFileFormat(read_options=options)
    parts, top = parts_of(path), folder_of(path)
    folders = (folder for part in parts for folder in part.relative_to(top).parts[:-1])
    keys = dict.fromkeys(folder.partition("=")[0] for folder in folders if "=" in folder)
    try:
        stored = [
            part.physical_schema for part in dataset.dataset(parts, format=form).get_fragments()
        ]
        schema = pa.unify_schemas(stored, promote_options="permissive") if parts[1:] else stored[0]
        # As text, so that site=007 stays 007.
        by_folder = [pa.field(key, pa.string()) for key in keys if key not in schema.names]
        whole = dataset.dataset(
            parts,
            schema=pa.schema([*schema, *by_folder], schema.metadata),
            format=form,
            partitioning=dataset.partitioning(pa.schema(by_folder), flavor="hive"),
            partition_base_dir=str(top),
        )
        asked = {plain_name(column.name) for column in layout.columns.values()}
        names = [name for name in whole.schema.names if plain_name(name) in asked]
        # With all columns, a message can suggest the one that was meant.
        has_all = set(map(plain_name, layout.required)) <= set(map(plain_name, names))
        table = whole.to_table(names if asked and has_all else None)
        frame = table.to_pandas(integer_object_nulls=True)
    except pa.ArrowTypeError:
        raise InputError(f"The parts of {path.name} give one column different types.") from None
    except (pa.ArrowException, OSError):
        raise InputError(f"{path.name} is not a Parquet file, or is damaged.") from None
    index = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(index) if index else frame
    return Cells(frame.rename(columns=str).set_axis(range(1, len(frame) + 1)))
