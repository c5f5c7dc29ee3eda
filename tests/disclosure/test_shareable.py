import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp

from monitor.disclosure.coarsening import coarse_curves, coarse_distribution
from monitor.disclosure.rounded_periods import rounded_period
from monitor.disclosure.rounding import rounded
from monitor.reports.page import render_report
from monitor.reports.sharing import shareable_snapshot
from monitor.results.periods import Finding
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import Distribution
from monitor.results.too_few import is_few
from monitor.stats import shares
from tests.support.cells import period_of
from tests.support.numbers import numbers
from tests.support.project import Project
from tests.support.reports import Page
from tests.support.stays import THRESHOLD, make_stays, week

WEEKS = 26  # of successive reports; the solver takes four times as long for a year
WARDS = ("N1",) * 12 + ("N2",) * 3 + ("N3",) + ("S1",) * 8 + ("S2",) * 2 + ("E1",) * 4 + ("E2",)
# Which of the four cells, by flag and outcome, each published count adds up.
CELLS = list(product((True, False), repeat=2))
COUNTS = {
    "predictions": CELLS,
    "flagged": [(True, True), (True, False)],
    "events": [(True, True), (False, True)],
    "non-events": [(True, False), (False, False)],
    "true_positives": [(True, True)],
    "false_positives": [(True, False)],
    "false_negatives": [(False, True)],
    "true_negatives": [(False, False)],
}


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    """Wards inside sites."""
    stays = make_stays(5, 1100, seed=3, sites=WARDS)
    stays = stays.assign(ward=stays["site"], site=stays["site"].str[0])
    stays = stays.assign(flagged=stays["score"] >= THRESHOLD, week=stays.index // 1100)
    project = Project(tmp_path_factory.mktemp("shareable")).load(stays)
    project.configure(subgroups=["ward"]).run()
    return stays, project.config.models[0], project.snapshot()


def published_sums(stays, snapshot):
    """Each count as its true value, the unknowns that it adds up, and what a reader is told."""
    unknowns = list(product(range(5), sorted(set(WARDS)), CELLS))
    sizes = stays.groupby(["week", "ward", "flagged", "readmitted"]).size()
    truth = np.array([sizes.get((at, ward, *cell), 0) for at, ward, cell in unknowns])
    for period in (*snapshot.windows, snapshot.trailing):
        for key, (name, cells) in product([*period.slices, *period.withheld], COUNTS.items()):
            row = np.array(
                [
                    period.start <= week(at).date() < period.end
                    and (key == OVERALL or ward.startswith(key.group))
                    and cell in cells
                    for at, ward, cell in unknowns
                ]
            )
            yield int(row @ truth), row, told(period.slices.get(key), name, int(row @ truth))


def told(result, name, true):
    if result is None:
        return None
    if name == "non-events":  # specificity is among them, so take it that a reader knows this too
        return rounded(true)
    return result.positives if name == "events" else result.metrics[name].value


def pinned(facts, small):
    """Which of the `small` sums only one whole number fits, by integer programming."""
    rows, low, high = map(np.array, zip(*facts, strict=True))
    constraints = LinearConstraint(rows.astype(float), low, high)
    in_doubt, found = list(small), []
    while in_doubt:
        true, row = in_doubt.pop()
        for sign in (1, -1):
            fit = milp(sign * row, constraints=constraints, integrality=np.ones(len(row))).x
            if fit is None:
                return None
            in_doubt = [(n, other) for n, other in in_doubt if other @ fit.round() == n]
            if row @ fit.round() != true:
                break
        else:
            found.append(true)
    return found


def test_successive_shareable_reports_pin_no_small_count_where_rounding_alone_would():
    """Each week's report gives that week, the last four weeks, and the year so far."""
    tables = np.random.default_rng(1).poisson((14, 60, 7, 150), (WEEKS, 4))
    spans = {(max(end - n, 0), end) for end in range(1, WEEKS + 1) for n in (1, 4, 52)}
    sums = {"predictions": (1, 1, 1, 1), "flagged": (1, 1, 0, 0), "positives": (1, 0, 1, 0)}
    sums |= dict(zip(shares.CELLS, np.eye(4, dtype=int), strict=True))
    true, shared = [], []
    for start, end in sorted(spans):
        exact = period_of({OVERALL: tables[start:end].sum(axis=0)}, start, end)
        result = rounded_period(exact, b"seed").slices[OVERALL]
        for name, cells in sums.items():
            row = np.outer([start <= at < end for at in range(WEEKS)], cells).ravel()
            true.append((int(row @ tables.ravel()), row))
            shared.append(result.positives if name == "positives" else result.metrics[name].value)
    small = [(n, row) for n, row in true if n <= 10]

    def attack(said, slack):
        bounds = ((0, 10) if is_few(n) else (max(n - slack, 11), n + slack) for n in said)
        return pinned([(row, *b) for (_, row), b in zip(true, bounds, strict=True)], small)

    assert len(attack([rounded(n) for n, _ in true], 2)) >= 5
    # The reader allows for no more noise than they must, if the figures are to fit at all.
    fitting = (found for slack in range(2, 20) if (found := attack(shared, slack)) is not None)
    assert len(small) > 20 and next(fitting) == []


def test_every_count_is_rounded_and_every_rate_is_made_from_those(hospital):
    stays, model, snapshot = hospital
    shared = shareable_snapshot(model, snapshot)
    sums = [(n, said) for n, _, said in published_sums(stays, shared) if said is not None]
    assert all(is_few(said) or said % 5 == 0 for _, said in sums)
    errors = [said - true for true, said in sums if true > 10]
    assert abs(np.mean(errors)) < 1 and np.std(errors) < 4
    for exact, said in zip(snapshot.windows, shared.windows, strict=True):
        for key, result in said.slices.items():
            for name, count in exact.slices[key].counts.items():
                assert is_few(result.metrics[name].value) == (count <= 10)
    rates = 0
    for period in (*shared.windows, shared.trailing):
        for result in period.slices.values():
            caught, recall = (result.metrics[n].value for n in ("true_positives", "recall"))
            assert (recall is not None) == (result.positives >= 25)
            assert (result.support == "insufficient") == is_few(result.positives)
            assert not {"f1", "brier", "net_benefit", "ece"} & result.metrics.keys()
            if recall is not None and not is_few(caught):
                assert recall == caught / result.positives
                rates += 1
    assert rates > 20


def test_a_week_with_few_misses_is_drawn_like_any_other(hospital):
    windows = shareable_snapshot(*hospital[1:]).windows
    results = [result for window in windows for result in window.slices.values()]
    few_missed = [r for r in results if is_few(r.metrics["false_negatives"].value)]
    assert sum(r.metrics["recall"].value is not None for r in few_missed) >= 3


def test_the_page_says_ten_or_fewer(hospital):
    _, model, snapshot = hospital
    snapshot = replace(snapshot, findings=(Finding("repeated id", 7), Finding("no score", 23)))
    page = Page(render_report(model, snapshot, shareable=True))
    rows = page.rows("#data table")
    assert (rows["Repeated id"][0], rows["No score"][0]) == ("10 or fewer", "25")
    sizes = [numbers(text) for text in page.texts("#groups td.size")]
    assert len(sizes) > 8 and all(n % 5 == 0 for pair in sizes for n in pair)


def test_alerts_are_explained_from_the_rounded_figures(demo):
    model, exact = demo
    shared, riverside = shareable_snapshot(model, exact), Slice("site", "Riverside")
    (page,) = (a for a in shared.firing if a.slice == riverside and a.rule == "recall_low")
    result = shared.trailing.slices[riverside]
    assert round(result.counts["true_positives"] / result.positives, 2) in numbers(page.summary)
    assert all(alert.summary for alert in shared.firing if alert.lead)
    full, shown = (Page(render_report(model, exact, shareable=s)) for s in (False, True))
    assert shown.texts(".verdict h2") == full.texts(".verdict h2")
    assert len(shown.select("#advice li")) >= 3
    counts = re.findall(r"([\d,]+) (?:stays|readmissions|flags)\b", shown.sections["summary"])
    assert len(counts) > 3 and all(numbers(count)[0] % 5 == 0 for count in counts)


def test_a_few_unlabelled_rows_are_not_given_away_and_recall_is_kept(project):
    stays = make_stays(4, 500)
    labels = stays.assign(value=stays["readmitted"].astype(int))[["stay", "value"]][3:]
    project.write(predictions=stays, labels=labels)
    project.configure(labels={"value": "value", "time": None, "recorded": None}).run(week(10))
    result = shareable_snapshot(project.config.models[0], project.snapshot()).trailing.slices[
        OVERALL
    ]
    assert result.predictions % 5 == result.labelled % 5 == 0
    assert round(result.metrics["label_coverage"].value * result.predictions) % 5 == 0
    assert result.metrics["recall"].value is not None


def test_each_step_of_a_curve_is_a_rounded_count(hospital):
    result = hospital[2].trailing.slices[OVERALL]

    def steps(curves, events):
        points, bands = curves.operating_points, curves.calibration
        return np.round(
            [
                *curves.scores.events,
                *curves.scores.non_events,
                *np.diff(points.recall, prepend=0) * events,
                *np.multiply(bands.rows, bands.observed),
            ]
        )

    fine = steps(result.curves, result.positives)
    merged = coarse_curves(result.curves, result.positives, result.labelled - result.positives)
    coarse = steps(merged, 5 * round(result.positives / 5))
    assert ((fine >= 1) & (fine < 10)).any()
    assert not ((coarse >= 1) & (coarse < 10)).any() and not (coarse % 5).any()


def test_a_rare_category_is_merged_with_its_neighbour():
    before = Distribution(OVERALL, "source", list("abcd"), [0.25] * 4, [0.51, 0.02, 0.46, 0.01])
    merged = coarse_distribution(before, reference_rows=1000, rows=200)
    assert merged.bins == ["a", "b, c, d"]
    assert merged.current == [0.5, 0.5]
