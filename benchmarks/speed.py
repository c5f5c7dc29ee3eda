"""Speed and memory, each beside what it is compared with. Run it on an idle machine."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import pandas as pd
import sqlalchemy as sa
from threadpoolctl import threadpool_limits

import monitor
from benchmarks import workload
from tests.support.project import Project
from tests.support.servers import fresh_database

PEER_PYTHON = Path(".peers/bin/python")
# A small process starts each run, because a child's peak begins at the size of its parent.
REPORT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
OUTCOME = ["label", "readmitted_at", "recorded_at"]


def standard(folder, repeats):
    weeks = workload.standard_weeks()

    def ours():
        for week in weeks:
            monitor.evaluate(
                week, "score", "label", workload.THRESHOLD,
                by=workload.STANDARD_GROUPS, subject="patient", metrics=workload.SEVEN,
            )  # fmt: skip

    def theirs():
        for week in weeks:
            for rows in workload.cells(week, workload.STANDARD_GROUPS):
                workload.seven_by_scikit_learn(rows["label"].to_numpy(), rows["score"].to_numpy())

    def cpu_seconds(work):
        start = time.process_time()
        work()
        return time.process_time() - start

    with threadpool_limits(1):
        turns = [(cpu_seconds(ours), cpu_seconds(theirs)) for _ in range(1 + repeats)]
    riskwatch, plain = map(median, zip(*turns[1:], strict=True))  # the first turn imports
    print(f"Standard workload, CPU s: riskwatch with intervals {riskwatch:.2f}")
    print(f"  scikit-learn with none {plain:.2f}; ratio {riskwatch / plain:.2f}")
    if PEER_PYTHON.exists():
        seconds, version = subprocess.check_output([PEER_PYTHON, "-m", "benchmarks.peer"]).split()
        slower = float(seconds) / riskwatch
        print(f"  rapidstats {version.decode()} {float(seconds):.0f}; {slower:.0f} times as long")


def hospital(folder, weeks, rows_a_week, url=None):
    """Every feature that costs time is on. The one index is the one `riskwatch check` suggests."""
    project = Project(Path(tempfile.mkdtemp(dir=folder)), url)
    for week in range(weeks):
        stays = workload.week_of_stays(week, rows_a_week)
        _append(project.engine, "predictions", stays.drop(columns=[*OUTCOME, "week"]))
        _append(project.engine, "labels", stays.loc[stays["label"] == 1, ["stay", *OUTCOME[1:]]])
    project.sql("CREATE INDEX by_time ON predictions (scored_at)")
    project.sql("ANALYZE")
    project.configure(
        threshold=workload.THRESHOLD,
        reference={"start": workload.FIRST_DAY, "end": workload.FIRST_DAY + pd.Timedelta(weeks=13)},
        subgroups=list(workload.GROUPS)[1:],
        features={"numeric": workload.NUMERIC, "categorical": ["source"]},
        predictions={"override": "overridden"},
        alerts={"recall_floor": 0.7},
    )
    return project


def _append(engine, table, rows):
    if engine.name == "sqlite":
        with engine.begin() as connection:
            rows.to_sql(
                table, connection.connection.driver_connection, if_exists="append", index=False
            )
        return
    if not sa.inspect(engine).has_table(table):
        rows.head(0).to_sql(table, engine, index=False)
    with engine.begin() as connection:
        cursor = connection.connection.cursor()
        with cursor.copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
            copy.write(rows.to_csv(index=False, header=False))


def timed(*arguments):
    """Wall seconds and peak megabytes of a new Python process."""
    command = [sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    kilobytes = subprocess.check_output([sys.executable, "-S", "-c", REPORT_PEAK, *command])
    return time.perf_counter() - start, int(kilobytes) / 1024


def run(project, weeks, *more, first=True):
    for file in project.folder.glob("riskwatch.db*") if first else ():
        file.unlink()
    as_of = (workload.FIRST_DAY + pd.Timedelta(weeks=weeks)).date()
    return timed("-m", "monitor", "run", "--config", project.config_file, "--as-of", as_of, *more)


def whole_run(folder, repeats):
    project = hospital(folder, 52, 19_231)
    turns = [
        (
            run(project, 58)[0],
            timed("-m", "benchmarks.plain_script", project.folder / "hospital.db")[0],
        )
        for _ in range(repeats)
    ]
    riskwatch, plain = map(median, zip(*turns, strict=True))
    print(f"1 million rows in SQLite, wall s: riskwatch run {riskwatch:.1f}")
    print(f"  pandas and scikit-learn {plain:.1f}; ratio {riskwatch / plain:.2f}")
    print(f"  riskwatch run --workers 2 {run(project, 58, '--workers', 2)[0]:.1f}")


def nothing_new(folder, repeats, years=1):
    weeks = 52 * years
    project = hospital(folder, weeks, 19_231)
    turns = [(*run(project, weeks), run(project, weeks, first=False)[0]) for _ in range(repeats)]
    first, memory, again = map(median, zip(*turns, strict=True))
    print(f"{weeks} weeks, {years} million rows in SQLite, wall s: first run {first:.1f}")
    print(f"  at most {memory:.0f} MB")
    print(f"  a run with nothing new {again:.1f}; {again / first:.1%} of the first")


def three_years(folder, repeats):
    nothing_new(folder, repeats, years=3)


def postgres(folder, repeats):
    found = []
    for rows_a_week in (19_231, 192_308):
        with fresh_database("postgresql", folder) as url:
            found.append(run(hospital(folder, 52, rows_a_week, url), 58))
    (small, small_memory), (large, memory) = found
    print(f"PostgreSQL, wall s: 1 million rows {small:.1f} ({small_memory:.0f} MB)")
    print(f"  10 million {large:.1f} ({memory:.0f} MB); {large / small:.1f} times as long")


def sepsis(folder, repeats):
    found = []
    for beds in (100, 1000):
        with fresh_database("postgresql", folder) as url:
            project, scores = Project(Path(tempfile.mkdtemp(dir=folder)), url), 0
            for week in range(52):
                rows, onsets = workload.week_of_scores(week, beds)
                _append(project.engine, "predictions", rows)
                _append(project.engine, "labels", onsets)
                scores += len(rows)
            for column in ("scored_at", "stay"):
                project.sql(f"CREATE INDEX by_{column} ON predictions ({column})")
            project.sql("ANALYZE")
            end = workload.FIRST_DAY + pd.Timedelta(weeks=13)
            project.configure(
                threshold=0.03, horizon="12h", snooze="8h", label_lag="2d",
                reference={"start": workload.FIRST_DAY, "end": end},
                predictions={"id": None, "subject": None, "episode": "stay", "pick": "every"},
                labels={"id": None, "episode": "stay", "time": "onset_at", "recorded": None},
            )  # fmt: skip
            found.append((scores, *run(project, 54)))
    for scores, seconds, memory in found:
        print(f"PostgreSQL, {scores:,} scores of stays: {seconds:.0f} wall s ({memory:.0f} MB)")


def main():
    every = (standard, whole_run, nothing_new, three_years, postgres, sepsis)
    measures = {measure.__name__: measure for measure in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=measures, action="append")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}")
    for name in options.only or measures:
        with tempfile.TemporaryDirectory() as folder:
            measures[name](Path(folder), options.repeats)


if __name__ == "__main__":
    main()
