import numpy as np
import pytest

import monitor
from tests.support.published import published_scores

PUBLISHED = {
    "true_positives": "91",
    "false_positives": "176",
    "false_negatives": "39",
    "true_negatives": "944",
    "accuracy": "0.828 0.806 0.849",
    "precision": "0.341 0.282 0.397",
    "recall": "0.700 0.617 0.776",
    "f1": "0.458 0.394 0.516",
    "f2": "0.578",
    "roc_auc": "0.810 0.760 0.854",
    "average_precision": "0.487 0.398 0.573",
    "brier": "0.0705 0.060 0.082",
    "prevalence": "0.104",
    "mean_score": "0.109",
}


def test_the_published_table_is_reproduced():
    training, test = published_scores()
    of_events = np.sort(training["score"][training["outcome"] == 1])[::-1]
    threshold = of_events[int(np.ceil(0.7 * len(of_events))) - 1]
    assert threshold == pytest.approx(0.149347, abs=1e-6)

    found = monitor.evaluate(test, "score", "outcome", threshold).set_index("metric")
    for metric, figures in PUBLISHED.items():
        value, *interval = figures.split()
        row = found.loc[metric]
        assert round(row["value"], len(value.partition(".")[2])) == float(value), metric
        if interval:
            expected = [float(bound) for bound in interval]
            assert [row["ci_low"], row["ci_high"]] == pytest.approx(expected, abs=0.015), metric
    constant_forecast = found.loc["brier", "value"] / (1 - found.loc["scaled_brier", "value"])
    assert round(constant_forecast, 4) == 0.0932
