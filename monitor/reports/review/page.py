"""The review as one HTML file."""

from collections.abc import Sequence
from dataclasses import replace

from markupsafe import Markup

from monitor.disclosure.requirements import quoting, with_coarse_target
from monitor.disclosure.rounded_periods import rounded_period
from monitor.disclosure.rounding import rounded
from monitor.disclosure.small_slices import shown
from monitor.errors import RiskwatchError
from monitor.reports import forests, method, timelines
from monitor.reports.burden import burden
from monitor.reports.catalogue import known_slices
from monitor.reports.page import templates
from monitor.reports.review.chapter import Chapter
from monitor.reports.review.questions import answers, card
from monitor.reports.sharing import shareable_snapshot
from monitor.reports.tiers import tier_rows
from monitor.reports.tiles import tiles_of
from monitor.reports.trends import trend
from monitor.resources import version
from monitor.results.requirements import Requirement
from monitor.results.review import ModelReview, Stretch
from monitor.results.too_few import published
from monitor.text.requirements import Table

_TRENDS = ("recall", "observed_expected", "precision", "roc_auc")


def shareable_review(review: ModelReview) -> ModelReview:
    monitored, seed = review.monitored, review.sharing_seed
    known = known_slices(monitored) if monitored else ()

    def of(stretch: Stretch) -> Stretch:
        period = rounded_period(stretch.period, seed, known if stretch.period.slices else ())
        holes = tuple(replace(hole, rows=rounded(hole.rows)) for hole in stretch.holes)
        return replace(stretch, period=period, holes=holes, exact=None)

    def with_rounded_target(one: Requirement) -> Requirement:
        results = (p.slices.get(one.slice) if p else None for p in (review.reference, reference))
        exact, seen = (published(r, one.form).value if r else None for r in results)
        return with_coarse_target(one, exact, seen)

    chosen = of(review.chosen)
    reference = review.reference and rounded_period(review.reference, seed, known)
    required = tuple(map(with_rounded_target, review.status.requirements))
    return replace(
        review,
        chosen=chosen,
        status=quoting(replace(review.status, requirements=required), shown(chosen.period)),
        before=review.before and of(review.before),
        reference=reference,
        monitored=monitored and shareable_snapshot(review.model, monitored),
        error=review.error and RiskwatchError("The cause is in the full review."),
    )


def render_review(reviews: Sequence[ModelReview], shareable: bool) -> str:
    chapters = sorted(map(Chapter, reviews), key=lambda chapter: chapter.urgency)
    return (
        templates()
        .get_template("review/page.html")
        .render(
            chapters=chapters,
            dates=chapters[0].dates,
            parts=[_chapter(chapter, number) for number, chapter in enumerate(chapters, 1)],
            rounding=method.ROUNDING if shareable else {},
            version=version(),
        )
    )


def _chapter(chapter: Chapter, number: int) -> Markup:
    model, scope, groups = chapter.review.model, chapter.scope, chapter.groups
    how, monitored = method.method(model, scope), chapter.review.monitored
    series = (trend(scope, metric) for metric in _TRENDS)
    trends = [timelines.timeline(scope, one) for one in series if len(one.known) > 1]
    html = (
        templates()
        .get_template("review/model.html")
        .render(
            {
                "anchor": f"model-{number}-",
                "chapter": chapter,
                "model": model,
                "scope": scope,
                "snapshot": scope.snapshot,
                "as_of": method.as_of(model, scope),
                "requirements": Table(scope.snapshot.status.requirements, "review"),
                "card": card(chapter),
                "tiers": tier_rows(scope),
                "changes": chapter.changes,
                "answers": answers(chapter),
                "method": {
                    name: how[name]
                    for name in ("Outcome", "Score", "Threshold", "Intervals", "Small groups")
                },
                "tiles": tiles_of(scope) if scope.result else [],
                "trends": trends[:2],
                "moments": timelines.moments(scope),
                "groups": groups,
                "standing_pockets": monitored.status.standing_pockets if monitored else (),
                "forest": groups and forests.group_columns(scope, groups),
                "burden": burden(scope, groups),
                "gaps": chapter.gaps,
                "troubles": {miss.slice: "under" for miss in scope.misses("recall")},
                "heat_maps": (),
                "year_gaps": None,
                "link": None,
            }
        )
    )
    return Markup(html)
