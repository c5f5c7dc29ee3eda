"""Checks of one model against its data, read just as a run would read it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from math import ceil
from statistics import median

import numpy as np
import pandas as pd

from monitor.alerts.rules import check_rule_names
from monitor.config.model import Model
from monitor.config.root import Config
from monitor.disclosure.small_slices import is_too_small
from monitor.errors import InputError, RiskwatchError, safe_to_show
from monitor.ingest.episodes import AFTER_THE_EVENT
from monitor.ingest.flagging import contradicted_sites
from monitor.ingest.labels import NEITHER
from monitor.ingest.lookalikes import groups_that_look_alike
from monitor.ingest.reader import NO_TIME_FINDING
from monitor.ingest.rows import exempt_rows, sites_of
from monitor.ingest.survey import Survey, survey
from monitor.measure.partitions import partition
from monitor.measure.weights import lost_rows, weigh
from monitor.onboarding.check_labels import check_horizon, check_long_horizon, check_weights
from monitor.onboarding.check_pockets import check_pockets
from monitor.onboarding.check_requirements import check_requirements
from monitor.onboarding.check_run import check_run
from monitor.onboarding.check_tables import check_tables
from monitor.onboarding.checks import Check, failed, ok, warning
from monitor.pipeline.first_weeks import with_reference
from monitor.pipeline.plan import Plan
from monitor.pipeline.workers import Workers
from monitor.results.calendar import DAY, Calendar
from monitor.results.periods import SliceResult, Window
from monitor.results.slices import Slice
from monitor.results.too_few import has_too_few
from monitor.sources.opening import forget_files, label_layout, open_table, prediction_layout
from monitor.stats.measure import FEW, support
from monitor.stats.sample import UNKNOWN
from monitor.stats.thresholds import shortened
from monitor.store.database import Store
from monitor.store.models import NO_HISTORY, History, load_history
from monitor.text.words import counted

_TOLERATED = 0.05  # of labels that are late or have no prediction
_TRAILING_OFF = 0.25  # of the usual rows in a window
_WINDOWS = 12  # the newest mature ones cannot yet show how late a label can be
_NAMED_SLICES = 8
_NAME_THE_VALUE = ' Say what it means, in "positive", "negative", "pending" or "ignore".'


def check_model(
    config: Config, model: Model, store: Store, workers: Workers, now: datetime
) -> Iterator[Check]:
    try:
        check_rule_names(model)
        opened = list(_columns(model))
        yield from opened
        if all(result.level == "ok" for result in opened):
            plan = with_reference(Plan(survey(model, now), _history(store, model), None))
            yield from _data(plan.model, plan.survey)
            yield from check_run(config, plan.survey, plan.history, workers)
            yield from check_tables(model)
    except Exception as error:
        yield failed("data", safe_to_show(error))
    finally:
        forget_files()


def _history(store: Store, model: Model) -> History:
    """Reading an older store would upgrade it, and one that cannot be read has its own check."""
    with suppress(RiskwatchError):
        if store.examine():
            with store.reading() as connection:
                return load_history(connection, model.name, ())
    return NO_HISTORY


def _columns(model: Model) -> Iterator[Check]:
    for topic, source, layout in (
        ("predictions", model.predictions, prediction_layout(model)),
        ("labels", model.labels, label_layout(model)),
    ):
        try:
            with open_table(source, layout) as table:
                yield ok(topic, f"{table.name} can be read, and has every column.")
        except RiskwatchError as error:
            yield failed(topic, error)


def _data(model: Model, seen: Survey) -> Iterator[Check]:
    calendar, now = Calendar.of(model), seen.reader.as_of
    sizes = {window: rows for window, rows in seen.sizes(seen.windows()).items() if rows}
    if not sizes:
        raise InputError(
            "There are no predictions."
            if seen.no_predictions
            else f'No prediction has a time up to now in "{model.predictions.time}". '
            'Check the column, or set "date_format".'
        )
    total = sum(seen.days.values())
    yield ok("history", f"{total:,} predictions, from about {min(seen.days)} to {max(seen.days)}.")
    if seen.without_time:
        yield warning("rows", f"{seen.without_time:,} × {NO_TIME_FINDING} (left out)")
    for finding in seen.findings:
        fate = " (left out)" if finding.dropped else ""
        yield warning("rows", f"{finding.rows:,} × {finding.reason}{fate}.")
    if not model.labels.kind:
        yield _join_rate(model, seen)
    yield _reference(model, sizes, now)
    yield from check_requirements(model, sizes, now)
    yield from check_long_horizon(model, min(sizes), now)
    yield from check_pockets(model)

    if model.predictions.episode:  # an extract trails off in the last scores of its longest stays
        fewest = _TRAILING_OFF * median(sizes.values())
        sizes = {window: rows for window, rows in sizes.items() if rows >= fewest}
    mature = {w: rows for w, rows in sizes.items() if calendar.status(w, now) == "mature"}
    span = _newest_span(seen, mature or sizes)
    rows, sampled = seen.reader.read(span), f"from {span.start} to {span.end - DAY}"
    for finding in [*rows.findings, *groups_that_look_alike(rows.frame, model.dimensions)]:
        fate = " (left out)" if finding.dropped else ""
        level = ok if finding.reason == AFTER_THE_EVENT else warning
        fix = _NAME_THE_VALUE if finding.reason.endswith(NEITHER) else ""
        yield level("rows", f"{finding.rows:,} × {finding.reason}{fate}, {sampled}.{fix}")
    if rows.frame.empty:
        raise InputError(f"No prediction {sampled} can be used.")
    yield _flags(model, rows.frame, sampled)
    yield from _disagreements(model, rows.frame, sampled)
    if model.predictions.intervention:
        yield _care(rows.frame, sampled)
    if not mature:
        partition(rows.frame, model.dimensions)  # refuses an id given as a subgroup
        due = calendar.matures(min(sizes)).date()
        yield warning("outcomes", f"No window is mature before {due}, so these cannot be checked.")
        if model.interim_days:  # they rest on `label_lag` long before any window is mature
            yield _label_delay(model, seen.reader.read(_oldest_span(seen, sizes)).frame)
        return
    weighed = weigh(rows.frame, model)
    yield _outcomes(model, weighed, sampled)
    yield from check_weights(model, weighed, sampled)
    yield _label_delay(model, rows.frame)
    yield from check_horizon(model, rows.frame)
    trailing = seen.spans(dict(list(mature.items())[-model.trailing :]))
    yield _slices(model, (seen.reader.read(part).frame for part in trailing))


def _newest_span(seen: Survey, sizes: dict[Window, int]) -> Window:
    """The fullest stretch of recent windows that can be read at once."""
    recent = dict(list(sizes.items())[-_WINDOWS:])
    batch = max(seen.batches(recent), key=lambda windows: sum(recent[w] for w in windows))
    return Window(batch[0].start, batch[-1].end)


def _oldest_span(seen: Survey, sizes: dict[Window, int]) -> Window:
    return seen.spans(dict(list(sizes.items())[:_WINDOWS]))[0]


def _join_rate(model: Model, seen: Survey) -> Check:
    first, matched = min(seen.days), sum(seen.audit.matched.values())
    # Labels from before the first prediction are not expected to have one.
    orphans = sum(n for day, n in seen.audit.orphans.items() if not date.min < day < first)
    labels = matched + orphans
    if not labels:
        return warning("join", "There is no label yet. Check the table or query of the labels.")
    found = f"{matched:,} of {labels:,} labels ({matched / labels:.1%}) match a prediction."
    theirs = model.labels.id or model.labels.episode or model.labels.subject
    ours = getattr(model.predictions, model.label_key)
    advice = (
        f'{found} Compare how "{theirs}" and the predictions\' "{ours}" are written: 007 is not 7.'
    )
    if not matched:
        return failed("join", InputError(advice))
    if orphans > _TOLERATED * labels:
        return warning("join", f"{advice} If the model does not score everyone, this is expected.")
    return ok("join", found)


def _reference(model: Model, sizes: dict[Window, int], now: datetime) -> Check:
    calendar = Calendar.of(model)
    reference = model.reference_on(calendar.today(now))
    span = calendar.whole_windows(reference) if reference else calendar.first_weeks(sizes)
    if reference is None or reference is model.first_weeks:
        is_in_force = reference and calendar.status(span, now) == "mature"
        return ok(
            "reference",
            f"None is given, so it {'is' if is_in_force else 'will be'} the first {model.window}s, "
            f'{span.start} to {span.end - DAY}. If the model was not sound then, set "reference".',
        )
    rows = sum(n for window, n in sizes.items() if span.start <= window.start < span.end)
    if not rows:
        return warning(
            "reference", f"It holds no prediction. The first is in {min(sizes).start:%B %Y}."
        )
    if calendar.status(span, now) != "mature":
        due = calendar.matures(span).date()
        found = f"Its outcomes are not all due until {due}."
        if model.interim_days:
            return ok("reference", f"{found} Until then, it sets the interim horizons' standard.")
        return warning("reference", f"{found} End it earlier.")
    return ok("reference", f"About {rows:,} predictions, {span.start} to {span.end - DAY}.")


def _counted_rows(model: Model) -> str:
    return "stays" if model.predictions.episode else "predictions"


def _flags(model: Model, frame: pd.DataFrame, sampled: str) -> Check:
    share = frame["flagged"].mean()
    found = f"{share:.1%} of {_counted_rows(model)} {sampled} are flagged."
    if 0 < share < 1:
        return ok("flags", found)
    keys = '"threshold", "score_kind" and "flag"' if model.has_score else '"flag"'
    return warning("flags", f"{found} Check {keys}.")


def _disagreements(model: Model, frame: pd.DataFrame, sampled: str) -> Iterator[Check]:
    for site, share in contradicted_sites(frame, model).items():
        rows = frame[sites_of(frame, model) == site] if site else frame
        if is_too_small(len(rows), model.min_cell):
            continue
        flagged, others = (rows.loc[rows["flagged"] == it, "score"] for it in (True, False))
        place = f" at {site}" if site else ""
        found = f"Flags{place} {sampled} disagree with the threshold for {share:.0%} of the rows "
        found += "that either one flags."
        if flagged.min() > others.max():
            fitting = shortened(float(flagged.min()), rows["score"].to_numpy(), digits=2)
            key = "site_thresholds" if site else "threshold"
            yield warning("flags", f'{found} They follow {fitting:.15g}. Set "{key}".')
        else:
            yield warning("flags", f"{found} They follow no one threshold, so none is printed.")


def _care(frame: pd.DataFrame, sampled: str) -> Check:
    treated = frame.loc[frame["flagged"], "intervention"] == 1
    found = f"{treated.sum():,} of {len(treated):,} flags {sampled} were acted on."
    return ok("care", found) if treated.any() else warning("care", f'{found} Check "intervention".')


def _outcomes(model: Model, frame: pd.DataFrame, sampled: str) -> Check:
    known = frame.loc[frame["outcome"] != UNKNOWN, "outcome"]
    exempt = exempt_rows(frame)
    due = ~lost_rows(frame) if exempt is None else ~lost_rows(frame) & ~exempt
    coverage, events = len(known) / max(due.sum(), 1), int(known.sum())
    is_sample = "one_sided" in frame
    among = f"{len(known):,} {_counted_rows(model)}"
    found = f"{counted(events, 'event')} in {among} with a known outcome, {sampled}."
    if coverage < 0.8 and not (model.labels.kind or is_sample):
        return warning(
            "outcomes",
            f"{found} That is {coverage:.0%} of them all. If a prediction with no label had "
            'no event, select only the events and remove "value".',
        )
    if not events:
        return warning("outcomes", f'{found} Check "horizon", "positive" and the labels\' source.')
    if events > len(known) / 2 and not is_sample:
        fix = 'Check "positive".' if model.labels.value else 'Is every row an event? Set "value".'
        return warning("outcomes", f"{found} That is most of them. {fix}")
    return ok("outcomes", found)


def _label_delay(model: Model, frame: pd.DataFrame) -> Check:
    if not model.labels.recorded:
        return warning("label delay", 'Unknown. Give the labels\' "recorded" to test "label_lag".')
    events = frame[frame["outcome"] == 1]
    since = "the event" if model.labels.time else "the end of the horizon"
    start = events["event"] if model.labels.time else events["time"] + model.horizon
    days = np.maximum((events["known"] - start).dropna().to_numpy() / np.timedelta64(DAY), 0)
    if not len(days):
        return warning("label delay", "Unknown, since no recent event has a time of recording.")
    lag = model.label_lag / DAY
    late = float((days > lag).mean())
    found = f"{late:.1%} of events were recorded over {lag:g} days (label_lag) after {since}."
    if late <= _TOLERATED:
        return ok("label delay", found)
    return warning(
        "label delay",
        f"{found} A window can be judged before they are in. "
        f'label_lag = "{ceil(np.quantile(days, 0.99))}d" would cover 99%.',
    )


def _slices(model: Model, frames: Iterable[pd.DataFrame]) -> Check:
    outcomes: dict[Slice, Counter[int]] = defaultdict(Counter)
    for frame in frames:
        outcome = frame["outcome"].to_numpy()
        for part in partition(frame, model.dimensions):
            for key, rows in zip(part.slices, part.members(), strict=False):
                outcomes[key].update(outcome[rows].tolist())
    # The name of a very small group could identify someone.
    shown = {key: n for key, n in outcomes.items() if not is_too_small(n.total(), model.min_cell)}
    thin = [key.in_words() for key, n in shown.items() if has_too_few(_sized(n))]
    total, unnamed = len(outcomes), len(outcomes) - len(shown)
    if not thin and not unnamed:
        return ok("slices", f"All {total} have enough cases in the newest mature windows.")
    named = thin[:_NAMED_SLICES]
    if len(thin) > len(named):
        named.append(f"{len(thin) - len(named)} more")
    if unnamed:
        named.append(f"{unnamed} under min_cell, which will be withheld")
    return warning(
        "slices",
        f"{len(thin) + unnamed} of {total} have under {FEW} events or non-events in the newest "
        f'mature windows: {"; ".join(named)}. Merge groups, or raise "trailing".',
    )


def _sized(outcomes: Counter[int]) -> SliceResult:
    events, others = outcomes[1], outcomes[0]
    return SliceResult(outcomes.total(), events + others, events, support(events, others), {})
