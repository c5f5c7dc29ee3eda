import io
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from monitor.config.timeline import Change
from monitor.disclosure.small_slices import WITHHELD
from monitor.reports.gaps import gaps
from monitor.reports.groups import listing
from monitor.reports.page import render_report
from monitor.reports.png import trend_png
from monitor.reports.scope import Scope
from monitor.reports.tiles import tiles_of
from monitor.results.alerts import Alert, incidents
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import MonitorStatus, StandingGap
from monitor.results.too_few import NOT_ENOUGH
from monitor.stats.metrics import METRICS
from monitor.text import words
from monitor.text.verdict import verdict
from tests.support.numbers import numbers
from tests.support.reports import Page
from tests.support.stays import THRESHOLD, make_stays, week

MARKUP = '<img src=x onerror="alert(1)"> & $x^2$ {{ 7*7 }}'


def test_the_figures_are_those_counted_from_the_rows(project):
    stays = make_stays(4, 500)
    project.load(stays).configure(outcome="fall", unit="visit").run()
    flagged, fell = stays["score"] >= THRESHOLD, stays["readmitted"]
    caught, rate = (flagged & fell).sum(), fell.mean()
    page = Page.of(project)

    assert numbers(page.texts(".tile .value")[0])[0] == round(caught / fell.sum(), 2)
    recall, precision, calibration, *_ = map(numbers, page.texts(".tile .context"))
    assert recall == [caught, fell.sum(), THRESHOLD]
    assert precision[:3] == [caught, flagged.sum(), THRESHOLD]
    assert calibration[:2] == [fell.sum(), round(stays["score"].sum())]
    (coverage,) = page.texts("#summary .coverage")
    assert words.dates(week(0).date(), week(4).date()) in coverage
    assert {30, 7} <= set(numbers(coverage))  # the horizon and the lag
    hundred = page.texts("#performance figcaption")[0]
    assert numbers(hundred)[:2] == [100, round(100 * caught / fell.sum())]

    everyone = (fell.sum() - (~fell).sum() * THRESHOLD / (1 - THRESHOLD)) / len(stays)
    for metric, baseline in {
        "accuracy": round(1 - rate, 3),
        "average_precision": round(rate, 3),
        "brier": round(rate * (1 - rate), 4),
        "net_benefit": round(everyone, 4),
    }.items():
        figure, against = page.rows("table.metrics")[METRICS[metric].title]
        assert (len(numbers(figure)), numbers(against)[0]) == (3, baseline)

    north = stays["site"] == "North"
    gap = flagged[fell & north].mean() - flagged[fell & ~north].mean()
    assert numbers(page.rows("table.gaps")["North"][0])[0] == round(gap, 2)


def test_the_demo_tells_its_story(demo):
    page = Page(render_report(*demo))
    sections = page.sections
    model, snapshot = demo
    scope, riverside = Scope.of(*demo), Slice("site", "Riverside")
    assert len(page.texts(".masthead .tag")) == 1  # as synthetic
    found = verdict(*demo)
    assert found.state == "needs attention" and "Riverside" in found.sentence
    assert page.texts(".verdict.page h2") == [found.title] and found.sentence in sections["summary"]
    assert ("recall_low", riverside, "") in [i.lead.key for i in incidents(snapshot.firing)[:2]]
    assert page.texts("#alerts details li")  # the rest of an incident
    assert page.texts("#trends .legend circle.early")
    assert model.changes[0].note in sections["trends"]
    compared = gaps(scope, listing(scope))
    assert next(iter(compared.lower)) == riverside and compared.sentence in sections["groups"]
    worst, (*_, finding) = next(iter(page.rows("#drift table.stacked").items()))
    assert worst == "prior_admissions"
    assert finding.startswith(f"{page.texts('#drift .badge.warning')[0]} site Riverside")
    assert "boosted trees" in sections["challengers"]
    assert METRICS["override_rate"].title in sections["workload"]
    assert "Riverside" in sections["watch"]
    assert model.threshold_note in sections["method"]
    assert snapshot.config_fingerprint in sections["method"]
    assert "<code>riskwatch threshold --recall" in page.html


def test_every_chart_has_words_and_every_link_a_target(demo):
    tags = Page(render_report(*demo)).tags
    pictures = [a for tag, a in tags if tag == "svg" and "preserveaspectratio" not in a]
    assert len(pictures) > 30
    assert all(a.get("aria-hidden") or len(a["aria-label"]) > 20 for a in pictures)
    assert {a["href"] for tag, a in tags if tag == "a"} <= {f"#{a.get('id')}" for _, a in tags}
    assert "script" not in {tag for tag, _ in tags}


def test_a_sites_page_holds_nothing_of_anyone_else(demo):
    model, snapshot = demo
    north = Slice("site", "North")
    html = render_report(model, snapshot, focus=north)
    page = Page(html)
    assert numbers(page.texts(".tile .context")[0])[1] == snapshot.trailing.slices[north].positives
    for other in (
        "Riverside",
        "Central",
        "Female",
        "Overall",
        "admissions feed",
        "riskwatch recalibrate",
    ):
        assert other not in html

    def others_swapped(period):
        slices = dict.fromkeys(period.slices, period.slices[north])
        return replace(period, slices=slices)

    swapped = replace(
        snapshot,
        windows=tuple(map(others_swapped, snapshot.windows)),
        trailing=others_swapped(snapshot.trailing),
        reference=others_swapped(snapshot.reference),
        alerts=tuple(alert for alert in snapshot.alerts if alert.covers(north)),
    )
    assert render_report(model, swapped, focus=north) == html


def test_the_web_view_gets_its_links(steady):
    html = render_report(*steady, link=lambda key: f'/slice?g="{key.group}"')
    assert ("a", {"href": '/slice?g="North"'}) in Page(html).tags


def test_users_text_stays_text(project):
    stays = make_stays(8, 500, sites=(MARKUP, "South")).rename(columns={"age": "<img>"})
    stays.loc[(stays["site"] == MARKUP) & (stays["scored_at"] > week(3)), "score"] /= 5
    project.load(stays).configure(
        outcome=MARKUP,
        unit=MARKUP,
        threshold_note=MARKUP,
        reference={"start": week(0), "end": week(3)},
        features={"numeric": ["<img>"]},
        challengers=[{"name": MARKUP, "score": "score"}],
        changes=[{"date": week(3), "note": MARKUP}],
    ).run(week(14))
    for options in ({}, {"focus": Slice("site", MARKUP)}, {"shareable": True}):
        page = Page.of(project, **options)
        assert "img" not in {tag for tag, _ in page.tags}
        assert not any("onerror" in attributes for _, attributes in page.tags)
        assert all(MARKUP in page.sections[name] for name in ("summary", "trends", "method"))


def test_a_withheld_group_is_named_and_has_no_figures(project):
    stays = make_stays(4, 400, sites=("North", "South", "East"))
    stays.loc[:6, "site"] = "Annex"
    project.load(stays).configure().run()
    page = Page.of(project)
    assert page.texts("#groups p.note bdi") == ["site Annex"]
    assert set(page.texts("#groups th bdi")) == {"Overall", "North", "South", "East"}
    assert page.texts("#blurred")[0].endswith(": site East.")
    own = Page.of(project, focus=Slice("site", "Annex"))
    assert own.texts(".verdict.blind")  # the stays have run out
    assert WITHHELD in own.texts(".tile .value")[0]
    assert "performance" not in own.sections


def test_a_group_with_few_events_has_counts_and_no_rates(project):
    stays = make_stays(4, 300)
    stays.loc[:39, ["site", "readmitted"]] = "Annex", False
    stays.loc[:2, "readmitted"] = True
    project.load(stays).configure().run()
    page = Page.of(project)
    forest, _ = page.select("table.forest")
    assert forest.rows()["Annex"] == ["40 3", *[NOT_ENOUGH] * 4]
    assert page.rows("table.gaps")["Annex"][:2] == [NOT_ENOUGH] * 2  # never a gap of zero


def test_a_new_model_says_when_its_first_results_are_due(project):
    project.load(make_stays(3)).configure().run(week(2) + pd.Timedelta(days=3))
    page = Page.of(project)
    sections, volume = page.sections, page.texts(".tile .context")[-1]
    assert page.texts(".verdict.waiting")
    assert words.long_day(date(2025, 2, 19)) in page.texts("#summary .coverage")[0]
    assert numbers(volume)[1:3] == [300, THRESHOLD]
    assert words.dates(week(1).date(), week(2).date()) in volume
    assert "workload" in sections
    assert not page.texts("#watch table")  # unknown, which is not the same as slow
    assert not {"trends", "performance"} & sections.keys()


def test_a_rank_score_is_never_treated_as_a_probability(project):
    stays = make_stays(4)
    stays["score"] = np.ceil(stays["score"].rank(pct=True) * 10)
    project.load(stays).configure(score_kind="rank", threshold=7).run()
    text = Page.of(project).text
    assert "ROC curve" in text
    assert not re.search("Calibration|Brier|Decision curve|Observed / expected", text)


def test_a_threshold_that_moved_is_not_passed_off_as_one(steady):
    model, snapshot = steady
    change = Change(date=snapshot.windows[4].start, note="Fewer flags", threshold=0.2)
    scope = Scope.of(model.model_copy(update={"changes": (change,)}), snapshot)
    assert scope.threshold_moved(*snapshot.trailing.span)
    assert not Scope.of(*steady).threshold_moved(*snapshot.trailing.span)


def test_figures_made_under_another_config_say_so(steady):
    model, snapshot = steady
    for threshold, warnings in ((THRESHOLD, 0), (0.3, 1)):
        page = Page(render_report(model.model_copy(update={"threshold": threshold}), snapshot))
        assert len(page.texts(".coverage .badge.warning")) == warnings


ODD = {
    "five rows": (lambda s: s[::120], {}),
    "no events": (lambda s: s.assign(readmitted=s.index == 0), {}),
    "only events": (lambda s: s.assign(readmitted=True), {}),
    "one score": (lambda s: s.assign(score=0.3), {}),
    "no flags": (lambda s: s, {"threshold": 1.0}),
    "recorded flags": (
        lambda s: s.assign(flag=s["score"] > 0.2),
        {"threshold": None, "predictions": {"flag": "flag"}},
    ),
    "percent by month": (
        lambda s: s.assign(score=s["score"] * 100),
        {"score_kind": "percent", "threshold": 12.5, "window": "month"},
    ),
    "by day, with no small cells": (lambda s: s[:60], {"window": "day", "min_cell": 0}),
    "nothing scored yet": (lambda s: s.assign(scored_at=pd.Timestamp("2030-01-01")), {}),
}


@pytest.mark.parametrize("case", ODD)
def test_odd_deployments_get_a_page_with_nothing_broken_on_it(project, case):
    change, settings = ODD[case]
    project.load(change(make_stays(4, 150))).configure(
        subgroups=[["site", "sex"]], **settings
    ).run()
    model, snapshot = project.config.models[0], project.snapshot()
    for focus in (None, Slice("site", "North"), Slice("site*sex", "North*Male")):
        for shareable in (False, True):
            html = render_report(model, snapshot, focus=focus, shareable=shareable)
            assert '<section id="method">' in html
            assert not re.search(r"\b(None|nan|inf)\b(?! is set)", html.partition("<body>")[2])


def test_the_file_stays_small_at_the_limits_of_the_config(steady):
    model, snapshot = steady
    keys = [Slice(f"kind{n % 4}", f"{n} {'long name ' * 19}") for n in range(2000)]

    def crowded(period):
        return replace(period, slices=dict.fromkeys([OVERALL, *keys], period.slices[OVERALL]))

    window, step = crowded(snapshot.windows[0]), pd.Timedelta(weeks=1).to_pytimedelta()
    recall, long = window.slices[OVERALL].metrics["recall"], "A long explanation. " * 30
    snapshot = replace(
        snapshot,
        windows=tuple(
            replace(window, start=window.start + n * step, end=window.end + n * step)
            for n in range(500)
        ),
        trailing=crowded(snapshot.trailing),
        alerts=tuple(
            Alert(
                "recall_low", key, "", "page", state, date(2033, 1, 3), long, incident=f"{n // 20}"
            )
            for state in ("firing", "resolved")
            for n, key in enumerate(keys)
        ),
        status=MonitorStatus(
            tuple(replace(c, slice=key) for key in keys for c in snapshot.status.detections[:4]),
            tuple(StandingGap("recall_low", key, "recall", recall, 0.9, long) for key in keys),
        ),
    )
    html = render_report(model, snapshot)
    assert listing(Scope.of(model, snapshot)).left_out == 1850 and "1,850" in html
    assert len(html.encode()) < 1_500_000


def test_threads_draw_the_same_page_and_picture(steady):
    def draw(_):
        return render_report(*steady), trend_png(tiles_of(Scope.of(*steady))[0].trend)

    with ThreadPoolExecutor(4) as threads:
        ((_, picture),) = set(threads.map(draw, range(4)))
    pixels = imread(io.BytesIO(picture))
    assert pixels.shape[:2] == (96, 320)
    assert (pixels[..., 2] - pixels[..., 0] > 0.3).sum() > 200  # the blue line
