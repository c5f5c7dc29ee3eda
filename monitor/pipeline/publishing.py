"""The last step before a run stores its assessment: protect small groups, and then word it."""

from collections.abc import Sequence
from typing import NamedTuple

from monitor.alerts.incidents.headline import with_headline
from monitor.alerts.rules import RULES
from monitor.config.model import Model
from monitor.disclosure.assessment import disclosed
from monitor.disclosure.digits import Digits
from monitor.disclosure.masks import Mask, Masks
from monitor.disclosure.names import without_names
from monitor.results.assessment import Assessment
from monitor.results.periods import Period
from monitor.store.periods import PeriodKey, key_of
from monitor.text.status import in_words


class Publication(NamedTuple):
    assessment: Assessment
    masks: dict[PeriodKey, Mask]


def publish(
    model: Model,
    secret: bytes,
    judged: Assessment,
    periods: Sequence[Period],
    earlier_windows: Sequence[Period],
) -> Publication:
    """`periods` are the exact windows and pools that were judged."""
    masking = Masks(secret, model.min_cell, periods, earlier_windows)
    masks = {key_of(period): masking.of(period) for period in periods}
    pairs = [(period, masks[key_of(period)].applied_to(period)) for period in periods]
    pools = {shown.kind: shown for _, shown in pairs}
    said = disclosed(Digits(model, RULES, secret, pairs), judged)
    said = with_headline(said, pools.get("trailing"), pools.get("year"))
    return Publication(in_words(model, without_names(said, masking.unnamed)), masks)
