"""Drift and its bins, which count the same patients as the slices do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from monitor.disclosure.coarsening import coarse_distribution
from monitor.disclosure.digits import REFERENCE, Digits
from monitor.disclosure.rounding import in_twentieths, rounded_share
from monitor.disclosure.small_slices import is_too_small
from monitor.results.figures import Movement, ShareMove
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import Distribution, Drift


def disclosed_drift(digits: Digits, drift: Drift) -> Drift:
    key, start, feature, rows = drift.slice, drift.window_start, drift.feature, drift.rows
    movement = drift.movement and disclosed_movement(digits, drift.movement, key, feature, rows)
    if digits.is_exact(key, feature):
        return replace(drift, movement=movement) if movement else drift

    def share(exact: float, among: int, *when: object) -> float:
        return rounded_share(digits.share(exact, among, key, feature, *when), among) or 0.0

    return replace(
        drift,
        movement=movement,
        # With all of their digits, these two could be solved for the count in each bin.
        psi=round(drift.psi, 2),
        p_value=float(f"{drift.p_value:.1g}"),
        rows=rows if digits.is_exact(key) else digits.count(rows, start, key, "predictions"),
        missing_share=share(drift.missing_share, rows, start),
        reference_missing_share=share(drift.reference_missing_share, _before(digits, key) or rows),
    )


def disclosed_movement(
    digits: Digits, movement: Movement, key: Slice, feature: str, rows: int
) -> Movement:
    def disclosed(move: ShareMove) -> ShareMove:
        if move.before is None or move.after is None:
            return move
        if movement.way == "bins" and is_too_small(round(move.after * rows), digits.model.min_cell):
            return replace(move, before=None, after=None)
        if digits.is_exact(key, feature):
            return move
        return replace(move, before=in_twentieths(move.before), after=in_twentieths(move.after))

    return replace(movement, moves=tuple(map(disclosed, movement.moves)))


def disclosed_distributions(
    digits: Digits, distributions: Sequence[Distribution], drift: Sequence[Drift]
) -> Iterator[Distribution]:
    model, newest_rows = digits.model, {(one.slice, one.feature): one.rows for one in drift}
    case_mix = {column for columns in model.dimensions.values() for column in columns}
    for shares in distributions:
        key, feature, rows = (
            shares.slice,
            shares.feature,
            newest_rows.get((shares.slice, shares.feature)),
        )
        # Within a slice, the case mix is a table of cells that no one has checked for size.
        if not (rows and digits.shown(digits.newest, key)) or (
            feature in case_mix and key != OVERALL
        ):
            continue
        has_a_rare_value = feature in {*model.features.categorical, *case_mix} and any(
            is_too_small(round(share * rows), model.min_cell) for share in shares.current
        )
        if digits.is_exact(key, feature) and not has_a_rare_value:
            yield shares
            continue
        before = _before(digits, key) or rows
        reference, current = (
            [digits.share(s, among, key, feature, when, at) for at, s in enumerate(of_bins)]
            for of_bins, among, when in (
                (shares.reference, before, REFERENCE),
                (shares.current, rows, digits.newest),
            )
        )
        yield coarse_distribution(
            replace(shares, reference=reference, current=current), before, rows
        )


def _before(digits: Digits, key: Slice) -> int | None:
    """The slice's rows in the reference. None until the reference's labels are in."""
    result = digits.exact(REFERENCE, key)
    return result.predictions if result else None
