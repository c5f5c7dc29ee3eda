"""False alarms and time to detect, for a one-year model and for a model of missed visits.

Both are synthetic, in hospitals whose weeks are as noisy as that of `benchmarks.alerts`.
"""

import argparse
import re
import tempfile
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

from benchmarks.stream import FIRST_DAY, REFERENCE_WEEKS, moment, week_effects
from monitor.alerts.facts import Facts
from monitor.alerts.interim.facts import InterimFacts
from monitor.alerts.judge import judge
from monitor.alerts.rules.feeds.faults import feed_faults
from monitor.alerts.stages import sum_evidence
from monitor.measure.counting import count_labels, count_window
from monitor.measure.features import make_profile
from monitor.measure.interim import count_interim
from monitor.measure.partitions import partition
from monitor.results.calendar import Calendar
from monitor.results.periods import Period, SliceResult
from monitor.results.snapshot import RunState
from monitor.stats.intervals import wilson
from tests.support import mortality
from tests.support.clinic import as_clinic, make_visits
from tests.support.figures import make_model
from tests.support.project import Project
from tests.support.stays import week

ONSET = 26  # the week in which scores are shuffled
YEARS = 2  # after the reference. In the first, only the interim horizons can page
_NEAR = 0.6  # of the firing level, past which the monitor runs daily


@dataclass(frozen=True)
class Registry:
    label_lag: str = "7d"
    in_batches: float = 0.0  # the share of deaths that are loaded once a quarter
    per_week: int = 1400


QUIET = {
    "Deaths are recorded within a week": Registry(),
    "Quarterly loads, with a label_lag of 100 days": Registry("100d", 1),
    "Quarterly loads, with a label_lag left at 7 days": Registry("7d", 1),
    "Half of the deaths in quarterly loads, with 7 days": Registry("7d", 0.5),
}
SHUFFLED = {
    "Shuffled, with deaths recorded within a week": Registry(),
    "Shuffled, with quarterly loads": Registry("100d", 1),
}


class Stream:
    """The windows as a run on any day would count them. Only their events change with the day."""

    def __init__(self, case, seed, weeks, is_shuffled=False):
        rng = np.random.default_rng(seed)
        found = mortality.make_patients(weeks, case.per_week, seed, week_effects(rng, weeks))
        found = mortality.in_quarterly_batches(found, rng.random(len(found)) < case.in_batches)
        found = mortality.shuffled(found, week(ONSET), seed) if is_shuffled else found
        self.model = make_model(
            **mortality.SETTINGS | {"label_lag": case.label_lag},
            site="site",
            subgroups=["sex"],
            alerts={"recall_floor": 0.7},
        )
        self.calendar, rows = Calendar.of(self.model), _as_read(found)
        self.reference = self.calendar.whole_windows(self.model.reference)
        self.profile = make_profile(rows[rows["time"] < week(REFERENCE_WEEKS)], self.model)
        by_week = rows.groupby((rows["time"] - week(0)).dt.days // 7)
        self._windows = [self._counted(FIRST_DAY + timedelta(weeks=w), f) for w, f in by_week]

    def _counted(self, start, frame):
        model, span = self.model, self.calendar.window_of(start)
        parts = partition(frame, model.dimensions)
        counts = count_window(frame, parts, model, span, True, self.profile)
        counts = replace(counts, interim=count_interim(frame, parts, model, span, self.profile))
        slices = {
            key: SliceResult(int(size), None, None, None, {})
            for part in parts
            for key, size in zip(part.slices, part.sizes(), strict=True)
        }
        died = frame["outcome"].to_numpy() == 1
        parts = [replace(part, codes=part.codes[died]) for part in parts]
        deaths = frame.loc[died, ["time", "score", "flagged", "outcome", "event", "known"]]
        period = Period("window", *span, "mature", model.threshold, slices, counts=counts)
        return period, deaths, frame["onset_days"].to_numpy()[died], parts

    def _as_of(self, as_of, period, deaths, onset, parts):
        is_in = deaths["known"].to_numpy() <= np.datetime64(as_of.replace(tzinfo=None))

        def so_far(counts, model):
            inside = onset <= model.horizon.days
            if is_in[inside].all():
                return counts
            own = [replace(part, codes=part.codes[is_in & inside]) for part in parts]
            return replace(counts, **count_labels(deaths[is_in & inside], own, model, period.span))

        counts = period.counts
        interim = {n: so_far(own, self.model.within(n)) for n, own in counts.interim.items()}
        counts = replace(so_far(counts, self.model), interim=interim)
        return replace(period, counts=counts, status=self.calendar.status(period, as_of))

    def facts(self, day):
        as_of = moment(day)
        windows = [self._as_of(as_of, *window) for window in self._windows[: day // 7]]
        # The open week is left out, so the silence that this makes is no fault.
        faults = feed_faults(self.model, as_of, windows, RunState())
        faults = [fault for fault in faults if fault.rule != "predictions_quiet"]
        return Facts(self.model, as_of, windows, None, {self.reference: self.profile}, faults)


def _as_read(patients):
    times = {"time": "scored_at", "event": "died_at", "known": "recorded_at"}
    return pd.DataFrame(
        {
            **{role: patients[name].astype("datetime64[us]") for role, name in times.items()},
            **{f"group:{name}": patients[name].astype("category") for name in ("site", "sex")},
            "score": patients["score"],
            "flagged": patients["score"] >= mortality.THRESHOLD,
            "outcome": patients["died_at"].notna().astype(np.int8),
            "onset_days": (patients["died_at"] - patients["scored_at"]) / timedelta(days=1),
            "subject": patients["stay"].astype(np.uint64),
            "repeats": 0,
        }
    )


def _highest_evidence(facts):
    each = [facts, *(InterimFacts.of(facts, days) for days in facts.model.interim_days)]
    sums = filter(None, (sum_evidence(one, ()) for one in each))
    return max((c.path[-8:].max(initial=0) / s.level for s in sums for c in s.each), default=0)


def first_page(stream, first_day, last_day, step):
    """Its day, or None. And the warnings that were seen on the way."""
    day, warnings = first_day, set()
    while day < last_day:
        facts = stream.facts(day)
        highest = _highest_evidence(facts)
        if highest >= 1 or any(not fault.until for fault in facts.faults) or day + step >= last_day:
            alerts = judge(facts).alerts
            warnings |= {(a.rule, a.opened_window) for a in alerts if a.severity == "warning"}
            if any(alert.severity == "page" for alert in alerts):
                return day, warnings
        day += 1 if highest > _NEAR else step
    return None, warnings


def quiet_registry(case, seed):
    """The years that were watched, up to any false page; whether there was one; the warnings."""
    first, last = 7 * REFERENCE_WEEKS, 7 * (REFERENCE_WEEKS + 52 * YEARS)
    day, warnings = first_page(Stream(case, seed, last // 7), first, last, step=15)
    return ((day or last - 1) - first) // 364 + 1, day is not None, len(warnings)


def weeks_to_page(case, seed, weeks=30):
    stream, start = Stream(case, seed, ONSET + weeks, is_shuffled=True), 7 * ONSET
    day = first_page(stream, start + 14, start + 7 * weeks, step=3)[0]
    return (day - start) / 7 if day else np.inf


def quiet_clinic(is_declared, seed):
    """One whole run after a year. It judges each earlier week again, so past alerts show too."""
    rng, weeks, holidays = (
        np.random.default_rng(seed),
        REFERENCE_WEEKS + 52,
        make_model(holidays="US"),
    )
    shut = filter(holidays.is_closed, pd.date_range(week(0), week(weeks)).date)
    visits = make_visits(weeks, 200, seed, shut)
    cell = (visits["scored_at"] - week(0)).dt.days // 7, pd.factorize(visits["site"])[0]
    risk = expit(logit(visits["score"]) + week_effects(rng, weeks)[cell])
    visits["status"] = np.where(visits["lot"] < risk, "No Show", "Completed")
    visits.loc[rng.random(len(visits)) < 0.15, "status"] = "Cancelled"
    with tempfile.TemporaryDirectory() as folder:
        project = as_clinic(
            Project(Path(folder)),
            visits,
            {"ignore": ["Cancelled"]},
            holidays="US" if is_declared else None,
            reference={"start": week(0), "end": week(REFERENCE_WEEKS)},
        )
        project.run(week(weeks))
        alerts = project.snapshot(windows=1).alerts
    warnings = {(a.rule, a.opened_window) for a in alerts if a.severity == "warning"}
    return 1, any(alert.severity == "page" for alert in alerts), len(warnings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the names of cases")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    quiet = {name: partial(quiet_registry, case) for name, case in QUIET.items()}
    quiet["Missed visits, with holidays declared"] = partial(quiet_clinic, True)
    quiet["Missed visits, with holidays not declared"] = partial(quiet_clinic, False)
    seeds = range(options.runs)
    with Pool(options.processes, initializer=threadpool_limits, initargs=(1,)) as pool:
        print("| Sound model | Years with a false page | Warnings a year |")
        for name in filter(partial(re.search, options.only), quiet):
            years, paged, warnings = np.sum(pool.map(quiet[name], seeds, 1), axis=0)
            most = wilson(paged / years, years)[1]
            cells = f"{paged} of {years} (at most {most:.0%}) | {warnings / years:.2f}"
            print(f"| {name} | {cells} |", flush=True)
        print("| Fault | Median weeks to a page | Slowest |")
        for name in filter(partial(re.search, options.only), SHUFFLED):
            weeks = pool.map(partial(weeks_to_page, SHUFFLED[name]), seeds, 1)
            print(f"| {name} | {np.median(weeks):.1f} | {max(weeks):.1f} |", flush=True)


if __name__ == "__main__":
    main()
