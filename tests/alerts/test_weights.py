"""Pages and estimates where labels are weighted, on synthetic hospitals with a known truth."""

import pytest

from benchmarks.weights import Case, Hospital
from monitor.alerts.judge import judge
from monitor.alerts.rules import PAGING_RULES
from monitor.config.alerts import Alerts
from monitor.results.slices import OVERALL


def test_with_labels_for_flags_only_precision_pages_and_recall_is_not_judged():
    case = Case(audited=(0, 0, 0), has_score=False, recall_later=0.5, keeps_flag_rate=True)
    hospital = Hospital(0, case, case.onset + 7)
    floors = Alerts(recall_floor=0.9, precision_floor=0.2)
    hospital.model = case.model.model_copy(update={"alerts": floors})
    found = judge(hospital.facts(case.onset + 6))
    assert {a.rule for a in found.alerts if a.rule in PAGING_RULES} == {"precision_low"}
    assert {one.rule for one in found.status.detections} == {"precision_low"}


def test_early_estimates_allow_for_the_events_of_patients_who_will_be_lost():
    case = Case(1000, 0.65, lost=0.6)
    found = judge(Hospital(0, case, 90).facts(89)).estimates
    ratios = [
        one.estimate.value
        for one in found
        if (one.slice, one.metric) == (OVERALL, "observed_expected") and one.estimate.value
    ]
    # The events on record are about 0.7 of all.
    assert len(ratios) > 30 and sum(ratios) / len(ratios) == pytest.approx(1, abs=0.1)
