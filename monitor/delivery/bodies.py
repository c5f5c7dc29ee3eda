"""The plain text of a message about alerts or standing gaps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from monitor.config.model import Model
from monitor.results.alerts import Incident
from monitor.results.slices import Slice
from monitor.results.snapshot import Snapshot
from monitor.results.status import StandingGap
from monitor.text.advice import steps_answering
from monitor.text.alerts import related_lines
from monitor.text.briefing import briefing
from monitor.text.meanwhile import Caution, meanwhile


@dataclass(frozen=True)
class Body:
    """Writes the parts of one message. A step that two parts share is given in the first."""

    model: Model
    snapshot: Snapshot
    focus: Slice | None = None  # the site whose channel it goes to
    _given: set[str] = field(default_factory=set)

    def of_incident(self, incident: Incident, url: str | None) -> str:
        """`url` is of the alert's own page, if the web view has a public address."""
        lead = incident.lead
        told = briefing(self.model, self.snapshot, lead, self.focus)
        prefix = "Warning: " if lead.severity == "warning" else ""
        evidence = [f"- {line}" for line in (*told.evidence, *related_lines(incident))]
        command = f"riskwatch ack {lead.id} --note TEXT"
        blocks = (
            [f"{prefix}{told.title}. {told.lead}"],
            list(self._steps(told.clinicians, told.team)),
            ["Evidence:", *evidence] if evidence else [],
            [f"To acknowledge, open {url}", f"Or run: {command}"]
            if url
            else [f"To acknowledge: {command}"],
        )
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def of_gaps(self, gaps: Sequence[StandingGap]) -> list[str]:
        found = [f"Standing gap: {gap.summary}" for gap in gaps]
        if not (lasting := [gap for gap in gaps if gap.lasts]):
            return found
        care = meanwhile(self.model, (Caution.of_rule(gap.rule, gap.slice) for gap in lasting))
        keys = {(gap.rule, gap.slice, "") for gap in lasting}
        steps = self._steps(care, steps_answering(self.model, self.snapshot, keys))
        return [*found, *filter(None, ["\n".join(steps)])]

    def _steps(self, clinicians: str | None, team: Sequence[str]) -> Iterator[str]:
        if clinicians and clinicians not in self._given:
            yield f"For clinicians, in the meantime: {clinicians}"
        if new := [step for step in team if step not in self._given]:
            yield "For the model's team:"
            yield from (f"{n}. {step.replace('`', '')}" for n, step in enumerate(new, start=1))
        elif team:
            yield "The steps above hold for this too."
        self._given.update(filter(None, (clinicians, *team)))
