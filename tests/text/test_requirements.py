from dataclasses import replace
from datetime import date

import pytest

from monitor.disclosure.names import UNNAMED
from monitor.results.requirements import Requirement
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot, Standing
from monitor.results.status import MonitorStatus
from monitor.stats.intervals import Estimate
from monitor.text.requirements import Row, Table, grid_text, table_text
from tests.support.figures import AS_OF, NORTH, SOUTH

MET = Requirement(
    "recall_low", OVERALL, "recall", "recall", 0.7, "floor", "met", Estimate(0.74, 0.69, 0.79),
    date(2025, 1, 6), date(2025, 2, 3),
)  # fmt: skip
UNDECIDED = replace(MET, state="undecided", obstacle="too few", weeks_needed=6)
RANKING = replace(MET, metric="roc_auc", form="roc_auc", target=0.78)
RATIO = replace(MET, metric="observed_expected", target=1.0, source="ideal")


@pytest.mark.parametrize(
    ("found", "said"),
    [
        (MET, "At least 0.70 (floor)"),
        (replace(MET, target=0.725), "At least 0.725 (floor)"),
        (replace(MET, target=0.7231, source="reference"), "0.72, as in the reference"),
        (replace(RANKING, source="reference"), "At least 0.78 (just under the reference)"),
        (RATIO, "0.91 to 1.10 (1 is ideal)"),
        (replace(RATIO, metric="calibration_slope"), "0.85 to 1.18 (1 is ideal)"),
        (replace(UNDECIDED, target=None, source="reference", obstacle="no target"), "No target"),
        (replace(MET, target=None, source="reference"), "As in the reference"),
    ],
)
def test_a_target_says_where_it_comes_from(found, said):
    assert Row(found).target == said


@pytest.mark.parametrize(
    ("changed", "occasion", "said"),
    [
        ({}, "now", "Undecided: about 6 more weeks"),
        ({"weeks_needed": 1}, "now", "Undecided: about 1 more week"),
        ({"weeks_needed": 160}, "now", "Undecided: about 3 more years"),
        ({"weeks_needed": None}, "now", "Undecided: too few outcomes"),
        ({"obstacle": "no outcomes"}, "now",
         "Undecided: outcomes are still due; about 6 more weeks"),
        ({"obstacle": "labels", "weeks_needed": None}, "now", "Undecided: labels are in doubt"),
        ({}, "file", "Undecided: too few outcomes"),
        ({"state": "not met", "is_paging": True}, "now", "Not met: paging"),
        ({"state": "not met", "is_paging": True}, "review", "Not met: its rule fired"),
        ({"state": "not met", "is_paging": True, "is_paging_early": True}, "now",
         "Not met: paging on newer patients than this figure's"),
        ({"state": "not met", "is_paging": True, "is_paging_early": True, "is_missed": True}, "now",
         "Not met: paging"),
        ({"state": "met"}, "now", "Met"),
    ],
)  # fmt: skip
def test_a_state_says_what_stands_in_the_way(changed, occasion, said):
    assert Row(replace(UNDECIDED, **changed), occasion).outcome == said


def test_a_figure_has_its_interval_and_dates_unless_it_is_hidden():
    assert (Row(MET).figure, Row(MET).dates) == ("0.74 (0.69 to 0.79)", "6 Jan to 2 Feb 2025")
    hidden = Row(replace(MET, estimate=Estimate(None, reason="withheld")))
    assert (hidden.figure, hidden.dates, hidden.state) == ("–", "", "Met")


def test_an_interval_that_just_misses_its_target_is_not_rounded_up_to_it():
    missed = replace(MET, state="not met", is_missed=True, estimate=Estimate(0.65, 0.602, 0.698))
    assert Row(missed).figure == "0.650 (0.602 to 0.698)"
    barely = replace(missed, estimate=Estimate(0.65, 0.602, 0.6997))
    assert Row(barely).interval == "0.6020 to 0.6997"
    over = replace(RATIO, is_missed=True, estimate=Estimate(1.2, 1.103, 1.3))
    assert Row(over).interval == "1.103 to 1.300"


@pytest.mark.parametrize("occasion", ["now", "review"])
def test_intervals_that_allow_for_noise_say_so(occasion):
    assert "noisy weeks" in Table((replace(MET, noise=0.01),), occasion).noise_note()
    assert Table((MET,), occasion).noise_note() == ""


def test_a_figure_that_allows_for_care_says_so():
    assert Row(replace(MET, form="recall_without_care")).metric == "Recall, allowing for care"


@pytest.mark.parametrize("age", [{"days_old": 9}, {"runs": Standing(failures=1)}])
def test_old_results_meet_nothing_and_what_was_not_met_stays_so(age):
    status = MonitorStatus(requirements=(MET, UNDECIDED, replace(RANKING, state="not met")))
    fresh = Snapshot("falls", AS_OF, "", "1", status=status)
    assert Table.of(fresh).requirements == status.requirements
    assert [row.outcome for row in Table.of(replace(fresh, **age)).rows()] == [
        *["Undecided: results are out of date"] * 2,
        "Not met",
    ]


def test_groups_that_may_not_be_named_have_no_rows():
    table = Table((MET, replace(MET, slice=Slice("ward", UNNAMED))))
    assert list(table.by_slice) == [OVERALL]


def test_dates_head_the_column_only_if_all_figures_share_them():
    assert table_text(Table((MET, RANKING))).count("6 Jan to 2 Feb 2025") == 1
    text = table_text(Table((MET, replace(RANKING, start=date(2024, 12, 2)))))
    assert "0.79), 6 Jan to 2 Feb 2025" in text and "0.79), 2 Dec 2024 to 2 Feb 2025" in text


def test_the_grid_keeps_each_state_under_its_own_metric():
    table = Table((MET, RANKING, replace(RANKING, slice=NORTH, state="not met")))
    header, _, whole, north = grid_text(table, [OVERALL, NORTH, SOUTH]).splitlines()
    assert whole.split() == ["overall", "Met", "Met"]
    assert north.index("Not met") == header.index("ROC-AUC")
    assert grid_text(table, [OVERALL]) == ""
