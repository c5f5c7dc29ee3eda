"""The frames that the API takes, and errors that quote none of their rows."""

import traceback
from unittest import mock

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import monitor
from tests.support.stays import make_stays

STAYS = make_stays(weeks=1, per_week=200).astype({"site": "category"})
STAYS["mrn"] = "MRN" + STAYS["patient"].astype(str)
OTHER_FRAMES = {
    "polars": pl.from_pandas,
    "table": pa.Table.from_pandas,
    "batch": pa.RecordBatch.from_pandas,
}


def recall(frame):
    options = {"by": "site", "subject": "patient", "metrics": ["recall"]}
    return monitor.evaluate(frame, "score", "readmitted", 0.1, **options)


@pytest.mark.parametrize("kind", OTHER_FRAMES)
def test_polars_and_arrow_give_what_pandas_gives(kind):
    pd.testing.assert_frame_equal(recall(OTHER_FRAMES[kind](STAYS)), recall(STAYS))


def test_a_long_id_beside_a_null_keeps_its_digits():
    rows = pl.DataFrame({"id": [2**60 + 1, None, 3], "risk": [0.1, 0.9, 0.2], "y": [1, 1, 0]})
    cases = monitor.misses(monitor.from_frame(rows, "risk", "y", 0.5, id="id"))
    assert cases["id"].tolist() == [str(2**60 + 1)]


def printed(*arguments, **options):
    """All that an error which is not caught would show."""
    with pytest.raises(monitor.RiskwatchError) as raised:
        monitor.evaluate(*arguments, **options)
    text = "".join(traceback.format_exception(raised.value))
    assert "MRN9" not in text
    return text


@pytest.mark.parametrize(
    ("frame", "says"),
    [
        (STAYS.to_dict("records"), "this list is not"),
        (STAYS.to_numpy(), "this ndarray is not"),
        (STAYS["mrn"], "this Series is not"),
        (pl.from_pandas(STAYS).lazy(), "collect()"),
        (pa.Table.from_pandas(STAYS).drop_columns("score"), 'has no column "score"'),
    ],
    ids=["records", "array", "column", "lazy", "no score"],
)
def test_what_cannot_be_read_is_named_without_its_rows(frame, says):
    assert says in printed(frame, "score", "readmitted", 0.1)


@pytest.mark.parametrize("name", ["score", "label", "subject", "flag", "positive", "by"])
@pytest.mark.parametrize(
    "kind", [pd.Series, pl.Series, pa.array], ids=["pandas", "polars", "arrow"]
)
def test_a_column_given_in_place_of_its_name_is_not_quoted(name, kind):
    arguments = {"score": "score", "label": "site", "positive": "North", "threshold": 0.1}
    assert f'"{name}" must be' in printed(STAYS, **arguments | {name: kind(list(STAYS["mrn"]))})


def test_a_librarys_own_error_is_not_passed_on():
    failing = mock.Mock(side_effect=ValueError(f"cannot convert {STAYS['mrn'][0]}"))
    with mock.patch("monitor.sources.cells.read_numbers", failing):
        assert "ValueError at" in printed(STAYS, "score", "readmitted", 0.1)
