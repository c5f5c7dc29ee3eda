"""An alert keeps its id while it lasts, and its ending says what became of the fault."""

import pytest

from monitor.results.alerts import incidents
from monitor.results.slices import OVERALL
from tests.support.stays import make_stays, week
from tests.support.timelines import SETTINGS, from_week, stream


def test_two_outages_of_one_feed_are_two_incidents(counted):
    stays = make_stays(weeks=16)
    out = stays["scored_at"].between(week(4), week(6)) | stays["scored_at"].between(
        week(10), week(12)
    )
    counted.load(stays[~out])
    for as_of in (5.5, 5.9, 8, 11.5, 14):
        counted.run(week(as_of))
    outages = incidents(a for a in counted.snapshot().alerts if a.rule == "predictions_quiet")
    assert [(i.lead.opened_window, len(i.alerts)) for i in outages] == [
        (week(10).date(), 3),
        (week(4).date(), 3),
    ]


def drifted(counted, as_of, **settings):
    stays = stream(24)
    stays.loc[from_week(stays, 10), "age"] += 30
    settings = SETTINGS | {"features": {"numeric": ["age"]}} | settings
    return counted.load(stays).configure(**settings).run(week(as_of)).snapshot().alerts


@pytest.mark.parametrize(
    ("settings", "ending"),
    [
        ({"features": {}}, "unwatched"),
        ({"accepted": [{"date": week(15), "rule": "drift", "note": "Known"}]}, "accepted"),
        (
            {
                "changes": [
                    {
                        "date": week(15),
                        "note": "New",
                        "reference": {"start": week(10), "end": week(15)},
                    }
                ]
            },
            "superseded",
        ),
    ],
)
def test_drift_that_is_not_mended_is_not_called_resolved(counted, settings, ending):
    (warning,) = drifted(counted, 14)
    (ended,) = drifted(counted, 24, **settings)
    assert (ended.id, ended.state) == (warning.id, ending)


def test_a_capacity_that_is_taken_out_of_the_config_resolves_nothing(counted):
    counted.load(stream(8)).configure(alerts={"capacity": 10}).run(week(8))
    (alert,) = counted.configure().run(week(8)).snapshot().alerts
    assert (alert.rule, alert.state) == ("over_capacity", "unwatched")


def test_a_gap_in_labels_that_only_grows_old_expires(counted):
    stays = make_stays(weeks=34, per_week=600)
    stays["readmitted"] &= ~stays["recorded_at"].between(week(11), week(14))
    counted.load(stays).run(week(18))
    (gap,) = (a for a in counted.snapshot().firing if a.key == ("labels_quiet", OVERALL, ""))
    states = {alert.id: alert.state for alert in counted.run(week(34)).snapshot().alerts}
    assert states[gap.id] == "expired"
