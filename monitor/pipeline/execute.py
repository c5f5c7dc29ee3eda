"""Carrying out a plan. This reads the source, and writes nothing."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from monitor.alerts.rules.feeds.faults import feed_faults
from monitor.ingest import refusals
from monitor.ingest.lookalikes import groups_respelled
from monitor.ingest.reader import NO_TIME_FINDING
from monitor.measure.partitions import check_slice_count
from monitor.pipeline.jobs import Job, make_jobs
from monitor.pipeline.pairing import with_promising_pairs
from monitor.pipeline.plan import Fate, Hold, Plan, Read
from monitor.pipeline.tasks import JobResults, do_job
from monitor.pipeline.workers import Workers
from monitor.results.counts import ReferenceProfile
from monitor.results.periods import Finding, Kind, Period, Window, merge_findings
from monitor.results.slices import Slice
from monitor.results.snapshot import RunState
from monitor.results.soundness import FeedFault

Progress = Callable[[int, int], None]  # windows done, windows to do


@dataclass(frozen=True)
class Results:
    windows: Sequence[Period]  # all that now stand, oldest first
    pools: Sequence[Period]
    measured: Sequence[Period]  # those of them that are new in this run
    faults: Sequence[FeedFault]
    state: RunState
    findings: tuple[Finding, ...]
    read: JobResults


def execute(
    plan: Plan, workers: Workers, progress: Progress, pockets: Collection[Slice] = ()
) -> Results:
    """`pockets` are those that are firing or accepted."""
    seen = plan.survey
    refusals.refuse_empty_source(seen, plan.stored.values())
    refusals.refuse_timeless_events(seen)
    orders = [plan.profile_order(span) for span in plan.references]
    settled = {o.span: profile for o in orders if not o.windows and (profile := o.result(None))}
    to_measure = {window: Hold(status) for window, status in plan.to_read.items()}
    to_profile = [order for order in orders if order.windows]
    jobs = make_jobs(plan, to_measure, plan.stored, to_profile, plan.likely_pools(), workers.count)

    read = _do(plan, jobs, settled, workers, progress)
    profiles = dict(sorted(read.profiles.items()))
    fates = plan.fates(read.periods)
    windows = {w: p for w, fate in fates.items() if (p := _result(plan, w, fate, read.periods))}
    check_slice_count(key for period in windows.values() for key in period.slices)
    refusals.refuse_unusable_predictions(
        seen, [p or plan.stored[w] for w, p in read.periods.items()]
    )
    refusals.refuse_failed_join(seen, with_predictions(windows.values()))

    state = plan.next_state(profiles, fates)
    faults = feed_faults(plan.model, seen.reader.as_of, list(windows.values()), state)
    pooled = dict(read.pools)
    if held := plan.to_hold(windows.values(), faults):
        known = windows | {w: plan.stored[w] for w in held if w in plan.stored}
        left = [p for w, p in windows.items() if w not in held or held[w].status == "mature"]
        changed = [rule for rule in plan.pools(left) if any(map(rule.span.covers, held))]
        jobs = make_jobs(plan, held, known, (), changed, workers.count)
        again = _do(plan, jobs, profiles, workers, progress)
        windows |= {w: fresh or known[w] for w, fresh in again.periods.items()}
        pooled |= again.pools
    pools = _pools(plan, windows, pooled, workers)
    windows |= with_promising_pairs(plan, profiles, windows, pockets, workers)
    workers.call(partial(refusals.refuse_changed_predictions, seen))

    findings = [
        *(finding for period in windows.values() for finding in period.findings),
        *seen.findings,
        *groups_respelled(windows.values(), plan.model.dimensions),
        Finding(NO_TIME_FINDING, seen.without_time, dropped=True),
        Finding("label with no prediction", sum(state.orphans.values())),
    ]
    kept = set(map(id, [*plan.history.windows, *plan.history.pools]))
    return Results(
        windows=list(windows.values()),
        pools=pools,
        measured=[p for p in (*windows.values(), *pools) if id(p) not in kept],
        faults=faults,
        state=state,
        findings=merge_findings(findings),
        read=read,
    )


def with_predictions(windows: Iterable[Period]) -> list[Period]:
    return [window for window in windows if window.slices]


def _result(plan: Plan, window: Window, fate: Fate, read: Read) -> Period | None:
    if fate == "forget":  # an empty revision, so that no later run brings the old one back
        return Period("window", *window, "mature", plan.stored[window].threshold, {})
    return plan.stored[window] if fate in ("keep", "purged") else read.get(window)


def _do(
    plan: Plan,
    jobs: Sequence[Job],
    profiles: Mapping[Window, ReferenceProfile],
    workers: Workers,
    progress: Progress,
) -> JobResults:
    """A job that makes a profile runs by itself, since the later ones count in its bins."""
    stages = [[job] for job in jobs if job.to_profile] + [[j for j in jobs if not j.to_profile]]
    results = JobResults(profiles=profiles)
    done, total = 0, sum(len(job.to_measure) for job in jobs)
    progress(done, total)
    for stage in stages:
        ready = [replace(job, profiles=results.profiles) for job in stage]
        tasks = [partial(do_job, plan.survey.reader, job) for job in ready]
        for job, part in zip(stage, workers.run(tasks), strict=True):
            results, done = results + part, done + len(job.to_measure)
            progress(done, total)
    return results


def _pools(
    plan: Plan,
    windows: Mapping[Window, Period],
    pooled: Mapping[tuple[Kind, str], Period],
    workers: Workers,
) -> list[Period]:
    """`pooled` were measured along with their windows. Any other that is needed is read now."""
    standing = list(windows.values())
    orders = [(rule, order) for rule in plan.pools(standing) if (order := rule.order(standing))]
    missed = [r for r, o in orders if not o.is_current and (o.kind, o.digest) not in pooled]
    jobs = make_jobs(plan, {}, windows, (), missed, workers.count)
    pooled = {**pooled, **_do(plan, jobs, {}, workers, lambda done, total: None).pools}
    results = (o.stored if o.is_current else o.result(pooled[o.kind, o.digest]) for _, o in orders)
    return list(filter(None, results))
