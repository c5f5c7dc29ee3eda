"""A synthetic hospital with a known truth, counted by the product's own code."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, ndtri

from monitor.alerts.facts import Facts
from monitor.alerts.rules.feeds.faults import feed_faults
from monitor.config.model import Model
from monitor.measure.counting import count_labels, count_window
from monitor.measure.features import make_profile
from monitor.measure.joint import with_joint_counts
from monitor.measure.partitions import partition
from monitor.results.calendar import DAY, Calendar
from monitor.results.periods import Period, SliceResult
from monitor.results.snapshot import RunState

FIRST_DAY = date(2025, 1, 6)
REFERENCE_WEEKS = 13
ONSET = REFERENCE_WEEKS + 6  # the week in which a change begins, once the reference is mature
FLOOR = 0.70
ALL_FLOORS = (("recall_floor", FLOOR), ("roc_auc_floor", 0.74), ("precision_floor", 0.20))
FAULTY_SITE, NEW_SITE = "E", "F"
GROUPS = {
    "site": dict.fromkeys("ABCDE", 0.2) | {NEW_SITE: 0},
    "sex": {"Female": 0.53, "Male": 0.47},
    "age": {"18-49": 0.15, "50-64": 0.3, "65-79": 0.35, "80+": 0.2},
    "payer": {"Private": 0.4, "Public": 0.45, "Self": 0.15},
}
# From Monday. Fewer patients leave at weekends, and they are at lower risk.
_WEEKDAY_SHARES = np.array([1.1, 1.15, 1.15, 1.15, 1.25, 0.7, 0.5]) / 7
_WEEKDAY_RISK = np.array([0.03, 0.03, 0.03, 0.03, 0.03, -0.145, -0.145])
_MEAN_LOG_ODDS = -2.45
_QUANTILES = ndtri((np.arange(20_000) + 0.5) / 20_000)


def _recall(cut):
    log_odds = _MEAN_LOG_ODDS + _QUANTILES
    return expit(log_odds)[log_odds >= cut].sum() / expit(log_odds).sum()


# True recall sits on the floor, which is the hardest place to stay quiet in.
CUT = brentq(lambda cut: _recall(cut) - FLOOR, -6, 2)
TO_RECALL_055 = CUT - brentq(lambda cut: _recall(cut) - 0.55, -6, 2)
LOWERS_AUC_BY_007 = 0.71  # a `signal`


@dataclass(frozen=True)
class Case:
    """The default is the ordinary hospital. Shifts are in log-odds."""

    per_week: int = 2000
    window: str = "week"
    noise: float = 1.0  # times a yearly wave of 0.10, shared weeks of 0.08 and each site's of 0.10
    rank: bool = False
    rare: bool = False  # a 2% outcome, with scores stored to two decimals
    season: float = 0.0  # the amplitude of an input's yearly wave, in standard deviations
    floors: tuple = (("recall_floor", FLOOR),)
    # The rest begin at ONSET, at `site` or everywhere.
    site: str | None = None
    scores: float = 0.0  # move, and risk does not
    patients: float = 0.0  # scores and risk move together
    odds: float = 1.0  # of the outcome
    signal: float = 1.0  # the correlation of scores with true log-odds; neither's spread moves
    missing: bool = False  # an input
    new_site: bool = False  # it adds a quarter to the volume
    care: bool = False  # reaches 90% of flagged patients, and halves their events
    label_shift: float = 0.0  # days
    alter: Callable | None = None  # a further change to a week's rows, given a generator and them


def make_model(case):
    source = {"url": "sqlite://", "table": "t", "id": "id", "time": "time"}
    care = {"intervention": "treated"} if case.care else {}
    return Model.model_validate(
        {
            "name": "benchmark",
            "threshold": 0.02 if case.rare else float(expit(CUT)),
            "score_kind": "rank" if case.rank else "probability",
            "window": case.window,
            "horizon": "30d",
            "label_lag": "7d",
            "reference": {"start": FIRST_DAY, "end": FIRST_DAY + timedelta(weeks=REFERENCE_WEEKS)},
            "site": "site",
            "subgroups": ["sex", "age", "payer"],
            "predictions": {**source, "score": "score", "override": "override", **care},
            "labels": {**source, "recorded": "recorded"},
            "features": {"numeric": ["x1", "x2", "x3", "x4"], "categorical": ["source"]},
            "alerts": dict(case.floors),
        }
    )


def moment(day):
    return datetime(*FIRST_DAY.timetuple()[:3], tzinfo=UTC) + timedelta(days=day)


def _days(numbers):
    return (numbers * 86_400e6).astype("timedelta64[us]")


def _categories(rng, shares, count):
    codes = np.searchsorted(np.cumsum(list(shares.values()))[:-1], rng.random(count))
    return pd.Categorical.from_codes(codes, list(shares))


def week_effects(rng, weeks):
    """By week and site. The shared part has an autocorrelation of 0.5."""
    shared = [rng.normal(0, 0.08)]
    for _ in range(weeks - 1):
        shared.append(0.5 * shared[-1] + rng.normal(0, 0.08 * np.sqrt(0.75)))
    wave = 0.10 * np.sin(2 * np.pi * (np.arange(weeks) / 52 + rng.random()))
    return (wave + shared)[:, None] + rng.normal(0, 0.10, (weeks, len(GROUPS["site"])))


def event_times(rng, time, risk, label_shift=0.0):
    """When each event would happen, and when its label would arrive."""
    # The sicker return sooner, so flagged and missed events have different delays.
    happened = time + _days(1 + 29 * rng.beta(1.3 - 0.5 * risk, 1.9))
    return happened, happened + _days(np.maximum(rng.uniform(0, 7, len(time)) + label_shift, 0))


def week_of_rows(rng, week, effects, case, threshold):
    changed = week >= ONSET
    opened = changed and case.new_site
    count = int(rng.poisson(case.per_week * (1.25 if opened else 1)))
    rows = {f"group:{name}": _categories(rng, shares, count) for name, shares in GROUPS.items()}
    if opened:
        rows["group:site"][rng.random(count) < 0.2] = NEW_SITE
    here = changed * np.asarray(rows["group:site"] == case.site if case.site else np.ones(count))
    weekday = np.sort(rng.choice(7, count, p=_WEEKDAY_SHARES))
    log_odds = rng.normal(-4.6, 1.2, count) if case.rare else rng.normal(_MEAN_LOG_ODDS, 1, count)
    log_odds += _WEEKDAY_RISK[weekday] + case.patients * here
    true_log_odds = log_odds
    if case.signal < 1:
        other = rng.normal(0, np.sqrt(1 - case.signal**2), count)
        blurred = _MEAN_LOG_ODDS + case.signal * (log_odds - _MEAN_LOG_ODDS) + other
        true_log_odds = np.where(here, blurred, log_odds)
    risk = expit(
        true_log_odds + case.noise * effects[rows["group:site"].codes] + np.log(case.odds) * here
    )
    score = expit(log_odds + case.scores * here)
    score = score.round(2) if case.rare else score
    treated = changed & case.care & (score >= threshold) & (rng.random(count) < 0.9)
    event = rng.random(count) < risk / (1 + treated)
    time = np.datetime64(FIRST_DAY, "us") + _days(7 * week + weekday + rng.random(count))
    happened, known = event_times(rng, time, risk, changed * case.label_shift)
    never = np.datetime64("NaT", "us")
    rows |= {
        "time": time,
        "true risk": risk,
        "score": score * (100 if case.rank else 1),
        "flagged": score >= threshold,
        "outcome": event.astype(np.int8),
        "event": np.where(event, happened, never),
        "known": np.where(event, known, never),
        "subject": rng.integers(0, 2**63, count).astype(np.uint64),
        "repeats": np.zeros(count, int),
        "number:x1": np.where(here * case.missing, np.nan, log_odds + rng.normal(size=count)),
        "number:x2": rng.poisson(1.0, count) * 1.0,
        "number:x3": rng.normal(case.season * np.sin(2 * np.pi * week / 52), 1, count),
        "number:x4": np.where(
            rng.random(count) < 0.1 + 0.1 * (weekday > 4), np.nan, rng.normal(size=count)
        ),
        "group:source": _categories(rng, {"w": 0.55, "x": 0.3, "y": 0.14, "z": 0.01}, count),
        "override": (rng.random(count) < 0.15).astype(np.int8),
        "intervention": treated.astype(np.int8),
    }
    frame = pd.DataFrame(rows)
    return case.alter(rng, frame) if changed and case.alter else frame


class Stream:
    def __init__(self, seed, case, weeks):
        rng = np.random.default_rng(seed)
        self.model = make_model(case)
        self.calendar = Calendar.of(self.model)
        by_week = enumerate(week_effects(rng, weeks))
        weekly = [
            week_of_rows(rng, w, effects, case, self.model.threshold) for w, effects in by_week
        ]
        rows = pd.concat(weekly, ignore_index=True)
        days = (FIRST_DAY + timedelta(days=n) for n in range(7 * weeks))
        windows = sorted({self.calendar.window_of(day) for day in days})
        edges = np.array([*(w.start for w in windows), windows[-1].end], "datetime64[D]")
        cuts = np.searchsorted(rows["time"].to_numpy().astype("datetime64[D]"), edges)
        self.frames = {
            w: rows.iloc[a:b] for w, a, b in zip(windows, cuts, cuts[1:], strict=False) if b > a
        }
        self.reference = self.calendar.whole_windows(self.model.reference)
        in_reference = [frame for w, frame in self.frames.items() if self.reference.covers(w)]
        self.profile = make_profile(pd.concat(in_reference), self.model)
        self._counted = {}

    def _count(self, window, frame, status):
        parts = partition(frame, self.model.dimensions)
        profile = self.profile if window.start >= self.reference.start else None
        counts = count_window(frame, parts, self.model, window, status == "mature", profile)
        counts = with_joint_counts(counts, frame, parts, self.model, profile, status == "mature")
        slices = {
            key: SliceResult(int(size), None, None, None, {})
            for part in parts
            for key, size in zip(part.slices, part.sizes(), strict=True)
        }
        return Period("window", *window, status, self.model.threshold, slices, counts=counts), parts

    def period(self, window, as_of):
        """The window as a run at `as_of` would store it, less its metrics."""
        frame, status = self.frames[window], self.calendar.status(window, as_of)
        now = np.datetime64(as_of.replace(tzinfo=None))
        if status == "open":
            frame = frame[frame["time"] <= now]
            frame = frame.assign(outcome=frame["outcome"].mask(frame["known"] > now, 0))
            return self._count(window, frame, status)[0] if len(frame) else None
        if window not in self._counted:
            period, parts = self._count(window, frame, "mature")
            event = frame["outcome"].to_numpy() == 1
            self._counted[window] = period, frame[event], parts, event, frame["known"].max()
        period, events, parts, event, last_known = self._counted[window]
        if last_known > now:
            # Only events are counted again, since nothing else depends on which labels are in.
            seen = events["known"].to_numpy() <= now
            of_events = [replace(part, codes=part.codes[event][seen]) for part in parts]
            labels = count_labels(
                events[seen], of_events, self.model, window, edges=self.profile.rank_edges
            )
            so_far = frame.assign(outcome=frame["outcome"].mask(frame["known"] > now, 0))
            if period.counts.newcomers is not None:
                return self._count(window, so_far, status)[0]
            counts = replace(period.counts, **labels)
            if counts.joint is not None:
                counts = with_joint_counts(counts, so_far, parts, self.model, self.profile, False)
            period = replace(period, counts=counts)
        return replace(period, status=status)

    def facts(self, day, whole=True):
        """Unless `whole`, less what only warnings need: the open window, and the feeds' faults."""
        as_of = moment(day)
        periods = (
            self.period(w, as_of)
            for w in self.frames
            if (w.start if whole else w.end - DAY) < as_of.date()
        )
        windows = list(filter(None, periods))
        faults = feed_faults(self.model, as_of, windows, RunState()) if whole else ()
        return Facts(self.model, as_of, windows, None, {self.reference: self.profile}, faults)
