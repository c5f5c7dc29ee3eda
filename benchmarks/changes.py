"""Whether a fix is seen to work and a new version is judged rightly, when weeks are noisy.

The product's own rules judge each stream as a run on that day would.
"""

import argparse
import re
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.dealt import Dealt, span_of
from benchmarks.stream import FAULTY_SITE, ONSET, TO_RECALL_055, Case
from monitor.alerts.stages import Warnings, weigh_for_pages
from monitor.config.timeline import Change

FIX = ONSET + 14  # the week of the fix
FOLLOWED = 32  # weeks after a fix, which give the 26 weeks of outcomes that its test lasts for
SOUND = Case()

FAULTS = {
    "One site's scores fall by 0.5": Case(site=FAULTY_SITE, scores=-0.5),
    "Recall 0.70 to 0.55 overall": Case(scores=TO_RECALL_055),
    "Odds of 1.5 times overall": Case(odds=1.5),
    "Odds of 1.5 times at one site": Case(site=FAULTY_SITE, odds=1.5),
}


def with_fix(seed, fault, afterwards):
    cases = [SOUND] * ONSET + [fault] * (FIX - ONSET) + [afterwards] * FOLLOWED
    return Dealt(seed, cases, [Change(date=span_of(FIX).start, note="Mended")])


def pages_in(facts):
    """Past and present. Warnings are left out, as they have no part in ending a page."""
    return [page.alert for page in weigh_for_pages(facts, Warnings((), (), (), (), ())).symptoms]


def weeks_to_resolve(fault, seed):
    """From a complete fix until no page is firing, in weekly runs. NaN if none had fired."""
    stream, firing = with_fix(seed, fault, SOUND), []
    for weeks in range(6, 21):
        pages = pages_in(stream.facts(FIX + weeks, firing))
        if not (firing := [page for page in pages if page.state == "firing"]):
            return weeks if pages else np.nan
    return np.inf


def resolves_unmended(fault, seed):
    """Whether all of a fault's pages ever end together. NaN if it did not page before the fix."""
    fixed = span_of(FIX).start
    pages = pages_in(with_fix(seed, fault, fault).facts(FIX + FOLLOWED))
    ends = [page.resolved_window for page in pages if page.opened_window < fixed]
    return all(end is not None for end in ends) if ends else np.nan


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40, help="of each case")
    parser.add_argument("--only", default="", help="a pattern for the names of cases")
    options = parser.parse_args()
    show = partial(print, flush=True)

    def chosen(cases):
        return [(n, *c) for n, c in enumerate(cases.items()) if re.search(options.only, c[0])]

    def repeat(task, case, series):
        return np.array([task(case, (series, n)) for n in range(options.runs)], float)

    show("| Fault | Paged | Complete fix, median weeks | 90th percentile | No fix, resolved |")
    for series, name, fault in chosen(FAULTS):
        weeks, ended = (
            found[~np.isnan(found)]
            for found in (repeat(t, fault, series) for t in (weeks_to_resolve, resolves_unmended))
        )
        median, slow = np.quantile(weeks, [0.5, 0.9], method="inverted_cdf")
        resolved = f"{ended.sum():.0f} of {len(ended)}"
        show(f"| {name} | {len(weeks)} | {median:.0f} | {slow:.0f} | {resolved} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
