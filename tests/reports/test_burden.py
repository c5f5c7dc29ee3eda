"""Where a stay has many scores, each site has its warning time and its alarms."""

from monitor.reports.page import render_report
from monitor.results.slices import OVERALL
from monitor.stats.intervals import Estimate
from tests.support.figures import NORTH, SOUTH, around, make_model, make_result, make_snapshot
from tests.support.numbers import numbers
from tests.support.reports import Page


def of_stays(alarms, hours):
    return make_result(
        flags_fired=Estimate(alarms),
        lead_time_median=around(hours, 1),
        flags_per_100_days=around(alarms / 100, 1),
        flags_per_event_caught=around(alarms / 150, 1),
    )


def test_each_site_has_its_figures_and_flagged_stays_are_not_called_alarms():
    model = make_model(unit="stay")
    slices = {OVERALL: of_stays(4500, 20), NORTH: of_stays(3000, 30), SOUTH: of_stays(1500, 10)}
    page = Page(render_report(model, make_snapshot(model, slices)))
    rows = page.rows("#burden table")
    assert [numbers(cell)[0] for cell in rows["North"]] == [3000, 30, 30, 20]
    assert [numbers(cell)[0] for cell in rows["South"]] == [1500, 10, 15, 10]
    assert "Of 600 flagged stays" in page.text and "Of 100 flagged stays" in page.text
    assert "Flags per" not in page.text and "Alarms per case caught" in page.text
    assert not Page(render_report(model, make_snapshot(model))).select("#burden")
