"""What is fetched from a database: no more rows than are needed, and each cell as it is."""

from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.config.sources import Source
from monitor.sources.columns import Column, Layout
from monitor.sources.fetching import by_column
from monitor.sources.opening import open_table
from monitor.sources.relation import Relation
from monitor.sources.times import read_times, stored_days
from tests.support.project import Project
from tests.support.stays import make_stays, split

CELLS = [st.integers(-(2**65), 2**65), st.floats(allow_nan=False), st.text("a\0", max_size=2)]
CELLS += [st.none() | st.booleans() | st.integers(0, 2), st.just([1, 2])]


@given(st.lists(st.one_of(st.lists(cell, min_size=1, max_size=4) for cell in CELLS), max_size=4))
def test_a_cell_keeps_its_value_and_type_whatever_the_other_pieces_hold(pieces):
    cells, _ = by_column([[(cell, 0) for cell in piece] for piece in pieces], 2)
    assert repr(cells.tolist()) == repr([cell for piece in pieces for cell in piece])


# Their clocks change at 02:00, at midnight, an hour before it and an hour after it.
@pytest.mark.parametrize("zone", ["US/Eastern", "America/Santiago", "America/Nuuk", "Cuba"])
def test_the_days_that_are_fetched_hold_every_time_of_a_stretch(zone):
    written = pd.date_range("2025-01-01", "2026-01-01", freq="30min", unit="us").to_numpy()
    read = read_times(written, ZoneInfo(zone), None)[0]
    near_a_change = np.flatnonzero(np.diff(read) != np.timedelta64(30, "m"))
    assert len(near_a_change) >= 2
    hour = np.timedelta64(1, "h")
    for start in read[near_a_change[:, None] + np.arange(-6, 7)].ravel():
        for ends in (start - hour, start), (start, start + hour):
            first, after = stored_days(*ends, ZoneInfo(zone))
            days = written[(read >= ends[0]) & (read < ends[1])].astype("datetime64[D]").tolist()
            assert all(first <= day < after for day in days)


@pytest.mark.parametrize("kind", ["postgresql", "mariadb", "duckdb"])
def test_a_week_of_times_with_no_zone_is_fetched_with_no_other_day(kind, database, tmp_path):
    hours = pd.date_range("2025-01-01", "2025-01-20", freq="6h")
    project = Project(tmp_path, database(kind)).write(scores={"made": hours})
    layout = Layout({"time": Column("made", "time")}, zone=ZoneInfo("America/Lima"))
    with open_table(Source(url=project.source_url, table="scores"), layout) as table:
        near, rest = table.split("time", *np.array(["2025-01-06T05", "2025-01-13T05"], "M8[us]"))
        assert (near.count(), rest.count()) == (28, len(hours) - 28)


def test_a_repeated_id_does_not_have_every_prediction_fetched_twice(project, monkeypatch):
    predictions, labels = split(make_stays(weeks=4, per_week=100))
    project.write(predictions=pd.concat([predictions, predictions.tail(1)]), labels=labels)
    fetched, cells = [], Relation.cells

    def counting(relation, statement, columns):
        found = cells(relation, statement, columns)
        if "score" in [column.name for column in columns]:
            fetched.append(len(found[0]))
        return found

    monkeypatch.setattr(Relation, "cells", counting)
    run = project.run()
    assert (run.rows_read, run.rows_dropped) == (401, 1)
    assert 401 <= sum(fetched) < 450  # times in text are fetched with a day on either side
