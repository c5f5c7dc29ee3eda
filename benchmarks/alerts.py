"""False pages, false warnings and time to detect, in hospitals whose weeks are noisy.

The product's own rules judge each stream as a run on that day would.
"""

import argparse
import re
from functools import partial
from multiprocessing import Pool

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.stream import (
    ALL_FLOORS,
    FAULTY_SITE,
    FLOOR,
    LOWERS_AUC_BY_007,
    NEW_SITE,
    ONSET,
    REFERENCE_WEEKS,
    TO_RECALL_055,
    Case,
    Stream,
    moment,
)
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.judge import judge
from monitor.alerts.pockets.stage import search_for_pockets
from monitor.alerts.stages import sum_evidence, watch_for_warnings
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import wilson

WAIT = 37  # days from the end of a window until it is mature
YEAR = REFERENCE_WEEKS + 52 + 6  # weeks: a year of runs after the reference has matured

QUIET = {
    "500 a week": Case(500),
    "2,000 a week": Case(),
    "8,000 a week": Case(8000),
    "40,000 a week": Case(40_000),
    "No noise": Case(noise=0),
    "Twice the noise": Case(noise=2),
    "Twice the noise, 8,000 a week": Case(8000, noise=2),
    "Five times the noise, 8,000 a week": Case(8000, noise=5),
    "Rank scores": Case(rank=True),
    "Rank scores, 500 a week": Case(500, rank=True),
    "Rank scores, 8,000 a week": Case(8000, rank=True),
    "Daily windows": Case(window="day"),
    "Monthly windows": Case(window="month"),
    "A low-risk site goes live": Case(new_site=True, site=NEW_SITE, patients=-1),
    "Care halves flagged events": Case(care=True),
    "A 2% outcome, scores to two decimals": Case(rare=True),
    "One site's patients become riskier": Case(site=FAULTY_SITE, patients=0.5),
    "One site's patients become less at risk": Case(site=FAULTY_SITE, patients=-0.5),
    "All patients become less at risk": Case(patients=-0.5),
    "Labels become 7 days slower": Case(label_shift=7),
    "All three floors": Case(floors=ALL_FLOORS),
}
FAULTS = {
    "An input goes missing at one site": Case(site=FAULTY_SITE, missing=True),
    "That site's scores fall by 0.5": Case(site=FAULTY_SITE, scores=-0.5),
    "The same with rank scores": Case(site=FAULTY_SITE, scores=-0.5, rank=True),
    "Recall 0.70 to 0.55 overall": Case(scores=TO_RECALL_055),
    "The same with no noise": Case(scores=TO_RECALL_055, noise=0),
    "The same under care": Case(scores=TO_RECALL_055, care=True),
    "Odds of 1.5 times overall": Case(odds=1.5),
    "Odds of 1.5 times at one site": Case(site=FAULTY_SITE, odds=1.5),
    "A new site's scores are 0.7 too low": Case(new_site=True, site=NEW_SITE, scores=-0.7),
    "ROC-AUC falls by 0.07, and the scores' spread does not move": Case(signal=LOWERS_AUC_BY_007),
}


def first_page(stream, first_day, last_day, step):
    """Runs are `step` days apart, and daily while any CUSUM is past 60% of its firing level."""
    moves = watch_for_warnings(stream.facts(last_day, whole=False)).score_moves
    day = first_day
    while day < last_day:
        # Warnings are most of a judgement's cost. Knowing of a move too soon only brings on a
        # whole judgement, which has the last word.
        today = stream.facts(day, whole=False)
        known = [
            move
            for move in moves
            if move.start < moment(day).date() and move.slice in today.series.slices
        ]
        cusums = sum_evidence(today, known)
        highest = max(c.path.max(initial=0) for c in cusums.each) / cusums.level if cusums else 0
        if highest >= 1 or search_for_pockets(today, cusums, ()).pages:
            pages = [a for a in judge(stream.facts(day)).alerts if a.severity == "page"]
            if pages:
                return day, pages
        is_near = cusums and any(
            c.path[-8 * cusums.series.lag :].max(initial=0) > 0.6 * cusums.level
            for c in cusums.each
        )
        day += 1 if is_near else step
    return None, []


def warnings_on(stream, day):
    return [alert for alert in judge(stream.facts(day)).alerts if alert.severity == "warning"]


def interval_alarms(stream, day):
    """For comparison, by mature window: the slices whose whole interval is under the floor."""
    series = CountSeries.of(stream.facts(day, whole=False).windows).mature
    events = np.maximum(series.events_by_flag.sum(axis=-1), 1)
    highest = np.vectorize(lambda share, size: wilson(share, size)[1])
    return (
        highest(series.events_by_flag[..., 1] / events, events)[
            series.starts >= stream.reference.end.toordinal()
        ]
        < FLOOR
    )


def quiet_year(case, seed):
    stream, first = Stream(seed, case, YEAR), 7 * REFERENCE_WEEKS + WAIT
    # Eight days apart, so that every day of the week has its turn.
    paged = first_page(stream, first, first + 364, step=8)[0] is not None
    warnings = warnings_on(stream, 7 * (REFERENCE_WEEKS + 52))
    return paged, len(warnings), interval_alarms(stream, first + 364).sum()


def detection(case, seed, weeks=30):
    """Days to the first warning and to the first page, and whether one incident holds them all."""
    stream, start = Stream(seed, case, ONSET + weeks), 7 * ONSET
    warned = np.inf
    for day in range(1, 9 if case.missing or case.scores else 0):
        if any(a.opened_window >= moment(start).date() for a in warnings_on(stream, start + day)):
            warned = day
            break
    if case.missing:
        return warned, np.inf, np.nan
    day, pages = first_page(stream, start, start + 7 * weeks, step=1 if case.scores else 3)
    faulty = Slice("site", case.site) if case.site else OVERALL
    return warned, day - start if day else np.inf, [a.slice for a in pages if a.lead] == [faulty]


def seasons(seed):
    """Warnings for a seasonal input in each of three years, and how many still fire."""
    stream = Stream(seed, Case(season=1), REFERENCE_WEEKS + 3 * 52)
    warnings = warnings_on(stream, 7 * (REFERENCE_WEEKS + 3 * 52))
    years = [(alert.opened_window - stream.reference.end).days // 364 for alert in warnings]
    return *np.bincount(years, minlength=3)[:3], sum(alert.state == "firing" for alert in warnings)


def early_errors(seed):
    """By whole weeks since the window ended: error against the final value, and coverage."""
    stream, day = Stream(seed, Case(), ONSET + 6), 7 * (ONSET + 5)
    found = {
        e.window_start: e.estimate
        for e in judge(stream.facts(day)).estimates
        if e.slice == OVERALL and e.metric == "recall"
    }
    results = []
    for window, frame in list(stream.frames.items())[day // 7 - 2 : day // 7 - 6 : -1]:
        estimate, final = found[window.start], frame["flagged"][frame["outcome"] == 1].mean()
        if estimate.value is None:
            results.append((np.nan, np.nan))
        else:
            results.append((estimate.value - final, estimate.ci_low <= FLOOR <= estimate.ci_high))
    return results


def _days(days, quantile):
    value = np.quantile(days, quantile, method="inverted_cdf")
    return f"{value:.0f}" if np.isfinite(value) else "–"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=100, help="of each quiet case")
    parser.add_argument("--runs", type=int, default=50, help="of each fault")
    parser.add_argument("--only", default="", help="a pattern for the names of cases")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    show = partial(print, flush=True)
    with Pool(options.processes, initializer=threadpool_limits, initargs=(1,)) as pool:

        def repeat(task, times, series):
            return np.array(pool.map(task, [(series, n) for n in range(times)], 1), float)

        def chosen(cases, first):
            return [
                (n, *pair)
                for n, pair in enumerate(cases.items(), first)
                if re.search(options.only, pair[0])
            ]

        show(
            f"| {options.runs} runs | Warning, median days | Page, median | 90th percentile | "
            "Right slice leads alone |"
        )
        for series, name, case in chosen(FAULTS, 0):
            warned, paged, led = repeat(partial(detection, case), options.runs, series).T
            show(
                f"| {name} | {_days(warned, 0.5)} | {_days(paged, 0.5)} | {_days(paged, 0.9)} | "
                f"{'–' if case.missing else format(led.mean(), '.0%')} |"
            )

        show(
            f"\n| {options.years} years | Years with a page | Warnings a year | Interval rule, "
            "alarms a year |"
        )
        for series, name, case in chosen(QUIET, 20):
            years = repeat(partial(quiet_year, case), options.years, series)
            paged, warnings, interval = years.mean(axis=0)
            show(f"| {name} | {paged:.1%} | {warnings:.2f} | {interval:.0f} |")

        if re.search(options.only, "Seasons"):
            counts = repeat(seasons, 20, 50).mean(axis=0)
            show(
                f"\nA seasonal input, 20 runs. Warnings in years 1 to 3, and still firing: {counts}"
            )
        if re.search(options.only, "Early recall"):
            runs = repeat(early_errors, 4 * options.years, 51)
            show(f"\n| Early recall, {len(runs)} runs | Bias | Its standard error | Coverage |")
            for age, (errors, covered) in enumerate(runs.transpose(1, 2, 0), start=1):
                error = np.nanstd(errors) / np.sqrt(np.isfinite(errors).sum())
                show(
                    f"| {7 * age} days | {np.nanmean(errors):+.4f} | {error:.4f} | "
                    f"{np.nanmean(covered):.1%} |"
                )


if __name__ == "__main__":
    main()
