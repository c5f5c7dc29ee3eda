"""Counting more pairs of inputs, for a model that has too many inputs to count them all."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from monitor.alerts.pockets.promising import LOOKS_BACK, columns_to_pair
from monitor.alerts.pockets.space import PocketSpace
from monitor.config.model import Features
from monitor.ingest.reader import Reader, rows_in
from monitor.ingest.rows import sites_of, without_open_outcomes
from monitor.measure.joint import with_joint_counts
from monitor.measure.partitions import partition
from monitor.measure.weights import weigh
from monitor.pipeline.plan import Plan
from monitor.pipeline.workers import Workers
from monitor.results.counts import SCORE_FEATURE, ReferenceProfile
from monitor.results.periods import Period, Window
from monitor.results.slices import Slice


def with_promising_pairs(
    plan: Plan,
    profiles: Mapping[Window, ReferenceProfile],
    windows: Mapping[Window, Period],
    pockets: Collection[Slice],
    workers: Workers,
) -> dict[Window, Period]:
    """The windows that were counted again. Only the inputs that are to be paired are read."""
    reference = max(profiles, default=None)
    if not (reference and (profile := profiles[reference]).joint):
        return {}
    if len(profile.joint.paired) == len(profile.columns):
        return {}
    counted = {
        w: p for w, p in windows.items() if p.counts and p.counts.joint_key == profile.joint_key
    }
    paired = columns_to_pair(plan.model, profile, reference, list(counted.values()), pockets)
    since = max(windows).end - LOOKS_BACK
    lacking = [
        window
        for window, period in counted.items()
        if period.counts and not set(paired) <= set(period.counts.paired)
        if reference.covers(window) or window.start >= since
    ]
    tasks = []
    for side in ([w for w in lacking if reference.covers(w) == is_in] for is_in in (True, False)):
        for batch in plan.survey.batches(plan.sizes(side), workers.count):
            periods = [counted[window] for window in batch]
            tasks.append(partial(_count_pairs, plan.survey.reader, profile, paired, periods))
    return {period.span: period for found in workers.run(tasks) for period in found}


def _count_pairs(
    reader: Reader, profile: ReferenceProfile, paired: Sequence[str], periods: Sequence[Period]
) -> list[Period]:
    kept = {kind: tuple(n for n in names if n in paired) for kind, names in reader.model.features}
    model = reader.model.model_copy(update={"features": Features(**kept)})
    bins = {name: one for name, one in profile.bins.items() if name in (SCORE_FEATURE, *paired)}
    assert profile.joint
    narrow = replace(
        profile, bins=bins, joint=replace(profile.joint, paired=tuple(paired), related=())
    )
    rows = replace(reader, model=model).read(Window(periods[0].start, periods[-1].end))
    space, found = PocketSpace(profile.columns, paired), []
    for period in periods:
        frame, counts = rows_in(rows, period, model).frame, period.counts
        assert counts and counts.joint is not None
        if len(frame) != period.predictions:  # Its rows are being purged.
            continue
        mature = period.status == "mature"
        held = sites_of(frame, model).isin(period.held_sites).to_numpy()
        frame = weigh(without_open_outcomes(frame), model, held) if mature else frame
        fresh = with_joint_counts(
            counts, frame, partition(frame, model.dimensions), model, narrow, mature, held
        )
        assert fresh.joint is not None
        joint = np.zeros((len(counts.joint), space.cells))
        for source, layout in (
            (fresh.joint, PocketSpace(narrow.columns, paired)),
            (counts.joint, replace(space, paired=counts.paired)),
        ):
            here, there = space.cells_from(layout)
            joint[:, here] = source[:, there]
        found.append(replace(period, counts=replace(counts, joint=joint, paired=list(paired))))
    return found
