from datetime import date

from monitor.alerts.incidents.changes import changes_on_record
from monitor.results.figures import Switch
from tests.support.figures import NORTH, SOUTH, make_model

DAY = date(2025, 3, 3)


def on_record(change, *sites):
    switches = [Switch(DAY, site, "1", "2") for site in sites]
    model = make_model(changes=[{"date": DAY, **change}])
    return changes_on_record(model, switches, [NORTH, SOUTH], DAY)


def test_a_note_on_one_site_of_a_rollout_is_not_shown_to_another():
    (rollout,) = on_record({"note": "South has a new feed"}, NORTH, SOUTH)
    assert rollout.note == rollout.only_in(SOUTH).note
    assert rollout.note == 'Version "2" replaced "1". South has a new feed'
    assert "South" not in repr(rollout.only_in(NORTH))


def test_a_change_stays_on_record_at_a_site_that_the_rollout_did_not_reach():
    rollout, other = on_record({"note": "New forms", "sites": ["North", "South"]}, SOUTH)
    assert rollout.reached == ((SOUTH, DAY),) and rollout.note.endswith("New forms")
    assert (other.note, other.reached) == ("New forms", ((NORTH, DAY),))
