"""The real service on synthetic stays: scrapes during a run, memory over many ticks, many models.

Reads memory from /proc, so it needs Linux. Exits with 1 if a target is missed.
"""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np

from tests.support.project import Project
from tests.support.service import Service
from tests.support.stays import make_stays, week

SCRAPE_TARGET = 0.2  # seconds
GROWTH_TARGET = 5  # MB, from the second tenth of the ticks to the last
SETTINGS = {
    "subgroups": ["sex", "source", ["site", "sex"]],
    "features": {"numeric": ["age"], "categorical": ["source"]},
    "reference": {"start": week(0).date(), "end": week(8).date()},
    "alerts": {"recall_floor": 0.7},
}


def hospital(folder, weeks, rows):
    """Twenty slices."""
    stays = make_stays(weeks, rows // weeks, sites=("North", "South", "East", "West", "Central"))
    project = Project(folder).load(stays).configure(**SETTINGS)
    project.sql("CREATE INDEX by_time ON predictions (scored_at)")
    return project


def resident_megabytes(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024


def scrape_until(service, runs, pause=0.1):
    """Seconds that each scrape took, and the last one's series, up to the end of so many runs."""
    times = []
    with httpx.Client(timeout=60, trust_env=False) as client:
        client.get(f"{service.url}/healthz")  # answered once the service has started
        while True:
            assert not service.events("run_failed") and service.process.poll() is None, service.log
            ended = len(service.events("run_succeeded")) >= runs
            began = time.perf_counter()
            text = client.get(f"{service.url}/metrics").raise_for_status().text
            times.append(time.perf_counter() - began)
            if ended:
                return np.array(times), text.count("\nriskwatch_")
            time.sleep(pause)


def in_milliseconds(times):
    median, high, slowest = np.quantile(times, [0.5, 0.99, 1]) * 1000
    return f"median {median:.0f} ms, 99th percentile {high:.0f} ms, slowest {slowest:.0f} ms"


def scrapes(folder, rows):
    project = hospital(folder, 52, rows)
    project.run()
    project.configure(**SETTINGS, threshold=0.12)  # so that every window is measured again
    with Service(project.config_file) as service:
        times, series = scrape_until(service, runs=1)
        (run,) = service.events("run_succeeded")
    print(f"{len(times)} scrapes of {series:,} series, during a run of {run['seconds']:.0f} s")
    print(f"  over {run['rows_read']:,} rows: {in_milliseconds(times)}")
    return times.max() < SCRAPE_TARGET


def memory(folder, ticks):
    project = hospital(folder, 12, 6000).configure({"service": {"interval": "0.1s"}}, **SETTINGS)
    sizes = []
    with Service(project.config_file) as service:
        for tick in range(1, ticks + 1):
            scrape_until(service, runs=tick, pause=0.5)
            sizes.append(resident_megabytes(service))
    tenths = [np.median(part) for part in np.array_split(sizes, min(10, ticks))]
    growth = tenths[-1] - tenths[1]
    print(f"Resident MB of the service by tenth of {ticks} ticks, scraped throughout:")
    print(f"  {' '.join(f'{size:.0f}' for size in tenths)}; growth {growth:+.1f} MB")
    return growth < GROWTH_TARGET


def many_models(folder, count, rows):
    project = hospital(folder, 52, rows)
    models = [project.model(name=f"model {n}", **SETTINGS) for n in range(count)]
    project.configure({"models": models})
    print(f"{count} models of {rows:,} rows, 52 weeks and 20 slices each, on one worker")
    for title in ("First tick", "A tick with nothing new"):
        with Service(project.config_file) as service:
            began = time.perf_counter()
            scrape_until(service, runs=count, pause=1)
            print(f"  {title}: {time.perf_counter() - began:.0f} s")
            resting = [scrape_until(service, runs=count) for _ in range(10)]
            megabytes = resident_megabytes(service)
    times = np.concatenate([times for times, _ in resting])
    print(f"  A scrape of {resting[0][1]:,} series: {in_milliseconds(times)}")
    print(f"  The service: {megabytes:.0f} MB resident")
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["scrapes", "memory", "models"])
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the run that is scraped")
    parser.add_argument("--ticks", type=int, default=200)
    parser.add_argument("--models", type=int, default=50)
    parser.add_argument("--model-rows", type=int, default=100_000)
    given = parser.parse_args()
    parts = {
        "scrapes": lambda folder: scrapes(folder, given.rows),
        "memory": lambda folder: memory(folder, given.ticks),
        "models": lambda folder: many_models(folder, given.models, given.model_rows),
    }
    missed = []
    for name in [given.only] if given.only else parts:
        with tempfile.TemporaryDirectory() as folder:
            missed += [] if parts[name](Path(folder)) else [name]
    if missed:
        sys.exit(f"Missed the target: {', '.join(missed)}")


if __name__ == "__main__":
    main()
