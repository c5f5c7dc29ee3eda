"""Whether a fix is seen to work and a new version is judged rightly, when weeks are noisy.

The product's own rules judge each stream as a run on that day would.
"""

import argparse
import re
from dataclasses import replace
from datetime import timedelta
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.dealt import Dealt, span_of
from benchmarks.stream import FAULTY_SITE, GROUPS, ONSET, TO_RECALL_055, Case
from monitor.alerts.changes.effects import judge_changes
from monitor.alerts.stages import Warnings, weigh_for_pages
from monitor.config.timeline import Change
from monitor.results.periods import VersionDay

FIX = ONSET + 14  # the week of the fix
FOLLOWED = 32  # weeks after a fix, which give the 26 weeks of outcomes that its test lasts for
SOUND = Case()
SITES = [site for site, share in GROUPS["site"].items() if share]
ROLLOUT = ONSET  # so there is no earlier year to learn the seasons from
LOOKS = (8, 10, 14, 19)  # weeks after it, which give 2, 4, 8 and 13 weeks of outcomes
WEEKS = ROLLOUT + LOOKS[-1]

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


def season(size):
    """Patients' risk follows a yearly wave, which falls fastest at the rollout."""
    wave = np.sin(2 * np.pi * (ROLLOUT - np.arange(WEEKS) - 0.5) / 52)
    return [Case(patients=size * step / 2) for step in np.round(2 * wave)]


def versions(rollout, week):
    """A few rows on each day are enough to date a switch."""
    days = [span_of(week).start + timedelta(days=n) for n in range(7)]
    return tuple(
        VersionDay(site, day, "v2" if week >= rollout.get(site, np.inf) else "v1", 50)
        for site in SITES
        for day in days
    )


def rolled_out(seed, rollout, weeks=(SOUND,) * WEEKS, **from_then_on):
    """`rollout` gives the week in which each site switches. The rest says how the weeks differ."""
    cases = [replace(c, **from_then_on) if w >= ROLLOUT else c for w, c in enumerate(weeks)]
    return Dealt(seed, cases, versions=partial(versions, rollout))


def verdicts_on(stream, looks=LOOKS):
    """Every verdict on any metric and site, in runs that many weeks after the rollout."""
    changes = (judge_changes(stream.facts(ROLLOUT + weeks), ())[0] for weeks in looks)
    return [{effect.verdict for effect in change.effects} for change in changes]


def called(make, seed):
    """Whether a version was ever called better or worse, and whether it was worse in the end."""
    verdicts = verdicts_on(make(seed))
    return set().union(*verdicts) != {"not distinguishable"}, "worse" in verdicts[-1]


EVERYWHERE, AT_ONE_SITE = dict.fromkeys(SITES, ROLLOUT), {FAULTY_SITE: ROLLOUT}
STAGED = {site: ROLLOUT + 2 * n for n, site in enumerate(SITES)}
_SEASONS = season(0.2)  # recall is about 0.09 lower in the 13 weeks after than in those before
VERSIONS = {
    "Identical, everywhere": partial(rolled_out, rollout=EVERYWHERE),
    "Identical, at one site": partial(rolled_out, rollout=AT_ONE_SITE),
    "Identical, a site every two weeks": partial(rolled_out, rollout=STAGED),
    "Identical, everywhere, as a season lowers recall": partial(
        rolled_out, rollout=EVERYWHERE, weeks=_SEASONS
    ),
    "Identical, everywhere, as care begins": partial(rolled_out, rollout=EVERYWHERE, care=True),
    "Recall 0.70 to 0.55, everywhere": partial(
        rolled_out, rollout=EVERYWHERE, scores=TO_RECALL_055
    ),
    "Recall 0.70 to 0.55, at one site": partial(
        rolled_out, rollout=AT_ONE_SITE, site=FAULTY_SITE, scores=TO_RECALL_055
    ),
    "Recall 0.70 to 0.55, everywhere, as a season raises recall": partial(
        rolled_out, rollout=EVERYWHERE, weeks=season(-0.2), scores=TO_RECALL_055
    ),
    "Identical, everywhere, with twice the noise": partial(
        rolled_out, rollout=EVERYWHERE, weeks=[Case(noise=2)] * WEEKS
    ),
}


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

    show(f"\n| Version, {options.runs} runs | Ever better or worse | Worse after 13 weeks |")
    for series, name, make in chosen(VERSIONS):
        ever, worse = repeat(called, make, 10 + series).sum(axis=0)
        show(f"| {name} | {ever:.0f} | {worse:.0f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
