"""The report: one HTML file that needs nothing else."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from functools import cache, partial
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from monitor.alerts.other_periods import judge_file
from monitor.alerts.rules import PAGING_RULES
from monitor.config.alerts import Alerts
from monitor.config.model import DEFAULT_MIN_CELL, Model
from monitor.disclosure.masks import Masks
from monitor.disclosure.names import without_names
from monitor.disclosure.requirements import quoting
from monitor.disclosure.rounding import rounded
from monitor.disclosure.small_slices import shown
from monitor.ingest.table import TableSpec
from monitor.reports import forests, method, performance, timelines, workload
from monitor.reports.alert_plots import small_plot
from monitor.reports.burden import burden
from monitor.reports.challengers import challenges
from monitor.reports.changes import change_cards
from monitor.reports.curves import curve_plots
from monitor.reports.explanations import picture
from monitor.reports.file_summary import file_summary
from monitor.reports.gaps import gaps, year_gaps, year_note
from monitor.reports.groups import listing
from monitor.reports.heatmaps import heat_maps
from monitor.reports.inputs import ranked_drift
from monitor.reports.scope import Scope
from monitor.reports.sharing import shareable_snapshot
from monitor.reports.tiers import tier_rows
from monitor.reports.tiles import tiles_of
from monitor.resources import resource_folder, version
from monitor.results.alerts import incidents
from monitor.results.fingerprint import config_fingerprint
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.results.too_few import is_few, published
from monitor.stats.metrics import METRICS
from monitor.store.revisions import Revision
from monitor.text import interim, words
from monitor.text.advice import for_clinicians, what_to_do
from monitor.text.alerts import (
    ENDINGS,
    acknowledgement_text,
    alert_title,
    evidence_text,
    place_of,
    rule_title,
    silence_notes,
)
from monitor.text.briefing import briefing
from monitor.text.explanations import standing_lede, standing_text
from monitor.text.outcomes import every_score_definition, funnel_rows
from monitor.text.requirements import LEGEND, Table
from monitor.text.status import noise_text
from monitor.text.verdict import verdict


def render_report(
    model: Model,
    snapshot: Snapshot,
    *,
    revised: Sequence[Revision] = (),
    focus: Slice | None = None,
    shareable: bool = False,
    link: Callable[[Slice], str] | None = None,
    alert_link: Callable[[str], str] | None = None,
) -> str:
    """With `focus`, no other slice is on the page. `alert_link` gives an address from an id."""
    full = Scope.of(model, snapshot, focus)
    if shareable:
        revised = ()  # two revisions often differ by a few rows
    seen = shareable_snapshot(model, snapshot) if shareable else snapshot
    scope = Scope.of(model, seen, focus)
    funnel = funnel_rows(full.snapshot.windows) if scope.key == OVERALL else {}
    return _render(
        "model",
        scope,
        model=model,
        verdict=verdict(model, seen, focus),
        requirements=Table.of(seen),
        outdated=config_fingerprint(model) != snapshot.config_fingerprint,
        as_of=method.as_of(model, scope),
        coverage=method.coverage(model, scope),
        method=method.method(model, scope) | (method.ROUNDING if shareable else {}),
        told=partial(briefing, model, seen, focus=focus),
        clinicians=for_clinicians(model, seen, focus),
        advice=what_to_do(model, seen, focus),
        revised=[revision for revision in revised if revision.slice == scope.key],
        under_floor=scope.under_the_floor,
        year_note=year_note(scope),
        firing=incidents(scope.snapshot.firing),
        resolved=incidents(scope.snapshot.ended),
        moments=timelines.moments(scope),
        trends=timelines.timelines(scope, "outcomes"),
        noise=noise_text(
            model, [c for c in scope.snapshot.status.detections if c.slice == scope.key]
        ),
        drift=ranked_drift(scope),
        explained=[
            (incident.lead, found)
            for incident in incidents(scope.snapshot.firing)
            if (found := scope.snapshot.status.explanation_of(incident.lead))
        ],
        workload=workload.workload_plots(scope),
        delays=timelines.timelines(scope, "delays"),
        challenges=challenges(scope),
        tiers=tier_rows(scope),
        changes=change_cards(scope.snapshot.status.changes, scope.key),
        funnel={name: rounded(n) for name, n in funnel.items()} if shareable else funnel,
        shareable=shareable,
        link=link,
        alert_link=alert_link,
    )


def render_evaluation(
    name: str, spec: TableSpec, period: Period, today: date, floors: Alerts
) -> str:
    """The sections that apply to one file, which has no dates."""
    undated = datetime.min.replace(tzinfo=UTC)
    # There is no store to keep a secret, but whoever lacks the file lacks its fingerprint too.
    masked = Masks(period.fingerprint.encode(), DEFAULT_MIN_CELL, [period]).published(period)
    snapshot = Snapshot(
        name,
        undated,
        "",
        version(),
        trailing=shown(masked),
        findings=period.findings,
        status=without_names(quoting(judge_file(period, floors), shown(masked)), masked.unnamed),
    )
    unit = "stay" if spec.stays else "row"
    scope = Scope(snapshot, spec.score_kind, unit=unit, floors=floors.floors)
    positive = "" if spec.positive is None else f' being "{spec.positive}"'
    unlabelled = "allowed for by weights" if scope.is_weighted else "left out of it"
    how = {
        "Outcome": every_score_definition(spec.stays.rules)
        if spec.stays
        else f'The column "{spec.label}"{positive}. Rows with no label are {unlabelled}.',
        "Score": f'The column "{spec.score}". {method.SCORE_KINDS[spec.score_kind]}'
        if spec.score
        else method.NO_SCORE,
        "Threshold": f'Flags are as recorded in "{spec.extra["flag"].name}".'
        if "flag" in spec.extra
        else f"A score of {spec.threshold:.15g} or more is a flag, as given.",
        "Intervals": method.intervals(scope, bool(spec.subject)),
        "Small groups": method.small_groups(scope, DEFAULT_MIN_CELL),
        "Version": f"riskwatch {snapshot.version}.",
    }
    summary = file_summary(scope)
    table = Table(snapshot.status.requirements, "file")
    return _render(
        "file", scope, method=how, summary=summary, requirements=table, today=today, link=None
    )


def _render(template: str, scope: Scope, **more: Any) -> str:
    groups = listing(scope)
    return (
        templates()
        .get_template(f"report/{template}.html")
        .render(
            scope=scope,
            snapshot=scope.snapshot,
            tiles=tiles_of(scope),
            groups=groups,
            troubles=scope.badges,
            forest=groups and forests.group_columns(scope, groups),
            gaps=groups and gaps(scope, groups),
            burden=burden(scope, groups),
            year_gaps=year_gaps(scope),
            heat_maps=groups and heat_maps(scope, groups),
            hundreds=performance.hundreds(scope),
            curves=curve_plots(scope),
            metric_rows=performance.metric_rows(scope),
            glossary=method.glossary(scope),
            **more,
        )
    )


@cache
def templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(resource_folder("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        anchor="",  # goes before an id, on a page that has several models
        say=words,
        interim=interim,
        rule_title=rule_title,
        paging_rules=PAGING_RULES,
        alert_title=alert_title,
        place_of=place_of,
        briefing=briefing,
        METRICS=METRICS,
        ENDINGS=ENDINGS,
        REQUIREMENTS_LEGEND=LEGEND,
        acknowledgement_text=acknowledgement_text,
        evidence_text=evidence_text,
        silence_notes=silence_notes,
        OVERALL=OVERALL,
        sparkline=timelines.sparkline,
        small_plot=small_plot,
        published=published,
        explanation_picture=picture,
        standing_lede=standing_lede,
        standing_text=standing_text,
    )
    environment.tests["few"] = is_few
    return environment
