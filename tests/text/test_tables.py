from dataclasses import replace

from monitor.results.slices import OVERALL
from monitor.stats.intervals import Estimate
from monitor.text.tables import group_table, overall_table
from tests.support.figures import NORTH, make_period, make_result


def line(table, start):
    return next(" ".join(line.split()) for line in table.splitlines() if line.startswith(start))


def test_a_group_with_few_events_reads_not_enough_data():
    table = group_table(make_period({OVERALL: make_result(), NORTH: make_result(2, 1, 10, 27)}))
    assert line(table, "site North") == "site North 40 3 not enough data"
    assert line(table, "overall").startswith("overall 2,000 200 0.75 (0.70 to 0.80)")


def test_accuracy_is_set_against_never_flagging():
    table = overall_table(make_result())
    assert line(table, "Accuracy") == "Accuracy 0.750 0.700 to 0.800 never flagging gives 0.900"


def test_the_brier_score_is_set_against_the_prevalence_of_the_same_rows():
    result = make_result()
    scores = {"brier": Estimate(0.044), "scaled_brier": Estimate(-0.1)}
    table = overall_table(replace(result, metrics=scores))
    assert line(table, "Brier").endswith("always predicting the prevalence gives 0.040")
