"""How often a model is called healthy, when it is sound and when it has long been harmful."""

import argparse
import re
from collections import Counter
from dataclasses import replace
from functools import partial
from multiprocessing import Pool

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.stream import (
    ALL_FLOORS,
    FAULTY_SITE,
    LOWERS_AUC_BY_007,
    ONSET,
    REFERENCE_WEEKS,
    TO_RECALL_055,
    Case,
    Stream,
)
from monitor.alerts.judge import judge
from monitor.alerts.rules import PAGING_RULES
from monitor.measure.partitions import partition
from monitor.measure.periods import model_sample
from monitor.measure.slices import measure_slices
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.stats.measure import applicable

EVERY = 5  # weeks between the verdicts that are counted, so that their headlines do not overlap
SOUND = {
    "Sound, 500 a week": Case(500),
    "Sound, 2,000 a week": Case(),
    "Sound, 2,000 a week, with no floor": Case(floors=()),
    "Sound, 2,000 a week, with all three floors": Case(floors=ALL_FLOORS),
}
HARMFUL = {
    "Recall of 0.55": Case(scores=TO_RECALL_055),
    "Odds of 1.5 times": Case(odds=1.5),
    "Odds of 1.5 times at one site, in that site's verdict": Case(site=FAULTY_SITE, odds=1.5),
    "ROC-AUC lower by 0.07": Case(signal=LOWERS_AUC_BY_007),
}
_JUDGED = {rule.metric for rule in PAGING_RULES.values()} | {"calibration_intercept"}


def pooled(stream, kind, spans):
    rows = pd.concat([stream.frames[span] for span in spans], ignore_index=True)
    rows = rows.assign(threshold=stream.model.threshold)
    sample = model_sample(rows, stream.model)
    wanted = [m for m in applicable(sample) if m.unit == "count" or m.name in _JUDGED]
    slices = measure_slices(sample, partition(rows, stream.model.dimensions), wanted)
    return Period(kind, spans[0].start, spans[-1].end, "mature", None, slices)


def verdicts(case, weeks, seed):
    """The reason for the verdict in each of those weeks, and whether it excepts some groups."""
    stream, found = Stream(seed, case, weeks[-1] + 1), []
    reference = pooled(stream, "reference", list(filter(stream.reference.covers, stream.frames)))
    for week in weeks:
        facts = stream.facts(7 * week)
        mature = [window.span for window in facts.windows if window.status == "mature"]
        trailing = pooled(stream, "trailing", mature[-stream.model.trailing :])
        status = judge(replace(facts, reference=reference, trailing=trailing)).status
        verdict = status.verdict_on(Slice("site", case.site) if case.site else OVERALL)
        found.append((verdict.reason, bool(verdict.exceptions)))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50, help="of each case")
    parser.add_argument("--only", default="", help="a pattern for the names of cases")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    first_year = range(REFERENCE_WEEKS + 6, REFERENCE_WEEKS + 58, EVERY)
    long_harmed = range(ONSET + 13, ONSET + 13 + 3 * EVERY, EVERY)
    cases = [(*pair, first_year) for pair in SOUND.items()]
    cases += [(*pair, long_harmed) for pair in HARMFUL.items()]
    print("| Model | Weeks | Healthy | With some groups excepted | Otherwise |", flush=True)
    with Pool(options.processes, initializer=threadpool_limits, initargs=(1,)) as pool:
        for series, (name, case, weeks) in enumerate(cases, 100):
            if not re.search(options.only, name):
                continue
            seeds = [(series, n) for n in range(options.runs)]
            runs = pool.map(partial(verdicts, case, weeks), seeds, 1)
            found = [one for run in runs for one in run]
            reasons, excepting = Counter(r for r, _ in found), found.count(("sound", True))
            healthy = reasons.pop("sound", 0)
            print(
                f"| {name} | {len(found)} | {healthy / len(found):.1%} | "
                f"{excepting / len(found):.1%} | {dict(reasons.most_common())} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
