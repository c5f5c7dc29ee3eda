"""What a data scientist would write instead: seven metrics for each cell, and no intervals."""

import sqlite3
import sys

import pandas as pd

from benchmarks.workload import GROUPS, cells, seven_by_scikit_learn

database = sqlite3.connect(sys.argv[1])
rows = pd.read_sql("SELECT * FROM predictions", database, parse_dates=["scored_at"])
events = pd.read_sql("SELECT * FROM labels", database, parse_dates=["readmitted_at", "recorded_at"])
rows = rows.merge(events, on="stay", how="left")
rows["label"] = (rows["readmitted_at"] - rows["scored_at"] <= pd.Timedelta(days=30)).astype(int)
results = [
    seven_by_scikit_learn(cell["label"].to_numpy(), cell["score"].to_numpy())
    for _, week in rows.groupby(rows["scored_at"].dt.to_period("W"))
    for cell in cells(week, GROUPS)
]
print(len(results), "cells")
