"""One table that is saved as many files: a folder, or a pattern such as `Encounter.*.ndjson`."""

import glob
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from monitor.errors import InputError, UnavailableError
from monitor.sources.columns import plain_name, raw_cells
from monitor.sources.grid import Cells

# These keep parts whose rows have since been changed or deleted.
_TABLE_FORMATS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata": "an Iceberg"}


def is_in_parts(path: Path) -> bool:
    """A file that exists is no pattern, whatever its name."""
    return path.is_dir() or (not path.exists() and glob.has_magic(str(path)))


def folder_of(path: Path) -> Path:
    """The deepest folder that holds every part."""
    return next((folder for folder in (path, *path.parents) if folder.is_dir()), path.parent)


def parts_of(path: Path) -> list[Path]:
    """The table's files, less marks and checksums such as _SUCCESS. A file is its only part."""
    if not is_in_parts(path):
        return [path]
    folder = folder_of(path)
    # A pattern may match folders, as `scores/year=*` does.
    matches = [folder] if folder == path else list(folder.glob(str(path.relative_to(folder))))
    files = {file for match in matches for file in (match, *match.rglob("*")) if file.is_file()}
    return sorted(
        file
        for file in files
        if not any(name.startswith(("_", ".", "~$")) for name in file.relative_to(folder).parts)
    )


def refuse_other_folders(folder: Path) -> None:
    for mark, kind in _TABLE_FORMATS.items():
        if (folder / mark).is_dir():
            raise InputError(
                f"{folder.name} is {kind} table, whose files may hold deleted rows. "
                "Export it as plain Parquet, or read it through its database."
            )
    if any(file.is_file() for file in folder.glob("_temporary/**/*")):
        raise UnavailableError(f"{folder.name} is still being written: it has a _temporary folder.")


def as_one_table(parts: Mapping[str, Cells]) -> Cells:
    """Indexed by the part's name and the line. Columns are matched by name, in any case."""
    spellings: dict[str, str] = {}
    frames = {}
    for name, part in parts.items():
        # A name that a part has twice stays there twice, to be refused if it is wanted.
        times_seen: Counter[str] = Counter()
        columns = {}
        for position, column in enumerate(part.frame.columns):
            spelled = spellings.setdefault(plain_name(column), column)
            times_seen[spelled] += 1
            columns[spelled, times_seen[spelled]] = raw_cells(part.frame.iloc[:, position])
        frames[name] = pd.DataFrame(columns, part.frame.index, dtype=object)
    whole = pd.concat(frames)
    return Cells(
        whole.set_axis(whole.columns.get_level_values(0), axis=1),
        sum((Counter(part.left_out) for part in parts.values()), Counter()),
        sum(part.hidden for part in parts.values()),
    )
