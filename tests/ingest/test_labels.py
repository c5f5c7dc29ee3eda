"""What each prediction's outcome is, read through a real source."""

from datetime import UTC, date, datetime

import pandas as pd
import pytest

from monitor.errors import InputError
from monitor.ingest.survey import survey
from monitor.results.periods import Window

ALL_OF_2025 = Window(date(2025, 1, 1), date(2026, 1, 1))


def predictions(*rows, **columns):
    return pd.DataFrame(rows, columns=["stay", "patient", "scored_at", "score"]).assign(
        site="N", **columns
    )


def events(*rows, key="stay", **columns):
    return pd.DataFrame(rows, columns=[key, "readmitted_at", "recorded_at"]).assign(**columns)


def read(project, as_of="2026-01-01", span=ALL_OF_2025):
    moment = datetime.fromisoformat(as_of).replace(tzinfo=UTC)
    return survey(project.config.models[0], moment).reader.read(span)


def outcomes(project, as_of="2026-01-01", span=ALL_OF_2025):
    frame = read(project, as_of, span).frame
    return dict(zip(frame["id"], frame["outcome"], strict=True))


def findings(project):
    return {finding.reason: finding.rows for finding in read(project).findings}


def same_day(count):
    return predictions(*[(n, n, "2025-03-03 10:00", 0.2) for n in range(1, count + 1)])


def test_an_event_counts_inside_the_horizon_and_once_it_is_recorded(project):
    labels = events(
        (1, "2025-04-02 10:00", "2025-04-05 00:00"),
        (2, "2025-04-02 10:01", "2025-04-05 00:00"),
        (3, "2025-03-10 00:00", None),
        (3, "2025-05-10 00:00", "2025-05-11 00:00"),
        (4, "2025-03-03", None),
    )
    project.write(predictions=same_day(5), labels=labels)
    assert outcomes(project) == {"1": 1, "2": 0, "3": 1, "4": 1, "5": 0}
    assert outcomes(project, "2025-04-04")["1"] == 0
    assert outcomes(project, "2025-03-03 09:00") == {}


def test_a_label_before_its_prediction_or_with_a_bad_time_is_counted_and_never_negative(project):
    labels = events((1, "2025-03-01 10:00", "2025-03-02 00:00"), (2, "soon", "2025-03-09 00:00"))
    project.write(predictions=same_day(3), labels=labels)
    assert outcomes(project) == {"1": -1, "2": -1, "3": 0}
    assert findings(project) == {
        "label dated before its prediction": 1,
        "label with an unreadable time or withdrawal": 1,
    }


def test_a_withdrawn_event_stops_counting_until_it_is_recorded_again(project):
    labels = events(
        (1, "2025-03-10", "2025-03-11"),
        (1, "2025-03-10", "2025-04-01"),
        (1, "2025-03-10", "2025-05-01"),
        (2, "2025-03-10", "2025-03-11"),
        (2, None, "2025-04-01"),
        void=[0, 1, 0, 0, 1],
    )
    project.write(predictions=same_day(2), labels=labels).configure(labels={"withdrawn": "void"})
    by_day = [outcomes(project, day) for day in ("2025-03-20", "2025-04-20", "2025-05-20")]
    assert by_day == [{"1": 1, "2": 1}, {"1": 0, "2": 0}, {"1": 1, "2": 0}]


def test_the_latest_explicit_label_wins_and_a_null_withdraws_it(project):
    days = ["2025-04-03", "2025-05-01"] * 2 + ["2025-04-03"] * 2
    labels = {"stay": [1, 1, 2, 2, 3, 3], "recorded_at": days, "y": [1, 0, 1, None, 1, 0]}
    project.write(predictions=same_day(4), labels=labels)
    project.configure(labels={"value": "y", "time": None})
    assert outcomes(project, "2025-04-10") == {"1": 1, "2": 1, "3": -1, "4": -1}
    assert outcomes(project) == {"1": 0, "2": -1, "3": -1, "4": -1}
    assert findings(project) == {"labels disagree, and neither is the later": 1}


@pytest.mark.parametrize(
    ("yes", "no", "positive"),
    [
        (1, 0, None),
        ("1", "0", None),
        (1.0, 0.0, None),
        ("TRUE", "FALSE", None),
        ("yes", "no", "yes"),
    ],
)
def test_four_labels_in_five_give_a_coverage_of_four_fifths(project, yes, no, positive):
    project.write(predictions=same_day(5).assign(y=[yes, no, yes, None, no]))
    labels = {
        "table": "predictions",
        "value": "y",
        "positive": positive,
        "time": None,
        "recorded": None,
    }
    project.configure(labels=labels).run()
    found = {r["metric"]: r for r in project.export() if r["dimension"] == "overall"}
    assert found["label_coverage"]["value"] == 0.8
    assert (found["recall"]["n"], found["recall"]["positives"], found["predictions"]["value"]) == (
        4,
        2,
        5,
    )


def test_an_event_keyed_by_patient_matches_their_predictions_in_the_horizon_before_it(project):
    days = ["2025-01-10", "2025-03-01", "2025-03-12", "2025-03-20", "2025-03-25"]
    rows = predictions(
        *[(n, "P1", day, 0.2) for n, day in enumerate(days)], (9, "P2", days[2], 0.2)
    )
    project.write(predictions=rows, labels=events(("P1", "2025-03-20", None), key="patient"))
    project.configure(labels={"id": None, "subject": "patient"})
    assert outcomes(project) == {"0": 0, "1": 1, "2": 1, "3": 1, "4": 0, "9": 0}
    one_week = read(project, span=Window(date(2025, 2, 24), date(2025, 3, 3))).frame
    assert one_week["repeats"].tolist() == [3]


@pytest.mark.parametrize(("pick", "chosen"), [("first", "1"), ("last", "3"), ("max", "2")])
@pytest.mark.parametrize(
    ("key", "filed_under", "config"),
    [
        ("stay", 4, {}),
        ("visit", "V", {"id": "visit"}),
        ("visit", "V", {"id": None, "episode": "visit"}),
        ("patient", 7, {"id": None, "subject": "patient"}),
    ],
)
def test_one_score_counts_for_a_stay_and_never_one_after_the_event(
    project, pick, chosen, key, filed_under, config
):
    scores = {"2025-03-01": 0.2, "2025-03-04": 0.6, "2025-03-11": 0.4, "2025-03-18": 0.9}
    rows = predictions(*[(n, 7, *row) for n, row in enumerate(scores.items(), 1)], visit="V")
    project.write(predictions=rows, labels=events((filed_under, "2025-03-12", None), key=key))
    project.configure(predictions={"episode": "visit", "pick": pick}, labels=config)
    assert outcomes(project) == {chosen: 1}
    assert findings(project) == {"score made after the event": 1}
    weeks = pd.date_range("2025-02-24", periods=6, freq="7D").date
    by_week = [outcomes(project, span=Window(*weeks[n : n + 2])) for n in range(5)]
    assert [week for week in by_week if week] == [{chosen: 1}]


def test_a_repeated_id_counts_once_however_far_apart(project):
    rows = predictions(
        (1, 1, "2025-03-03", 0.2), (1, 1, "2025-09-03", 0.9), (2, 2, "2025-09-03", 0.1)
    )
    project.write(predictions=pd.concat([rows, rows.tail(1)]), labels=events())
    autumn = read(project, span=Window(date(2025, 9, 1), date(2025, 9, 8)))
    assert autumn.frame["id"].tolist() == ["2"]
    assert findings(project) == {"prediction that repeats an earlier one": 2}


def test_ids_match_as_text_whatever_their_type_and_007_is_not_7(project):
    rows = predictions(*[(key, 1, "2025-03-03", 0.2) for key in ("7", "007", "8")])
    project.write(predictions=rows, labels=events((7, "2025-03-09", None)))
    assert outcomes(project) == {"7": 1, "007": 0, "8": 0}
    project.write(
        predictions=same_day(2),
        labels=events((" 1 ", "2025-03-09", None), ("02", "2025-03-09", None)),
    )
    assert outcomes(project) == {"1": 1, "2": 0}


def test_recorded_flags_are_used_with_no_hidden_cut_off(project):
    rows = predictions((1, 1, "2025-03-03", 0.21), (2, 2, "2025-03-04", 0.4), fired=["Y", "N"])
    project.write(predictions=rows, labels=events())
    project.configure(threshold=None, predictions={"flag": "fired"})
    assert read(project).frame["flagged"].tolist() == [True, False]


def test_each_prediction_meets_the_threshold_of_its_day(project):
    rows = predictions((1, 1, "2025-03-04 23:59", 0.2), (2, 2, "2025-03-05 00:00", 0.2))
    project.write(predictions=rows, labels=events())
    project.configure(changes=[{"date": date(2025, 3, 5), "note": "n", "threshold": 0.3}])
    assert read(project).frame["flagged"].tolist() == [True, False]


@pytest.mark.parametrize(("yes", "no"), [("sepsis", "none"), ("+", "-")])
def test_a_negative_that_looks_like_a_blank_needs_the_option(project, yes, no):
    project.write(predictions=same_day(2), labels={"stay": [1, 2], "y": [yes, no]})
    labels = {"value": "y", "positive": yes, "time": None, "recorded": None}
    with pytest.raises(InputError, match="negative option"):
        outcomes(project.configure(labels=labels))
    assert outcomes(project.configure(labels=labels | {"negative": no})) == {"1": 1, "2": 0}


def test_an_event_recorded_as_a_bare_date_is_not_before_that_days_prediction(project):
    project.write(
        predictions=same_day(1), labels=events((1, "2025-03-03 13:00", "2025-03-03"), key="patient")
    )
    assert outcomes(project.configure(horizon="6h", labels={"id": None, "subject": "patient"})) == {
        "1": 1
    }


def test_binary_ids_match(project):
    rows = same_day(2).assign(stay=[b"\x00\xff", b"\x01\xfe"])
    project.write(predictions=rows, labels=events((b"\x01\xfe", "2025-03-09", None)))
    assert outcomes(project) == {"00ff": 0, "01fe": 1}


def test_a_table_with_a_row_for_every_stay_is_not_read_as_all_events(project):
    labels = events((1, "2025-03-09", None), (2, None, None), (3, None, None))
    with pytest.raises(InputError, match="WHERE readmitted_at IS NOT NULL"):
        project.write(predictions=same_day(3), labels=labels).run()
    project.write(labels=labels.head(2))
    assert findings(project) == {"event with no time, taken to be inside the horizon": 1}


def test_a_stays_score_on_the_bare_date_of_its_event_counts(project):
    project.write(predictions=same_day(1).assign(visit="V"), labels=events((1, "2025-03-03", None)))
    assert outcomes(project.configure(predictions={"episode": "visit", "pick": "last"})) == {"1": 1}


@pytest.mark.parametrize("clock", [{}, {"time": "at"}, {"recorded": "at"}])
def test_a_blank_label_does_not_contradict_a_filled_one(project, clock):
    labels = {"stay": [1, 1, 2, 2, 2, 3, 3], "y": ["1", None, "NULL", "0", "", None, None]}
    project.write(predictions=same_day(3), labels=labels | {"at": "2025-04-03"})
    project.configure(labels={"value": "y", "time": None, "recorded": None} | clock)
    assert (outcomes(project), findings(project)) == ({"1": 1, "2": 0, "3": -1}, {})


@pytest.mark.parametrize("given", [{}, {"negative": 1}])
@pytest.mark.parametrize("codes", [[1, 1, 2], [1, 2, 2], [1, 1, -1]])
def test_labels_coded_without_a_zero_need_positive(project, codes, given):
    project.write(predictions=same_day(3), labels={"stay": [1, 2, 3], "y": codes})
    labels = {"value": "y", "time": None, "recorded": None} | given
    with pytest.raises(InputError, match="positive option"):
        outcomes(project.configure(labels=labels))
    found = outcomes(project.configure(labels=labels | {"positive": codes[2]}))
    assert list(map(found.get, "123")) == [code == codes[2] for code in codes]


def test_patients_whose_id_is_null_share_no_event(project):
    rows = same_day(3).assign(patient=["NULL", "NULL", "P3"])
    labels = events(("NULL", "2025-03-09", None), ("P3", "2025-03-09", None), key="patient")
    project.write(predictions=rows, labels=labels)
    project.configure(labels={"id": None, "subject": "patient"})
    assert outcomes(project) == {"1": -1, "2": -1, "3": 1}


def test_placeholder_dates_do_not_make_every_stay_an_event(project):
    labels = events((1, "2025-03-09", None), (2, "1900-01-01", None), (3, "9999-12-31", None))
    with pytest.raises(InputError, match="Most labels have no time"):
        project.write(predictions=same_day(3), labels=labels).run()


def far_times(project, *days, recorded=None):
    labels = events(*((n % 3 + 1, day, recorded) for n, day in enumerate(days)))
    project.write(predictions=same_day(3), labels=labels)
    return dict(
        f[:2] for f in survey(project.config.models[0], datetime(2026, 1, 1, tzinfo=UTC)).findings
    )


def test_times_years_from_the_predictions_are_a_finding_that_names_the_column(project):
    reason = 'label whose "{}" lies years from the predictions'.format
    found = far_times(project, "2025-03-09", "2035-03-09", "1976-06-01")
    assert found == {reason("readmitted_at"): 2}
    assert far_times(project, "2025-03-09", recorded="2035-03-09") == {reason("recorded_at"): 1}
    assert far_times(project, *(f"{year}-03-09" for year in range(2015, 2026))) == {}


def test_events_that_all_lie_years_away_are_refused(project):
    seconds_since_1960 = (datetime(2025, 3, 9) - datetime(1960, 1, 1)).total_seconds()
    with pytest.raises(InputError, match='column "readmitted_at" of the labels lies years'):
        far_times(project, *[int(seconds_since_1960)] * 5)
