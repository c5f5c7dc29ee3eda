"""What one slice's own page or email may show."""

from dataclasses import replace

from monitor.results.alerts import Alert
from monitor.results.figures import Blindness, Harm, Loss
from monitor.results.periods import Period
from monitor.results.slices import Slice
from monitor.results.snapshot import Snapshot
from monitor.results.status import MonitorStatus


def only_slice(snapshot: Snapshot, key: Slice) -> Snapshot:
    """Nothing of any other slice is left, so no part of the page can show it."""

    def narrowed(period: Period) -> Period:
        slices = {key: period.slices[key]} if key in period.slices else {}
        advice = period.advice and period.advice.without(period.slices.keys() - {key})
        sites = dict(period.site_thresholds)
        return replace(
            period,
            threshold=sites.get(key.group, period.threshold)
            if key.dimension == "site"
            else period.threshold,
            site_thresholds=(),
            versions=(),
            slices=slices,
            withheld=period.withheld & {key},
            findings=(),
            advice=advice,
            site_findings=(),
            site_scores=(),
            nests=(),
        )

    def own_part(alert: Alert) -> Alert:
        """One input's warning may speak of other sites, and a pocket's figures are of them all."""
        if alert.slice.is_pocket and isinstance(harm := alert.figures, Harm):
            bare = Harm(estimate=None, reference=None, until=harm.until, also=(key,))
            return replace(alert, summary="", figures=bare)
        # It may have spread from a site that has since been mended.
        outbreaks = alert.figures.outbreaks if alert.figures else ()
        others = (*alert.slices, *(place for place, _ in outbreaks))
        is_own = alert.slice == key and not any(other.excludes(key) for other in others)
        if is_own or isinstance(alert.figures, Loss | Blindness):
            return alert
        own = (
            d.summary
            for d in reversed(snapshot.drift)
            if (d.slice, d.feature) == (key, alert.topic)
        )
        return replace(alert, slice=key, summary=next(own, None) or "", figures=None)

    status = snapshot.status
    return replace(
        snapshot.with_periods(narrowed),
        estimates=tuple(e for e in snapshot.estimates if e.slice == key),
        drift=tuple(d for d in snapshot.drift if d.slice == key),
        alerts=tuple(own_part(a) for a in snapshot.alerts if a.covers(key)),
        status=MonitorStatus(
            tuple(c for c in status.detections if c.slice == key),
            tuple(g for g in status.standing_gaps if g.slice == key),
            tuple(d for d in status.distributions if d.slice == key),
            new_slices=tuple(n for n in status.new_slices if n.slice == key),
            switches=tuple(s for s in status.switches if not s.slice.excludes(key)),
            changes=tuple(c.only_in(key) for c in status.changes if c.days_in(key)),
            doubts=tuple(d for d in status.doubts if d.applies_to(key)),
            requirements=tuple(status.requirements_of(key)),
            interim=tuple(one for one in status.interim if one.slice == key),
            verdicts=(status.verdict_on(key),),
            explanations=tuple(one for one in status.explanations if one.slice == key),
            score_effects=tuple(one for one in status.score_effects if one.slice == key),
            suspect_windows=tuple(w for w in status.suspect_windows if not w[0].excludes(key)),
        ),
        findings=(),
    )
