"""What the web view's answers cost at 5 sites and at 300, in CPU seconds, on synthetic stays.

Requests go straight to the app, with no network. Exits with 1 if a target is missed.
"""

import argparse
import asyncio
import gc
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from fastapi import FastAPI

from monitor.server.web import add_web_view
from tests.support.project import Project
from tests.support.stays import make_stays, week

WEEKS, STAYS_A_WEEK = 26, 30  # at each site
FEW, MANY = 5, 300
METRICS = "/api/v1/models/readmission/metrics"
REPORT = "/models/readmission"
SHORT = ("/", "/api/v1/models", f"{METRICS}?limit=1")
OTHERS = (REPORT, f"{REPORT}?dimension=site&group=S1", f"{REPORT}/alerts")


def hospital(folder, sites):
    folder.mkdir(parents=True, exist_ok=True)
    project = Project(folder).configure(
        subgroups=["sex"],
        features={"numeric": ["age"]},
        reference={"start": week(0).date(), "end": week(8).date()},
        alerts={"recall_floor": 0.7},
    )
    if not (folder / "riskwatch.db").exists():
        names = [f"S{number}" for number in range(sites)]
        project.load(make_stays(WEEKS, STAYS_A_WEEK * sites, sites=names)).run(week(WEEKS))
    return project


def started(project):
    app = FastAPI()
    add_web_view(app, project.config, project.store)
    return app


def ask(app, address):
    """CPU seconds, and the bytes of the answer, which is not kept."""
    path, _, query = address.partition("?")
    scope = {
        "type": "http", "asgi": {"spec_version": "2.4"}, "method": "GET", "headers": [],
        "path": path, "raw_path": path.encode(), "query_string": query.encode(),
    }  # fmt: skip
    sizes = []

    async def send(message):
        assert message.get("status", 200) == 200, (address, message)
        sizes.append(len(message.get("body", b"")))

    began = time.process_time()
    asyncio.run(app(scope, None, send))
    return time.process_time() - began, sum(sizes)


def costs(project, address, tries=3):
    """The least of some tries: the first time after a run, and when it is asked for again."""
    first, again = [], []
    for _ in range(tries):
        app = started(project)
        gc.collect()
        first.append(ask(app, address)[0])
        again.append(ask(app, address)[0])
    return min(first), min(again)


def peak_megabytes(project, address):
    app = started(project)
    tracemalloc.start()
    size = ask(app, address)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size / 1e6, peak / 1e6


def measure(folder):
    few, many = (hospital(folder / str(sites), sites) for sites in (FEW, MANY))
    gc.freeze()  # as the service does
    missed = []
    print(f"{'CPU seconds':<52}{'First time':<22}Again")
    print(f"{'':<50}{FEW:>3} sites {MANY:>4} sites  {FEW:>3} sites {MANY:>4} sites")
    for address in (*SHORT, *OTHERS):
        (first_few, again_few), (first, again) = costs(few, address), costs(many, address, 2)
        print(f"{address:<50}{first_few:9.3f}{first:11.3f}{again_few:11.3f}{again:11.3f}")
        missed += [address] * (address in SHORT and again > 3 * again_few)
        missed += [address] * (address == REPORT and again > first / 10)
    peaks = []
    for address in (f"{METRICS}?limit=40000", METRICS):
        size, peak = peak_megabytes(many, address)
        print(f"{address} at {MANY} sites: {size:.0f} MB sent, {peak:.0f} MB allocated at the peak")
        peaks.append(peak)
    print(f"  All of them take {ask(started(many), METRICS)[0]:.1f} CPU seconds")
    return missed + ["flat memory"] * (peaks[1] > 1.5 * peaks[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the stores, to use them again")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if missed := measure(given.keep or Path(folder)):
            sys.exit(f"Missed the target: {', '.join(missed)}")


if __name__ == "__main__":
    main()
