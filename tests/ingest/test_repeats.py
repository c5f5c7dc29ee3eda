"""A new version that scores old patients again leaves their figures as they were."""

import numpy as np
import pandas as pd
import pytest

from monitor.errors import InputError
from monitor.ingest.repeats import BACKFILLED
from tests.ingest.test_labels import events, findings, predictions, read, same_day

LIVE = same_day(60).assign(version="v9", score=np.linspace(0.1, 0.4, 60).round(3))
AGAIN = LIVE.assign(version="v10", score=LIVE["score"] + 0.5)


@pytest.mark.parametrize(
    ("again", "keys"),
    [
        (AGAIN, {}),
        (AGAIN.assign(scored_at=["2025-03-03 09:59", "2025-03-03 10:01"] * 30), {}),
        (AGAIN.assign(scored_at="2025-06-01 10:00", version="a"), {}),
        (AGAIN.assign(stay=AGAIN["stay"] + 100), {}),
        (AGAIN, {"id": None}),
        (AGAIN, {"episode": "stay", "pick": "max"}),
        (AGAIN.assign(stay=AGAIN["stay"] + 100), {"episode": "patient", "pick": "max"}),
    ],
    ids=["same id", "near time", "later day", "new id", "no id", "stay", "stay with new ids"],
)
def test_only_the_older_versions_rows_count(project, again, keys):
    project.write(predictions=pd.concat([again, LIVE]), labels=events(key="patient"))
    project.configure(
        predictions={"version": "version"} | keys, labels={"id": None, "subject": "patient"}
    )
    rows = read(project)
    assert sorted(rows.frame["score"]) == LIVE["score"].tolist()
    assert [(finding.rows, finding.dropped) for finding in rows.findings] == [(60, True)]


def test_a_stay_that_goes_on_through_a_switch_keeps_the_scores_of_both_versions(project):
    scored = [("v1", 10, 0.1), ("v1", 12, 0.2), ("v2", 11, 0.9), ("v2", 13, 0.3)]
    rows = predictions(*[(n, 7, f"2025-03-03 {at}:30", s) for n, (_, at, s) in enumerate(scored)])
    project.write(
        predictions=rows.assign(visit=1, version=[v for v, *_ in scored]), labels=events()
    )
    project.configure(predictions={"version": "version", "episode": "visit", "pick": "every"})
    assert read(project).frame["scores"][0]["score"].tolist() == [0.1, 0.2, 0.3]
    assert findings(project) == {BACKFILLED: 1}


def test_two_scores_for_each_prediction_need_the_column_of_versions(project):
    project.write(predictions=pd.concat([LIVE, AGAIN]), labels=events())
    with pytest.raises(InputError, match=r'60 predictions from 2025-03-03 on .* "version"'):
        read(project)
    project.write(predictions=pd.concat([LIVE, LIVE, AGAIN.head(2)]))
    assert len(read(project).frame) == 60
