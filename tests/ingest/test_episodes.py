"""Stays that are scored again and again, held to a plain loop over them."""

from datetime import date, datetime
from statistics import median

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

import monitor
from monitor.demo.sepsis import make_unit
from tests.support.project import Project, riskwatch

HOUR = pd.Timedelta(hours=1)
NOW = datetime(2026, 6, 17, 9)
SCORES, ONSETS, FIRST_DAY = make_unit(NOW)
THRESHOLD = 0.03
LATER = "2026-08-01"
COLUMNS = {"episode": "stay_id", "time": "scored_at", "event_time": "onset_at", "horizon": "12h"}


def by_a_loop(rows, threshold, snooze=8, min_lead=0):
    caught, leads, in_horizon, events, highest, singles = [], [], [], [], [], []
    fired = days = 0
    for _, stay in rows.sort_values("scored_at").groupby("stay_id"):
        onset = stay["onset_at"].min()
        scores = [(t, s) for t, s in zip(stay["scored_at"], stay["risk"]) if not t >= onset]  # noqa: B905
        if not scores:
            continue
        last_fired = None
        for time, score in scores:
            singles.append((onset - time <= 12 * HOUR, score))
            if score >= threshold and (last_fired is None or time - last_fired >= snooze * HOUR):
                fired, last_fired = fired + 1, time
        days += (scores[-1][0] - scores[0][0]) / HOUR / 24
        in_time = [(t, s) for t, s in scores if not onset - t < min_lead * HOUR]
        flags = [time for time, score in in_time if score >= threshold]
        events.append(pd.notna(onset))
        highest.append(max((score for _, score in in_time), default=0))
        if pd.notna(onset):
            caught.append(bool(flags))
            leads += [(onset - time) / HOUR for time in flags[:1]]
            in_horizon.append(any(onset - time <= 12 * HOUR for time in flags))
    near, risks = zip(*singles, strict=True)
    return {
        "predictions": len(events),
        "recall": np.mean(caught),
        "roc_auc": roc_auc_score(events, highest),
        "recall_in_horizon": np.mean(in_horizon),
        "lead_time_median": median(leads),
        "flags_fired": fired,
        "flags_per_100_days": 100 * fired / days,
        "flags_per_event_caught": fired / sum(caught),
        "horizon_roc_auc": roc_auc_score(near, risks),
        "observed_expected": sum(near) / sum(risks),
        "brier": brier_score_loss(near, risks),
    }


def overall(records, names):
    values = {r["metric"]: r["value"] for r in records if r["group"] == "all"}
    return {name: values[name] for name in names}


def configure(project, predictions=None, labels=None, **keys):
    usual = {"threshold": THRESHOLD, "horizon": "12h", "snooze": "8h", "label_lag": "2d"}
    return project.configure(
        **usual | {"site": "unit", "trailing": 30} | keys,
        predictions={"id": None, "subject": None, "score": "risk", "episode": "stay_id"}
        | {"pick": "every", **(predictions or {})},
        labels={"id": None, "episode": "stay_id", "time": "onset_at", **(labels or {})},
    )


def rules_of(project):
    alerts = project.export("alerts")
    return {alert["rule"] for alert in alerts if alert["severity"] == "page"}


def test_the_highest_of_many_scores_is_not_taken_for_a_risk_when_care_is_allowed_for(project):
    scores = SCORES[SCORES["stay_id"] < 5_002_500]
    onsets = ONSETS[ONSETS["stay_id"].isin(scores["stay_id"])]
    highest = scores.groupby("stay_id")["risk"].max()
    cared_for = highest.index[(highest >= THRESHOLD) & (highest.index % 3 > 0)]
    project.write(
        predictions=scores.assign(treated=scores["stay_id"].isin(cared_for)),
        labels=onsets[~onsets["stay_id"].isin(cared_for[::2])],
    )
    configure(project, {"intervention": "treated"}).run()
    found = overall(
        project.export("metrics", "--period", "trailing"), ["recall", "recall_without_care"]
    )
    truth = (highest[onsets["stay_id"].unique()] >= THRESHOLD).mean()
    assert found["recall"] < truth - 0.06
    assert found["recall_without_care"] == pytest.approx(truth, abs=0.05)


@pytest.fixture
def few():
    return SCORES[SCORES["stay_id"] < 5_001_200]


@pytest.mark.parametrize("seed", range(8))
def test_untidy_stays_give_the_loops_figures(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"stay_id": rng.integers(0, 120, 1500), "hour": rng.integers(0, 40, 1500)})
    rows = rows.drop_duplicates().assign(risk=lambda r: rng.beta(1, 5, len(r)).round(2).clip(0.01))
    onset = np.where(rng.random(120) < 0.4, rng.integers(0, 60, 120), np.nan)[rows["stay_id"]]
    for name, hours in {"scored_at": rows["hour"], "onset_at": onset}.items():
        rows[name] = NOW + pd.to_timedelta(hours, unit="h")
    snooze, min_lead = (0, 1, 4, 8)[seed % 4], 3 * (seed // 4)
    rules = {"snooze": f"{snooze}h", "min_lead": f"{min_lead}h", "as_of": LATER}
    found = monitor.evaluate(rows, "risk", threshold=0.35, **COLUMNS, **rules)
    wanted = by_a_loop(rows, 0.35, snooze, min_lead)
    assert overall(found.to_dict("records"), wanted) == pytest.approx(wanted, abs=1e-5)


def test_intervals_are_of_stays_so_repeating_each_score_does_not_narrow_them(few):
    rows = few.merge(ONSETS, how="left")
    again = [rows.assign(scored_at=rows["scored_at"] + n * HOUR / 60) for n in range(5)]

    def widths(frame):
        found = monitor.evaluate(frame, "risk", threshold=THRESHOLD, **COLUMNS).set_index("metric")
        found = found.loc[["observed_expected", "horizon_roc_auc", "calibration_slope"]]
        return list(found["ci_high"] - found["ci_low"])

    assert widths(pd.concat(again)) == pytest.approx(widths(rows), rel=0.15)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_run_counts_stays_that_cross_windows_once(tmp_path, database, kind, few):
    onsets = ONSETS[ONSETS["stay_id"].isin(few["stay_id"])]
    project = Project(tmp_path, database(kind)).write(predictions=few, labels=onsets)
    assert configure(project).run(LATER).rows_read == len(few)
    wanted = by_a_loop(few.merge(onsets, how="left"), THRESHOLD)
    found = overall(project.export("metrics", "--period", "trailing"), wanted)
    assert found == pytest.approx(wanted, abs=1e-5)


def test_the_command_measures_one_file(tmp_path, few):
    rows = few.merge(ONSETS, how="left")
    rows.to_csv(tmp_path / "s.csv", index=False)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in COLUMNS.items()]
    found = riskwatch(
        "evaluate", tmp_path / "s.csv", "--score=risk", f"--threshold={THRESHOLD}", "--snooze=8h",
        "--format=json", *flags,
    ).json()  # fmt: skip
    wanted = by_a_loop(rows, THRESHOLD)
    assert overall(found, wanted) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(("shrink", "pages"), [(1, set()), (0.25, {"recall_low"})])
def test_with_stays_still_open_only_a_broken_model_pages(project, shrink, pages):
    is_late = SCORES["scored_at"] > pd.Timestamp(FIRST_DAY) + pd.Timedelta(weeks=9)
    scores = SCORES.assign(risk=SCORES["risk"] * np.where(is_late, shrink, 1))
    reference = {"start": FIRST_DAY, "end": date(2026, 4, 20)}
    project.write(predictions=scores, labels=ONSETS)
    configure(project, reference=reference, trailing=4).run(NOW)
    found = rules_of(project)
    assert found >= pages and bool(found) == bool(pages)


def test_a_window_waits_for_its_long_stays(project, few):
    last = few.groupby("stay_id").tail(1).tail(60)
    longer = [last.assign(scored_at=last["scored_at"] + 12 * n * HOUR) for n in range(1, 40)]
    project.write(
        predictions=pd.concat([few, *longer]), labels=ONSETS[ONSETS["stay_id"] < 5_001_100]
    )
    configure(project)

    def status(as_of):
        project.run(as_of)
        return {r["status"] for r in project.export() if r["window_start"] == "2026-03-16"}

    assert "mature" not in status("2026-04-02")
    assert status("2026-04-20") == {"mature"}


def test_with_max_any_flag_counts_and_there_is_no_calibration(project, few):
    over = few[few["risk"] >= THRESHOLD]
    few = few.assign(alerted=few.index.isin(over.groupby("stay_id").head(1).index))
    onsets = ONSETS[ONSETS["stay_id"].isin(few["stay_id"])]
    project.write(predictions=few, labels=onsets)
    configure(project, {"pick": "max", "flag": "alerted"}, snooze=None, horizon="30d").run(LATER)
    records = project.export("metrics", "--period", "trailing")
    wanted = by_a_loop(few.merge(onsets, how="left"), THRESHOLD)["recall"]
    assert overall(records, ["recall"])["recall"] == pytest.approx(wanted, abs=1e-5)
    assert not any(r["metric"] == "observed_expected" for r in records)


@pytest.mark.parametrize("key", ["id", "subject"])
def test_scores_after_the_event_are_a_finding_when_each_row_is_a_prediction(project, few, key):
    onsets = ONSETS[ONSETS["stay_id"].isin(few["stay_id"])]
    project.write(predictions=few, labels=onsets)
    match = {"subject": "stay_id", "episode": None}
    if key == "id":
        rows = few.assign(row=range(len(few)))
        project.write(
            predictions=rows, labels=rows.merge(onsets)[["row", "onset_at", "recorded_at"]]
        )
        match = {"id": "row", "episode": None}
    configure(project, {"pick": None, **match}, match, snooze=None)
    said = project.command("run", "--as-of", LATER)
    assert ("after" if key == "subject" else "before its prediction") in said.out + said.err


def test_threshold_replays_the_scores_with_the_snooze(project, few):
    onsets = ONSETS[ONSETS["stay_id"].isin(few["stay_id"])]
    configure(project.write(predictions=few, labels=onsets))
    cohort = monitor.from_config(project.config_file)
    found = monitor.choose_threshold(cohort, recall=0.9)
    found = found[(found["choice"] == "recall") & (found["group"] == "all")].set_index("metric")
    rows = few.merge(onsets, how="left")
    began = rows.groupby("stay_id")["scored_at"].transform("min")
    later = rows[
        began >= began.groupby(rows["stay_id"]).min().nlargest(int(found["n"].iloc[0])).min()
    ]
    wanted = by_a_loop(later, found["threshold"].iloc[0])
    for name in ("recall", "lead_time_median", "flags_per_100_days", "flags_per_event_caught"):
        assert found.loc[name, "value"] == pytest.approx(wanted[name], abs=1e-4)
    assert "net_benefit" not in found.index


def test_init_proposes_every_score(tmp_path, few):
    few.to_csv(tmp_path / "scores.csv", index=False)
    ONSETS.to_csv(tmp_path / "onsets.csv", index=False)
    config = ("--config", tmp_path / "new.toml")
    assert (
        riskwatch(
            "init", tmp_path / "scores.csv", "--labels", tmp_path / "onsets.csv", *config
        ).code
        == 0
    )
    assert riskwatch("run", *config).code == 0
    records = riskwatch("export", "metrics", *config).json()
    stays = [r["value"] for r in records if (r["metric"], r["group"]) == ("predictions", "all")]
    assert sum(stays) == 1200
    assert any(r["metric"] == "lead_time_median" for r in records)


def test_a_label_delay_is_from_an_event_to_its_own_record(project, few):
    first = ONSETS[ONSETS["stay_id"].isin(few["stay_id"])]
    first = first.assign(recorded_at=first["onset_at"] + 240 * HOUR)
    second = first.assign(onset_at=first["onset_at"] + 48 * HOUR)
    second = second.assign(recorded_at=second["onset_at"] + 24 * HOUR)
    configure(project.write(predictions=few, labels=pd.concat([first, second]))).run(LATER)
    wanted = {"label_delay_median": 1, "late_label_share": 0}
    assert overall(project.export("metrics", "--period", "trailing"), wanted) == wanted


def test_stays_of_one_score_have_the_calibration_error_of_those_scores():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"stay_id": range(407), "scored_at": NOW, "risk": rng.beta(1, 4, 407)})
    rows["event"] = rng.random(407) < rows["risk"]
    rows["onset_at"] = (rows["scored_at"] + HOUR).where(rows["event"])
    tenths = np.split(
        rows.sort_values("risk").eval("event - risk").to_numpy(), np.arange(1, 10) * 407 // 10
    )
    wanted = {"ece": sum(abs(tenth.sum()) for tenth in tenths) / 407}
    for columns in (COLUMNS, {"label": "event"}):
        found = monitor.evaluate(rows, "risk", threshold=THRESHOLD, **columns)
        assert overall(found.to_dict("records"), wanted) == pytest.approx(wanted, abs=1e-6)
