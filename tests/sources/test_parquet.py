"""How a value is stored, and in how many files, changes nothing."""

from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import monitor
from monitor.config.sources import Source
from monitor.errors import InputError, UnavailableError
from monitor.sources.columns import Column, Layout, unreadable
from monitor.sources.opening import open_table
from tests.support.files import read, values

LONG = [2**63 + 1, 2**63 + 2, None]


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pa.table(columns), path)
    return path


@pytest.mark.parametrize(
    ("stored", "kind", "meant"),
    [
        (pa.array(LONG, pa.uint64()), "key", [str(2**63 + 1), str(2**63 + 2), None]),
        (pa.array(LONG, pa.decimal128(20)), "key", [str(2**63 + 1), str(2**63 + 2), None]),
        (pa.array([2**53 + 1, None]), "key", [str(2**53 + 1), None]),
        (pa.array([7, 8, None], pa.float32()), "key", ["7", "8", None]),
        ([b"S1", b"NULL", b"\x00\xff"], "key", ["S1", None, "00ff"]),
        (["Zürich ".encode(), b"Bern\0\0", None], "group", ["Zürich", "Bern", None]),
        (pa.array([0.1, 2.5], pa.float32()), "group", ["0.1", "2.5"]),
        (pa.array(["N", None]).dictionary_encode(), "group", ["N", None]),
        (np.array([0.11, 0.3], np.float16), "probability", [0.11, 0.3]),
        (pa.array([0.11, None], pa.float32()), "probability", [0.11, None]),
        (np.array([0.11], np.float32).astype(float), "probability", [0.11]),
        ([Decimal("0.110")], "probability", [0.11]),
        ([b"0,11", b"12%"], "probability", [0.11, 0.12]),
        ([b"Yes", b"0", b"\x01"], "boolean", [1, 0, 1]),
        ([b"2025-03-25 14:30"], "time", [datetime(2025, 3, 25, 14, 30)]),
    ],
)
def test_a_storage_type_changes_nothing(tmp_path, stored, kind, meant):
    assert values(write(tmp_path / "p.parquet", x=stored), "x", kind) == meant


@pytest.mark.parametrize("dtype", ["float16", "Float32", "float32[pyarrow]", "category"])
def test_a_frames_narrow_score_meets_its_threshold(dtype):
    scores = pd.Series([0.11, 0.1], dtype="float32").astype(dtype)
    frame = pd.DataFrame({"risk": scores, "y": [1, 0]})
    assert monitor.evaluate(frame, "risk", "y", 0.11, metrics="flagged")["value"].tolist() == [1]


def test_bytes_follow_the_encoding_option(tmp_path):
    path = write(tmp_path / "p.parquet", x=["Zürich".encode("cp1252")])
    assert values(path, "x", "group", encoding="cp1252") == ["Zürich"]


@pytest.mark.parametrize(
    ("stored", "says"),
    [
        ([1.0, 2.0**63], "row 2: .* lost its last digits"),
        (pa.array([1, 2**25], pa.float64()).cast(pa.float32()), "row 2: .* lost its last digits"),
        ([[1], [2, 3]], "holds a list"),
    ],
)
def test_what_cannot_be_an_id_is_refused(tmp_path, stored, says):
    with pytest.raises(InputError, match=says):
        values(write(tmp_path / "p.parquet", x=stored), "x", "key")


def test_the_last_day_of_an_old_timestamp_is_no_date(tmp_path):
    times = pa.table({"t": [datetime(2025, 3, 25), datetime(9999, 12, 31)]})
    parquet.write_table(times, tmp_path / "p.parquet", use_deprecated_int96_timestamps=True)
    frame = read(tmp_path / "p.parquet", {"t": "time"}).frame
    assert frame["t"].tolist() == [datetime(2025, 3, 25), pd.NaT]
    assert not unreadable(frame, "t").any()


@pytest.mark.parametrize("index", [pd.RangeIndex(7, 9), pd.Index(["7", "8"])])
def test_an_id_may_be_the_index_of_a_saved_frame(tmp_path, index):
    pd.DataFrame({"risk": [0.1, 0.2]}, index.rename("id")).to_parquet(tmp_path / "p.parquet")
    frame = read(tmp_path / "p.parquet", {"id": "key", "risk": "number"}).frame
    assert frame["id"].tolist() == ["7", "8"]


@pytest.mark.parametrize(
    "name", ["p.parquet.gzip", "p.parquet.gz", "p.snappy", "000000_0", "p.csv"]
)
def test_parquet_is_read_under_any_name(tmp_path, name):
    assert values(write(tmp_path / name, x=[0.2]), "x", "number") == [0.2]


def test_a_folder_of_parts_is_one_table_and_a_new_part_is_seen(tmp_path):
    folder = tmp_path / "scores"
    write(folder / "site=007" / "part-0.snappy.parquet", risk=[0.1], y=[None])
    write(folder / "site=St%20Mary" / "part-0.snappy.parquet", y=[1], risk=[0.2])
    for mark in ("_SUCCESS", ".part-0.crc"):
        (folder / mark).touch()
    layout = Layout({name: Column(name, "group") for name in ("site", "risk", "y")})

    def rows():
        with open_table(Source(path=folder), layout) as table:
            return table.frame.astype(object).fillna("").to_numpy().tolist()

    assert rows() == [["007", "0.1", ""], ["St Mary", "0.2", "1"]]
    write(folder / "site=007" / "part-1.parquet", risk=[0.3], y=[0])
    assert rows()[1] == ["007", "0.3", "0"]


@pytest.mark.parametrize(
    ("beside", "error", "says"),
    [
        ("_delta_log/0.json", InputError, "a Delta table"),
        ("_temporary/0/part-1.parquet", UnavailableError, "still being written"),
        ("notes.txt", InputError, "different kinds, such as part-0.parquet and notes.txt"),
    ],
)
def test_a_folder_that_is_more_than_its_parts_is_refused(tmp_path, beside, error, says):
    write(tmp_path / "part-0.parquet", x=[1])
    (tmp_path / beside).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / beside).write_text("{}")
    with pytest.raises(error, match=says):
        values(tmp_path, "x", "number")


def test_a_part_that_is_cut_short_or_of_other_types_is_refused(tmp_path):
    write(tmp_path / "0.parquet", x=[1])
    second = write(tmp_path / "1.parquet", x=["1"])
    with pytest.raises(InputError, match="different types"):
        values(tmp_path, "x", "number")
    second.write_bytes(second.read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged"):
        values(tmp_path, "x", "number")
