"""The search for pockets in the noisy hospital: how soon it pages, and whom it names."""

import argparse
import re
from dataclasses import dataclass
from functools import partial
from multiprocessing import Pool

import numpy as np
from scipy.special import expit, ndtri
from threadpoolctl import threadpool_limits

from benchmarks.stream import CUT, FAULTY_SITE, ONSET, Case, Stream, event_times
from monitor.alerts.judge import judge
from monitor.results.alerts import incidents
from monitor.stats.cusum import scale_odds

# x1 goes with the score, and x3 with nothing. No edge is at a decile, where the search cuts.
_X1_OVER = -2.45 + 2**0.5 * ndtri(0.73)


def high_x1_low_x3(rows):
    return (rows["number:x1"] > _X1_OVER) & (rows["number:x3"] <= ndtri(0.296))


def low_risk_pocket(rows):
    return (rows["number:x1"] <= -2.45 - 2**0.5 * ndtri(0.73)) & (rows["number:x3"] > ndtri(0.704))


def two_unrelated_inputs(rows):
    return (rows["number:x2"] > 1) & (rows["number:x3"] <= ndtri(0.303))


def one_input(rows):
    return rows["number:x3"] > ndtri(0.88)


def one_source_at_one_site(rows):
    return (rows["group:site"] == FAULTY_SITE) & (rows["group:source"] == "x")


def one_site(rows):
    return rows["group:site"] == FAULTY_SITE


@dataclass(frozen=True)
class Fault:
    """The odds of the outcome are multiplied in some rows, or their scores are shuffled."""

    where: object
    odds: float | None = 3.0

    def __call__(self, rng, rows):
        inside = self.where(rows).to_numpy()
        if self.odds is None:
            rows.loc[inside, "score"] = rng.permutation(rows["score"][inside])
            ceiling = 100 if rows["score"].max() > 1 else 1
            return rows.assign(flagged=rows["score"] >= expit(CUT) * ceiling)
        risk = scale_odds(rows["true risk"].to_numpy(), self.odds)
        event = rng.random(len(rows)) < risk / (1 + rows["intervention"])
        times = event_times(rng, rows["time"].to_numpy(), rows["true risk"].to_numpy())
        rows.loc[inside, "outcome"] = event[inside].astype(np.int8)
        for name, time in zip(("event", "known"), times, strict=True):
            rows.loc[inside, name] = np.where(event, time, np.datetime64("NaT", "us"))[inside]
        return rows


CASES = {
    "Odds triple in 8%, two unrelated inputs": Case(alter=Fault(two_unrelated_inputs)),
    "Odds triple in 8% at high risk": Case(alter=Fault(high_x1_low_x3)),
    "Odds triple in 8% at low risk": Case(alter=Fault(low_risk_pocket)),
    "Odds triple in 12%, one input": Case(alter=Fault(one_input)),
    "Odds triple in 6%, one source at one site": Case(alter=Fault(one_source_at_one_site)),
    "Scores are shuffled in 12%": Case(alter=Fault(one_input, None)),
    "The first, with rank scores": Case(alter=Fault(two_unrelated_inputs), rank=True),
    "The first, under care": Case(alter=Fault(two_unrelated_inputs), care=True),
    "Odds triple at one whole site": Case(alter=Fault(one_site)),
}


def rows_of(key, rows):
    inside = np.ones(len(rows), bool)
    for column, test, value in key.conditions:
        values = rows.get(f"number:{column}", rows.get(f"group:{column}"))
        inside &= {"<=": values.le, ">": values.gt, "==": values.eq}.get(
            test, lambda _, v=values: v.isna()
        )(value)
    return inside


def detection(case, seed, weeks=26, step=3):
    """Days to the first page, how well its lead overlaps the fault, and whether it is a pocket."""
    stream, start = Stream(seed, case, ONSET + weeks), 7 * ONSET
    for day in range(start + 14, start + 7 * weeks, step):
        pages = [a for a in judge(stream.facts(day, whole=False)).alerts if a.severity == "page"]
        if pages:
            lead, rows = incidents(pages)[0].lead, stream.frames[max(stream.frames)]
            named, true = rows_of(lead.slice, rows), case.alter.where(rows)
            is_innocent = lead.slice.dimension in ("sex", "age", "payer")
            return (
                day - start,
                (named & true).sum() / (named | true).sum(),
                lead.slice.is_pocket,
                is_innocent,
            )
    return np.inf, np.nan, False, False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--only", default="", help="a pattern for the names of cases")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    print(
        f"| {options.runs} runs | First page, median days | 90th percentile | A pocket leads | "
        "Its overlap is 0.6 or more | An innocent subgroup leads |"
    )
    with Pool(options.processes, initializer=threadpool_limits, initargs=(1,)) as pool:
        for series, (name, case) in enumerate(CASES.items(), 100):
            if re.search(options.only, name):
                seeds = [(series, n) for n in range(options.runs)]
                days, overlap, is_pocket, innocent = np.array(
                    pool.map(partial(detection, case), seeds, 1)
                ).T
                median, late = np.quantile(days, [0.5, 0.9], method="inverted_cdf")
                print(
                    f"| {name} | {median:.0f} | {late:.0f} | {is_pocket.sum():.0f} | "
                    f"{(overlap[is_pocket > 0] >= 0.6).sum()} | {innocent.sum():.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
