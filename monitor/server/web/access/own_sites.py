"""A model's results with nothing left in them but some sites' own."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from monitor.reports.focus import only_slice
from monitor.results.alerts import Alert
from monitor.results.periods import Period
from monitor.results.slices import Slice
from monitor.results.snapshot import Snapshot
from monitor.results.status import MonitorStatus

IsOwn = Callable[[Slice], bool]


def only_sites(snapshot: Snapshot, sites: Sequence[Slice]) -> Snapshot:
    """With the subgroups inside them, such as the women at West.

    Each part is built anew and not copied, so a field that is added later is left out until it is
    added here too.
    """
    is_own = cache(lambda key: any(site.contains(key) for site in sites))
    status = snapshot.status
    own = Snapshot(
        snapshot.model,
        snapshot.as_of,
        snapshot.config_fingerprint,
        snapshot.version,
        windows=snapshot.windows,
        trailing=snapshot.trailing,
        reference=snapshot.reference,
        year=snapshot.year,
        estimates=tuple(one for one in snapshot.estimates if is_own(one.slice)),
        drift=tuple(one for one in snapshot.drift if is_own(one.slice)),
        status=MonitorStatus(
            standing_gaps=tuple(one for one in status.standing_gaps if is_own(one.slice)),
            requirements=tuple(one for one in status.requirements if is_own(one.slice)),
            explanations=tuple(one for one in status.explanations if is_own(one.slice)),
            score_effects=tuple(one for one in status.score_effects if is_own(one.slice)),
            interim=tuple(one for one in status.interim if is_own(one.slice)),
            verdicts=tuple(one for one in status.verdicts if is_own(one.slice)),
            changes=tuple(
                change.only_in(*sites)
                for change in status.changes
                if any(map(change.days_in, sites))
            ),
            suspect_windows=tuple(
                (feed, start)
                for feed, start in status.suspect_windows
                if not all(map(feed.excludes, sites))
            ),
        ),
        runs=snapshot.runs,
        days_old=snapshot.days_old,
    ).with_periods(lambda period: _period(period, is_own))
    alerts = (_alert(own, alert, is_own) for alert in snapshot.alerts)
    return replace(own, alerts=tuple(filter(None, alerts)))


def _period(period: Period, is_own: IsOwn) -> Period:
    return Period(
        period.kind,
        period.start,
        period.end,
        period.status,
        threshold=None,
        slices={key: result for key, result in period.slices.items() if is_own(key)},
        withheld=frozenset(filter(is_own, period.withheld)),
        held_sites=tuple(site for site in period.held_sites if is_own(Slice("site", site))),
    )


def _alert(own: Snapshot, alert: Alert, is_own: IsOwn) -> Alert | None:
    """As the site's report tells it. The notes of the model's team may be about other sites."""
    if (key := next(filter(is_own, alert.slices), None)) is None:
        return None
    drift = tuple(one for one in own.drift if one.feature == alert.topic) if alert.topic else ()
    alone = Snapshot(own.model, own.as_of, "", "", drift=drift, alerts=(alert,))
    (told,) = only_slice(alone, key).alerts
    seen = tuple(
        event if event.site else event._replace(text="")
        for event in alert.acknowledgements
        if event.site is None or is_own(Slice("site", event.site))
    )
    note = next((event.text for event in reversed(seen) if event.text), None)
    return replace(told, acknowledgements=seen, note=note)
