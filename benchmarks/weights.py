"""Sampled labels and lost patients: bias, coverage, false pages and time to detect.

The hospitals are synthetic. The product's own code weighs, counts and judges their rows.
"""

import argparse
import re
from bisect import bisect_left
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, cached_property, partial
from multiprocessing import Pool

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, ndtri
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.stream import FIRST_DAY, REFERENCE_WEEKS, moment, week_effects
from monitor.alerts.facts import Facts
from monitor.alerts.judge import judge
from monitor.alerts.rules.feeds.faults import feed_faults
from monitor.config.model import Model
from monitor.measure.counting import count_labels, count_window
from monitor.measure.features import make_profile
from monitor.measure.partitions import partition
from monitor.measure.periods import model_sample
from monitor.measure.weights import weigh
from monitor.results.calendar import Calendar
from monitor.results.periods import Period, SliceResult
from monitor.results.snapshot import RunState
from monitor.stats.measure import applicable, measure
from monitor.stats.sample import UNKNOWN
from monitor.stats.totals import Totals

SITES, SEXES = ["A", "B", "C"], ["Female", "Male"]
FIGURES = ("recall", "precision", "prevalence", "roc_auc", "observed_expected", "calibration_slope")
LONGEST_WAIT = 52  # weeks, for a page
_NORMAL = ndtri((np.arange(100_000) + 0.5) / 100_000)
_MEAN_LOG_ODDS, _SPREAD = -3.9, 2.2  # about 8% have the event, and ROC-AUC is about 0.9
_DAY = np.timedelta64(86_400_000_000, "us")


@dataclass(frozen=True)
class Case:
    per_week: int = 1200
    recall: float = 0.9  # the truth, which is also the floor: the hardest place to stay quiet in
    audited: tuple = (0.05, 0.05, 0.05)  # the share of unflagged rows that each site labels
    lost: float = 0.0  # within a year, which is then the horizon. Every label is then recorded
    lost_if_flagged: float = 1.0  # times the hazard of the others
    has_score: bool = True
    recall_later: float | None = None  # from the `onset`, when scores fall and risk does not
    keeps_flag_rate: bool = False  # some scores are shuffled instead, so only labels show the fall
    odds_later: float = 1.0

    @property
    def wait(self):
        """Weeks from the end of a window until it is mature."""
        return 54 if self.lost else 1

    @property
    def onset(self):
        return REFERENCE_WEEKS + self.wait + 5

    @cached_property
    def model(self):
        source = {"url": "sqlite://", "table": "t", "id": "id", "time": "time"}
        scored = {"score": "score"} if self.has_score else {"flag": "flag"}
        followed = {"followed_until": "seen"} if self.lost else {}
        end = FIRST_DAY + timedelta(weeks=REFERENCE_WEEKS)
        return Model.model_validate(
            {
                "name": "benchmark",
                "threshold": float(expit(cut_for(self.recall))) if self.has_score else None,
                "horizon": "365d" if self.lost else "1d",
                "interim": [],
                "label_lag": "7d" if self.lost else "3d",
                "reference": {"start": FIRST_DAY, "end": end},
                "site": "site",
                "subgroups": ["sex"],
                "predictions": source | scored | followed,
                "labels": source | {"recorded": "on"} | ({} if self.lost else {"value": "y"}),
                "alerts": {"recall_floor": self.recall},
            }
        )


@cache
def cut_for(recall):
    log_odds = _MEAN_LOG_ODDS + _SPREAD * _NORMAL
    risk = expit(log_odds)
    return brentq(lambda cut: risk[log_odds >= cut].sum() / risk.sum() - recall, -9, 4)


def make_rows(rng, case, weeks, is_noisy):
    """As they are once every label that will come is in. `truth` is each row's real outcome."""
    count = case.per_week * weeks
    day = np.sort(rng.uniform(0, 7 * weeks, count))
    site, is_later = rng.integers(0, len(SITES), count), day >= 7 * case.onset
    log_odds, cut = rng.normal(_MEAN_LOG_ODDS, _SPREAD, count), cut_for(case.recall)
    effects = week_effects(rng, weeks)[(day // 7).astype(int), site] if is_noisy else 0
    truth = rng.random(count) < expit(log_odds + effects + np.log(case.odds_later) * is_later)
    if case.recall_later and case.keeps_flag_rate:
        share = (case.recall - case.recall_later) / (case.recall - np.mean(log_odds >= cut))
        is_shuffled = is_later & (rng.random(count) < share)
        log_odds[is_shuffled] = rng.permutation(log_odds[is_shuffled])
    elif case.recall_later:
        log_odds -= is_later * (cut_for(case.recall_later) - cut)
    flagged, time = log_odds >= cut, np.datetime64(FIRST_DAY, "us") + day * _DAY
    columns = {}
    if case.lost:
        onset = 365 * rng.random(count) ** 1.3  # deaths are a little more common early on
        hazard = -np.log(1 - case.lost) * np.where(flagged, case.lost_if_flagged, 1)
        seen = np.minimum(365 * rng.exponential(size=count) / hazard, 365)
        outcome = (truth & (onset <= seen)).astype(np.int8)
        columns["followed_days"] = np.where(outcome == 1, onset, seen)
        is_recorded = outcome == 1
    else:
        onset = rng.random(count)
        is_recorded = flagged | (rng.random(count) < np.array(case.audited)[site])
        outcome = np.where(is_recorded, truth, UNKNOWN).astype(np.int8)
    never, event = np.datetime64("NaT", "us"), time + onset * _DAY
    return pd.DataFrame(
        {
            "time": time,
            "score": expit(log_odds) if case.has_score else flagged * 1.0,
            "threshold": expit(cut) if case.has_score else np.nan,
            "flagged": flagged,
            "outcome": outcome,
            "truth": truth,
            "event": np.where(outcome == 1, event, never),
            "known": np.where(is_recorded, event + rng.uniform(0, 2, count) * _DAY, never),
            "subject": rng.integers(0, 2**63, count).astype(np.uint64),
            "repeats": 0,
            "group:site": pd.Categorical.from_codes(site, SITES),
            "group:sex": pd.Categorical.from_codes(rng.integers(0, 2, count), SEXES),
            **columns,
        }
    )


def true_figures(case):
    log_odds = _MEAN_LOG_ODDS + _SPREAD * _NORMAL
    risk, flagged = expit(log_odds), log_odds >= cut_for(case.recall)
    both = np.repeat([1, 0], len(risk)), np.tile(risk, 2)
    auc = roc_auc_score(*both, sample_weight=np.concatenate([risk, 1 - risk]))
    return np.array([case.recall, risk[flagged].mean(), risk.mean(), auc, 1, 1])


def headline(case, seed, weeks=4):
    """Each of `FIGURES`: its value and its bounds, and then its value without weights."""
    rows = make_rows(np.random.default_rng(seed), case, weeks, is_noisy=False)
    found = []
    for frame in (weigh(rows, case.model), rows):
        sample = model_sample(frame, case.model).ranked()
        metrics = [metric for metric in applicable(sample) if metric.name in FIGURES]
        found.append(measure(Totals(sample), metrics))
    weighted, plain = found
    return [
        [one.value, one.ci_low, one.ci_high, plain[name].value]
        for name, one in ((name, weighted[name]) for name in FIGURES)
    ]


class Hospital:
    """Its windows, as a run on any day would count them."""

    def __init__(self, seed, case, weeks):
        rows = make_rows(np.random.default_rng(seed), case, weeks, is_noisy=True)
        self.model, self._calendar = case.model, Calendar.of(case.model)
        by_week = rows.groupby((rows["time"] - pd.Timestamp(FIRST_DAY)).dt.days // 7)
        self._frames = {
            self._calendar.window_of(FIRST_DAY + timedelta(weeks=week)): frame
            for week, frame in by_week
        }
        self._reference = self._calendar.whole_windows(self.model.reference)
        in_reference = rows[rows["time"] < pd.Timestamp(self._reference.end)]
        self._profile, self._counted = make_profile(in_reference, self.model), {}

    def _period(self, window, as_of):
        frame, status = self._frames[window], self._calendar.status(window, as_of)
        if status == "open":
            frame = frame[frame["time"] < as_of.replace(tzinfo=None)]
        if status == "open" or (window, status) not in self._counted:
            parts, is_mature = partition(frame, self.model.dimensions), status == "mature"
            rows = weigh(frame, self.model) if is_mature else frame
            counts = count_window(rows, parts, self.model, window, is_mature, self._profile)
            slices = {
                key: SliceResult(int(size), None, None, None, {})
                for part in parts
                for key, size in zip(part.slices, part.sizes(), strict=True)
            }
            period = Period("window", *window, status, None, slices, counts=counts)
            self._counted[window, status] = period, parts
        period, parts = self._counted[window, status]
        if status == "mature":
            return period
        is_in = (frame["known"] <= as_of.replace(tzinfo=None)).to_numpy()
        parts = [replace(part, codes=part.codes[is_in]) for part in parts]
        edges = self._profile.rank_edges
        labels = count_labels(frame[is_in], parts, self.model, window, edges=edges)
        return replace(period, counts=replace(period.counts, **labels))

    def facts(self, week):
        """As of the Friday of that week."""
        as_of = moment(7 * week + 4)
        windows = [self._period(w, as_of) for w in self._frames if w.start < as_of.date()]
        faults = feed_faults(self.model, as_of, windows, RunState())
        profiles = {self._reference: self._profile}
        return Facts(self.model, as_of, windows, None, profiles, faults)

    def alerts(self, week):
        """Past and present."""
        return judge(self.facts(week)).alerts


def quiet_year(case, seed):
    """Whether anything paged in the year after the reference matured, and how many warnings came.

    A page on mature windows stays on record. One on early evidence may not, so a model that has
    early evidence is judged every four weeks.
    """
    first = REFERENCE_WEEKS + case.wait
    hospital = Hospital(seed, case, first + 53)
    looks = [hospital.alerts(week) for week in range(first + 52, first, -4 if case.lost else -52)]
    paged = any(alert.severity == "page" for alerts in looks for alert in alerts)
    return paged, sum(alert.severity == "warning" for alert in looks[0])


def weeks_to_page(case, seed):
    """A page stays on record, so the first week that has one is found by halving."""
    hospital = Hospital(seed, case, case.onset + LONGEST_WAIT)

    def has_paged(week):
        return any(alert.severity == "page" for alert in hospital.alerts(case.onset + week))

    week = bisect_left(range(LONGEST_WAIT), True, key=has_paged)
    return week + 4 / 7 if week < LONGEST_WAIT else np.inf


MEASURED = {
    "5% audit, recall 0.65": Case(recall=0.65),
    "5% audit, recall 0.90": Case(),
    "5% audit, recall 0.65, 300 a week": Case(300, 0.65),
    "Audits of 2%, 5% and 100% at three sites": Case(recall=0.65, audited=(0.02, 0.05, 1)),
    "A third lost": Case(1400, 0.65, lost=1 / 3),
    "A third lost, and the flagged twice as fast": Case(1400, 0.65, lost=1 / 3, lost_if_flagged=2),
}
QUIET = {
    "5% audit, recall 0.90": Case(),
    "5% audit, recall 0.65": Case(recall=0.65),
    "5% audit, flags alone": Case(has_score=False),
    "A third lost": Case(1400, 0.65, lost=1 / 3),
}
_FALLS = Case(recall_later=0.7)
_SHUFFLED = replace(_FALLS, keeps_flag_rate=True)
FAULTS = {
    "Scores fall, 5% audit": _FALLS,
    "Scores fall, 5% audit, flags alone": replace(_FALLS, has_score=False),
    "Scores shuffled, 5% audit": _SHUFFLED,
    "Scores shuffled, 5% audit, flags alone": replace(_SHUFFLED, has_score=False),
    "Scores shuffled, 10% audit, flags alone": replace(
        _SHUFFLED, has_score=False, audited=(0.1, 0.1, 0.1)
    ),
    "Scores shuffled, 20% audit, flags alone": replace(
        _SHUFFLED, has_score=False, audited=(0.2, 0.2, 0.2)
    ),
    "The odds of death double, a third lost": Case(1400, 0.65, lost=1 / 3, odds_later=2),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--headlines", type=int, default=1000, help="of each measured case")
    parser.add_argument("--years", type=int, default=100, help="of each quiet case")
    parser.add_argument("--runs", type=int, default=30, help="of each fault")
    parser.add_argument("--only", default="", help="a pattern for the names of cases")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    show = partial(print, flush=True)
    with Pool(options.processes, initializer=threadpool_limits, initargs=(1,)) as pool:

        def repeated(task, cases, times):
            for series, (name, case) in enumerate(cases.items()):
                if times and re.search(options.only, name):
                    seeds = [(series, n) for n in range(times)]
                    yield name, case, np.array(pool.map(partial(task, case), seeds), float)

        show("| Case | Figure | Truth | Unweighted | Bias | Coverage | Width | No interval |")
        for name, case, found in repeated(headline, MEASURED, options.headlines):
            for figure, truth, runs in zip(
                FIGURES, true_figures(case), found.swapaxes(0, 1), strict=True
            ):
                value, low, high, plain = runs.T
                given = ~np.isnan(low)
                covered = ((low <= truth) & (truth <= high))[given].mean()
                show(
                    f"| {name} | {figure} | {truth:.3f} | {np.nanmean(plain):.3f} | "
                    f"{np.nanmean(value) - truth:+.3f} | {covered:.1%} | "
                    f"{np.nanmedian(high - low):.2f} | {1 - given.mean():.0%} |"
                )
        show(f"\n| {options.years} years | Years with a page | Warnings a year |")
        for name, _, years in repeated(quiet_year, QUIET, options.years):
            show(f"| {name} | {years[:, 0].mean():.1%} | {years[:, 1].mean():.2f} |")
        show(f"\n| {options.runs} runs | Paged within a year | Median weeks | 90th percentile |")
        for name, _, weeks in repeated(weeks_to_page, FAULTS, options.runs):
            middle, late = np.quantile(weeks, [0.5, 0.9], method="inverted_cdf")
            show(f"| {name} | {np.isfinite(weeks).mean():.0%} | {middle:.1f} | {late:.1f} |")


if __name__ == "__main__":
    main()
