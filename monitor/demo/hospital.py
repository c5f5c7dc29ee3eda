"""A synthetic hospital group, its readmission model, and three faults to find.

No real patient is in it. Weeks are counted back from today, so the story is always the same age.
"""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from monitor.stats.logistic import expit
from monitor.stats.sample import Floats

WEEKS = 78
STAYS_A_WEEK = 2000
REFERENCE_WEEKS = 13
SITES = {"Central": 0.30, "Lakeside": 0.20, "North": 0.22, "Riverside": 0.18, "West": 0.10}

# One site's new feed sends no prior admissions, and the model's pipeline fills in zero.
BROKEN_SITE = "Riverside"
FEED_BREAKS_IN_WEEK = 66
# Patients everywhere slowly become likelier to return than anything in the record shows.
DRIFT_STARTS_IN_WEEK = 36
ODDS_BY_LAST_WEEK = 1.6
# Patients who go home early on many medications stop getting a pharmacist's review. No site or
# subgroup in the config marks them out.
REVIEWS_STOP_IN_WEEK = 58
ODDS_WITHOUT_REVIEW = 3.0

_INPUTS = ["age", "prior_admissions", "length_of_stay", "medications", "comorbidities", "emergency"]
_TRAINING_STAYS = 40_000
_TRAINING_RECALL = 0.75


@dataclass(frozen=True)
class Hospital:
    predictions: pd.DataFrame
    readmissions: pd.DataFrame
    first_day: date
    threshold: float

    def week(self, number: int) -> date:
        return self.first_day + timedelta(weeks=number)


def make_hospital(now: datetime, weeks_ahead: int = 0, first_day: date | None = None) -> Hospital:
    """`weeks_ahead` adds rows dated in the future, which a running service meets as time passes.

    With the `first_day` of an earlier hospital this is the same one, with its later stays added.
    """
    first_day = first_day or now.date() - timedelta(weeks=WEEKS, days=now.weekday())
    rng = np.random.default_rng(30)
    training = _stays(rng, _TRAINING_STAYS)
    returned = rng.random(len(training)) < expit(_true_log_odds(training))
    champion = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        _inputs(training), returned
    )
    challenger = HistGradientBoostingClassifier(max_depth=3, max_iter=80, random_state=0)
    challenger.fit(training[_INPUTS], returned)
    event_scores = champion.predict_proba(_inputs(training))[returned, 1]
    threshold = round(float(np.quantile(event_scores, 1 - _TRAINING_RECALL)), 3)

    weeks = range((now.date() - first_day).days // 7 + 1 + weeks_ahead)
    stays = pd.concat([_week_of_stays(week, first_day) for week in weeks], ignore_index=True)
    stays.insert(0, "stay_id", 1_000_000 + stays.index)
    stays["risk"] = champion.predict_proba(_inputs(stays))[:, 1].round(5)
    stays["challenger_risk"] = challenger.predict_proba(stays[_INPUTS].fillna(0))[:, 1].round(5)
    stays["overridden"] = ((stays["risk"] >= threshold) & stays["would_override"]).astype(int)

    cutoff = (now + timedelta(weeks=weeks_ahead)).astimezone(UTC).replace(tzinfo=None)
    known = stays["readmitted"] & (stays["recorded_at"] <= cutoff)
    events = stays.loc[known, ["stay_id", "readmitted_at", "recorded_at"]]
    unseen = ["readmitted", "readmitted_at", "recorded_at", "would_override", "emergency", "age"]
    predictions = stays[stays["discharged_at"] <= cutoff].drop(columns=unseen)
    return Hospital(predictions, events, first_day, threshold)


def _week_of_stays(week: int, first_day: date) -> pd.DataFrame:
    rng = np.random.default_rng([7, week])
    count = int(rng.poisson(STAYS_A_WEEK))
    stays = _stays(rng, count)
    monday = pd.Timestamp(datetime.combine(first_day + timedelta(weeks=week), time()))
    stays.insert(0, "patient_id", rng.integers(100_000, 220_000, count))
    stays.insert(1, "discharged_at", monday + _days(np.sort(rng.uniform(0, 7, count))))

    drifted = np.clip((week - DRIFT_STARTS_IN_WEEK) / (WEEKS - DRIFT_STARTS_IN_WEEK), 0, 1)
    log_odds = _true_log_odds(stays) + drifted * np.log(ODDS_BY_LAST_WEEK)
    if week >= REVIEWS_STOP_IN_WEEK:
        is_unreviewed = (stays["medications"] > 13) & (stays["length_of_stay"] <= 3)
        log_odds = log_odds + is_unreviewed.to_numpy() * np.log(ODDS_WITHOUT_REVIEW)
    risk = expit(log_odds)
    stays["readmitted"] = rng.random(count) < risk
    # Sicker patients come back sooner, and coding takes a few days more.
    days_to_return = 1 + 29 * rng.beta(1.3 - 0.5 * risk, 1.9)
    stays["readmitted_at"] = stays["discharged_at"] + _days(days_to_return)
    stays["recorded_at"] = stays["readmitted_at"] + _days(rng.gamma(2.5, 1.0, count))
    stays["would_override"] = rng.random(count) < 0.18 * (1 - risk) ** 3

    if week >= FEED_BREAKS_IN_WEEK:
        stays.loc[stays["site"] == BROKEN_SITE, "prior_admissions"] = np.nan
    return stays


def _stays(rng: np.random.Generator, count: int) -> pd.DataFrame:
    frailty = rng.gamma(2.0, 0.5, count)
    age = np.clip(rng.normal(62 + 4 * frailty, 15), 18, 99).round()
    source = rng.choice(["Emergency", "Planned", "Transfer"], count, p=[0.58, 0.32, 0.10])
    return pd.DataFrame(
        {
            "site": rng.choice(list(SITES), count, p=list(SITES.values())),
            "sex": rng.choice(["Female", "Male"], count, p=[0.53, 0.47]),
            "age": age,
            "age_band": np.array(["18-49", "50-64", "65-79", "80+"])[
                np.digitize(age, [50, 65, 80])
            ],
            "admission_source": source,
            "emergency": source == "Emergency",
            "prior_admissions": np.minimum(rng.negative_binomial(1, 1 / (1 + frailty)), 8) * 1.0,
            "length_of_stay": 1 + rng.poisson(2.5 + frailty),
            "medications": rng.poisson(8 + 3 * frailty),
            "comorbidities": rng.poisson(1.5 + frailty),
        }
    )


def _true_log_odds(stays: pd.DataFrame) -> Floats:
    log_odds = (
        -4.35
        + 0.50 * stays["prior_admissions"].clip(upper=6)
        + 0.004 * (stays["age"] - 65)
        + 0.07 * stays["length_of_stay"]
        + 0.025 * stays["medications"]
        + 0.17 * stays["comorbidities"]
        + 0.35 * stays["emergency"]
    )
    return log_odds.to_numpy(float)


def _inputs(stays: pd.DataFrame) -> Floats:
    return stays[_INPUTS].fillna(0).to_numpy(float)


def _days(days: Floats) -> pd.TimedeltaIndex:
    return pd.to_timedelta((days * 86400).astype(int), unit="s")
