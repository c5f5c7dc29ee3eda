from datetime import UTC, date, datetime

from monitor.onboarding.check_requirements import check_requirements
from monitor.results.periods import Window
from tests.support.figures import make_model
from tests.support.stays import make_stays, up_to_now

SIZES = {Window(date(2025, 1, 6), date(2025, 1, 13)): 500}
FIRST_WEEK, NEXT_YEAR = datetime(2025, 1, 12, tzinfo=UTC), datetime(2026, 1, 1, tzinfo=UTC)


def test_floors_are_listed_with_the_day_on_which_they_are_first_judged():
    model = make_model(alerts={"recall_floor": 0.7, "precision_floor": 0.15})
    (found,) = check_requirements(model, SIZES, FIRST_WEEK)
    assert found.message.splitlines() == [
        "Recall: at least 0.7 (floor).",
        "ROC-AUC: at least just under the reference.",
        "Precision: at least 0.15 (floor).",
        "Observed / expected: 0.91 to 1.10 (1 is ideal).",
        "Calibration slope: 0.85 to 1.18 (1 is ideal).",
        "The first outcomes will be judged on 2025-02-19.",  # 37 days after the week ends
    ]


def test_with_no_floor_nothing_is_vouched_for_until_the_first_weeks_are_mature():
    _, found = check_requirements(make_model(), SIZES, FIRST_WEEK)
    assert found.level == "warning"
    assert "until about 2025-05-14" in found.message and "from 2025-02-19" in found.message
    assert [one.level for one in check_requirements(make_model(), SIZES, NEXT_YEAR)] == ["ok"]


def test_a_given_reference_is_waited_for_in_the_same_way():
    model = make_model(reference={"start": date(2025, 1, 6), "end": date(2025, 2, 3)})
    _, found = check_requirements(model, SIZES, FIRST_WEEK)
    assert "until about 2025-03-12" in found.message


def test_check_guides_a_trial_in_its_first_week(project):
    project.load(up_to_now(make_stays(weeks=1)))
    assert "cannot be vouched for until about" in project.command("check").out
    said = project.configure(alerts={"recall_floor": 0.7}).command("check").out
    assert "at least 0.7 (floor)" in said and "cannot be vouched for" not in said
