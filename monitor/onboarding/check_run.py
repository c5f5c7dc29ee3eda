"""A run that stores nothing: it refuses what a run would, and finds the same faults in feeds."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from monitor.alerts.incidents.versions import find_switches
from monitor.alerts.rules.feeds.effects import doubts, present_faults
from monitor.config.model import Model
from monitor.config.root import Config
from monitor.errors import InputError, did_you_mean
from monitor.ingest.survey import Survey
from monitor.onboarding.check_labels import check_closed_days
from monitor.onboarding.checks import Check, failed, ok, warning
from monitor.pipeline.execute import Results, execute
from monitor.pipeline.plan import Plan
from monitor.pipeline.workers import Workers
from monitor.results.calendar import Calendar
from monitor.results.periods import SliceResult
from monitor.results.slices import OVERALL, Slice
from monitor.results.too_few import published
from monitor.store.models import History
from monitor.text import words
from monitor.text.outcomes import every_score_definition, funnel_rows, readmission_definition
from monitor.text.policy import switch_words
from monitor.text.status import doubt_text

_NEARLY_ALL = 0.9
_TOO_FAR_OFF = 2.0  # in observed over expected, either way
_NO_BETTER_THAN_CHANCE = 0.55  # in ROC-AUC


def check_run(config: Config, seen: Survey, history: History, workers: Workers) -> Iterator[Check]:
    results = execute(Plan(seen, history, None, False), workers, lambda done, total: None)
    model, pools = seen.reader.model, {pool.kind: pool for pool in results.pools}
    yield from _void_labels(results)
    yield from check_closed_days(model, results)
    if model.labels.kind:
        steps = (f"{count:,} {name}" for name, count in funnel_rows(results.windows).items())
        yield ok("stays", "\n".join([readmission_definition(model), *steps]))
    if model.counts_every_score:
        yield ok("stays", every_score_definition(model.stay_rules))
    elif model.predictions.pick == "max":
        yield warning(
            "stays",
            'With pick = "max", an event after the horizon of the highest score counts as none, '
            'and calibration is not watched. pick = "every" has neither limit.',
        )
    if (due := model.card.next_review) and due < seen.reader.today:
        yield warning("card", f'Its review was due on {due}. Make one, and move "next_review".')
    yield from _unknown_names(config, model, {key for w in results.windows for key in w.slices})
    for switch in find_switches(results.windows)[-5:]:
        yield ok("versions", f"{switch_words(switch)} on {switch.day}.")
    if (reference := pools.get("reference")) and reference.slices:
        yield from _too_bad_to_be_true(reference.slices[OVERALL])
    present = present_faults(
        results.faults,
        Calendar.of(model),
        seen.reader.as_of,
        results.windows,
        pools.get("trailing"),
    )
    found = [doubt for doubt in doubts(present, ()) if not doubt.has_gone]
    yield from (warning("feeds", doubt_text(model, doubt)) for doubt in found)
    if not found:
        yield ok("feeds", "No feed has stopped, or is short of rows or outcomes.")


def _unknown_names(config: Config, model: Model, present: Collection[Slice]) -> Iterator[Check]:
    capacity = model.alerts.capacity
    channels = [c for c in config.channels if c.models is None or model.name in c.models]
    sites: dict[str, Iterable[str]] = {
        "site_thresholds": [
            *model.site_thresholds,
            *(s for c in model.changes for s in c.site_thresholds or ()),
        ],
        "capacity": capacity if isinstance(capacity, dict) else (),
        "report": model.report.sites,
        "silences": [silence.site for silence in model.silences if silence.site],
        **{f'channel "{channel.name}"': channel.sites or () for channel in channels},
    }
    named = [(place, Slice("site", site)) for place, names in sites.items() for site in names]
    named += [("accepted", Slice(one.dimension, one.group)) for one in model.accepted]
    for place, key in dict.fromkeys(named):
        if key not in present:
            hint = did_you_mean(
                key.group, [k.group for k in present if k.dimension == key.dimension]
            )
            yield warning(
                "sites", f'{place} names {key.dimension} "{key.group}", which the data lacks.{hint}'
            )


def _void_labels(results: Results) -> Iterator[Check]:
    void: Counter[str] = Counter()
    usable = 0
    for window in results.windows:
        dropped = {finding.reason for finding in window.findings if finding.dropped}
        for finding in window.site_findings:
            void[finding.reason] += finding.rows * (
                finding.blinds and finding.reason not in dropped
            )
        if window.counts:
            usable += int(max(window.counts.arrivals[0].sum(), window.counts.events[0].sum()))
    if void.total() > _NEARLY_ALL * (void.total() + usable):
        ((reason, rows),) = void.most_common(1)
        found = f"Nearly all labels are void: {rows:,} × {reason}, and {usable:,} can be used."
        fix = 'Check the labels\' "time", "recorded" and "value", and both tables\' time zones.'
        yield failed("outcomes", InputError(f"{found} {fix}"))


def _too_bad_to_be_true(reference: SliceResult) -> Iterator[Check]:
    """Every later window is held to the reference, so a mistake in it would never page."""
    ratio, ranking = (published(reference, name) for name in ("observed_expected", "roc_auc"))
    doubt = "A model this wrong is rarely deployed, so a mistake in the labels is likelier."
    if ratio.value is not None and not ratio.bounds[0] <= 1 <= ratio.bounds[1]:
        found = f"Its observed over expected is {words.with_interval(ratio)}. {doubt}"
        if ratio.value > _TOO_FAR_OFF:
            fix = 'Do they hold planned returns, transfers or non-events? Is "horizon" too long?'
            yield warning("reference", f"{found} {fix}")
        elif ratio.value < 1 / _TOO_FAR_OFF:
            yield warning("reference", f'{found} Are some left out? Is "horizon" too short?')
    if ranking.value is not None and ranking.bounds[1] < _NO_BETTER_THAN_CHANCE:
        found = f"Its ROC-AUC is {words.with_interval(ranking)}. {doubt}"
        yield warning("reference", f'{found} Check "positive", and the ids that join the tables.')
