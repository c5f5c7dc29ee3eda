"""The run: survey, plan, measure and judge, then store and notify in one transaction."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial

from monitor.alerts.facts import Facts
from monitor.alerts.judge import judge, metrics_needed
from monitor.alerts.lifecycle.record import record_alerts
from monitor.alerts.rules import check_rule_names
from monitor.config.model import Model
from monitor.config.root import Config
from monitor.delivery.notices import announce
from monitor.errors import RiskwatchError, safe_to_show
from monitor.ingest.survey import survey
from monitor.measure.year import year_pool
from monitor.pipeline.departures import close_departed_models
from monitor.pipeline.execute import Progress, execute, with_predictions
from monitor.pipeline.first_weeks import with_reference
from monitor.pipeline.plan import Depth, Plan, settled_stretch
from monitor.pipeline.publishing import publish
from monitor.pipeline.telling import tell_of_failure
from monitor.pipeline.timing import in_utc, is_full_read_due, refuse_going_back
from monitor.pipeline.workers import Workers, on_one_thread, start_workers
from monitor.results.snapshot import Run
from monitor.sources.opening import forget_files
from monitor.stats.shares import COUNTS
from monitor.store.alerts import load_alerts
from monitor.store.database import Store
from monitor.store.derived import save_drift, save_estimates
from monitor.store.homes import save_home
from monitor.store.models import load_history, save_model
from monitor.store.periods import save_periods
from monitor.store.published import load_secret, save_published
from monitor.store.runs import finish_run, start_run


def _ignore_progress(model: str, done: int, total: int) -> None:
    return None


@dataclass(frozen=True)
class RunOptions:
    # By default, the moment that each model's run begins. Without a zone, it is in the model's.
    as_of: datetime | None = None
    full: bool | None = None  # read all of history; by default, if that was last done a day ago
    workers: int | None = None  # by default, as the config says
    wait: bool = True  # for another process that is running the model; else the error is Busy
    progress: Callable[[str, int, int], None] = _ignore_progress
    forget_purged: bool = False  # drop the results of rows that are no longer in the source


def run_models(
    config: Config, models: Sequence[Model], store: Store, options: RunOptions
) -> dict[str, Run | RiskwatchError]:
    """By model. One that fails does not stop the others."""
    service = config.service
    cluster = None if options.workers else service.dask_scheduler
    with start_workers(options.workers or service.workers, cluster) as workers:
        attempt = partial(_attempt, config, store, options, workers)
        if workers.count == 1:
            outcomes = [attempt(model) for model in models]
        else:
            with ThreadPoolExecutor(min(workers.count, 8)) as threads:
                outcomes = list(threads.map(attempt, models))
    # A run into the past was refused, and must change nothing at all.
    if options.as_of is None or any(isinstance(outcome, Run) for outcome in outcomes):
        close_departed_models(config, store, datetime.now(UTC))
    return {model.name: outcome for model, outcome in zip(models, outcomes, strict=True)}


def _attempt(
    config: Config, store: Store, options: RunOptions, workers: Workers, model: Model
) -> Run | RiskwatchError:
    try:
        with store.lock(model.name, options.wait):
            run_id, as_of, depth = _begin(config, model, store, options)
            try:
                progress = partial(options.progress, model.name)
                return _run(config, model, store, run_id, as_of, depth, workers, progress)
            except Exception as error:
                failure = safe_to_show(error)
                with suppress(RiskwatchError), store.writing() as connection:
                    finish_run(connection, run_id, "failed", datetime.now(UTC), error=str(failure))
                    tell_of_failure(connection, config, model, as_of)
                return failure
    except RiskwatchError as error:
        return error
    finally:
        forget_files()


def _begin(
    config: Config, model: Model, store: Store, options: RunOptions
) -> tuple[int, datetime, Depth]:
    """Logs the run, and gives its id. A run that is refused is not logged, so it is no failure."""
    now = datetime.now(UTC)
    as_of = in_utc(model, options.as_of or now)
    with store.writing() as connection:
        if options.as_of:  # A run as of now always goes ahead, even if a clock has been put back.
            refuse_going_back(connection, model, as_of)
        full = options.full
        if full is None:
            full = is_full_read_due(connection, model.name, as_of, now)
        depth: Depth = "forget_purged" if options.forget_purged else "full" if full else "recent"
        save_home(connection, model.name, config.home, now)
        return start_run(connection, model.name, as_of, now, depth != "recent"), as_of, depth


def _run(
    config: Config,
    model: Model,
    store: Store,
    run_id: int,
    as_of: datetime,
    depth: Depth,
    workers: Workers,
    progress: Progress,
) -> Run:
    check_rule_names(model)
    with store.reading() as connection:
        history = load_history(connection, model.name, {*metrics_needed(model), *COUNTS})
        known = load_alerts(connection, model.name)
        secret = load_secret(connection, model.name)
    settled = settled_stretch(model, history, as_of, depth)
    seen = workers.call(partial(survey, model, as_of, settled, history.state.has_repeats))
    plan = with_reference(Plan(seen, history, settled, depth == "forget_purged"))
    told = [a.slice for a in known if a.slice.is_pocket and a.state in ("firing", "accepted")]
    model, results = plan.model, execute(plan, workers, progress, told)

    last_year = year_pool(model, with_predictions(results.windows), results.pools, as_of)
    year = [last_year] if last_year else []
    standing = [*results.windows, *results.pools, *year]
    pools = {period.kind: period for period in standing}
    facts = Facts(
        model=model,
        as_of=as_of,
        windows=with_predictions(results.windows),
        reference=pools.get("reference"),
        trailing=pools.get("trailing"),
        year=pools.get("year"),
        profiles=dict(results.state.profiles),
        faults=results.faults,
        firing=[alert for alert in known if alert.state == "firing"],
        pockets=[alert for alert in known if alert.slice.is_pocket],
        purged_windows=len(results.state.purged),
    )
    since = settled.end if settled else date.min
    judged = on_one_thread(partial(judge, facts, since))
    judged, masks = publish(model, secret, judged, standing, history.windows)

    with store.writing() as connection:
        revised = save_periods(connection, model.name, run_id, [*results.measured, *year], standing)
        save_published(connection, model.name, masks)
        save_estimates(connection, model.name, judged.estimates)
        save_drift(connection, model.name, judged.drift, since)
        save_model(connection, model, as_of, results.findings, judged.status, results.state)
        record_alerts(connection, model.name, judged.alerts, as_of, facts.today)
        announce(connection, config, model, judged.status, as_of, datetime.now(UTC))
        return finish_run(
            connection,
            run_id,
            "succeeded",
            datetime.now(UTC),
            is_full=settled is None,
            rows_read=results.read.rows_read,
            rows_dropped=results.read.rows_dropped + seen.without_time,
            windows_read=len(results.read.periods),
            windows_revised=sum(period.kind == "window" for period in revised),
        )
