"""A slice's verdict and advice, as decisions with no digits in them.

They are made once, from exact figures. Sentences are worded from them later, and quote whatever
figures the reader may see, so protecting a small group can never change a decision.
"""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from monitor.results.alerts import AlertKey
from monitor.results.slices import Slice

VerdictState = Literal["healthy", "needs attention", "cannot tell", "not enough data yet"]
# What people may rely on a model for. Both of the others rest on its ranking.
Use = Literal["flags", "risk estimates", "ranking"]
Badge = Literal["page", "blind", "under", "warning", "gap"]
Reason = Literal[
    "failing", "unseen", "check labels", "short", "warning", "silenced",
    "no predictions", "not mature", "no rows", "undecided", "sound",
]  # fmt: skip
# Most urgent first. The first reason that applies gives the verdict.
STATES: dict[Reason, VerdictState] = {
    "failing": "needs attention",
    "unseen": "cannot tell",
    "check labels": "needs attention",
    "short": "needs attention",
    "warning": "needs attention",
    "silenced": "needs attention",
    "no predictions": "not enough data yet",
    "not mature": "not enough data yet",
    "no rows": "not enough data yet",
    "undecided": "not enough data yet",
    "sound": "healthy",
}

Plan = Literal[
    "too few",  # events to try a remedy on
    "proposal",  # one has been worked out, and tried on other rows
    "no gain",  # one has been worked out, and it is no better than doing nothing
    "failed",  # one has been worked out, and it clearly missed its target on other rows
    "try",  # none has been worked out, so the reader is given the command
    "wait",  # the page rests on rows whose outcomes are still due
    "leave",  # the headline figure meets its target
]


StepKind = Literal[
    "take care", "check labels", "labels in doubt", "mend inputs", "undo change", "no outcomes yet",
    "older rows", "remedy", "challengers", "ask the team", "look into", "follows", "lagging",
    "interim",
]  # fmt: skip


@dataclass(frozen=True)
class Remedy:
    """What to try for a page, a standing gap or a missed target."""

    rule: str
    slice: Slice
    plan: Plan
    target: float | None = None  # says which proposal it is
    is_standing: bool = False  # it is for a standing gap
    has_broken_input: bool = False


@dataclass(frozen=True)
class Step:
    """One paragraph of "What to do". The kind "take care" is for clinicians."""

    kind: StepKind
    alerts: tuple[AlertKey, ...] = ()  # those that it quotes
    remedy: Remedy | None = None
    day: date | None = None  # of the change whose outcomes a remedy must wait for
    # The alerts that it is a step for. A gap or a missed target is keyed as its page would be.
    answers: tuple[AlertKey, ...] = ()


@dataclass(frozen=True)
class Verdict:
    slice: Slice
    reason: Reason
    badge: Badge | None = None  # the worst thing known of it, for a table of groups
    unreliable: tuple[tuple[Use, tuple[Slice, ...]], ...] = ()  # for what, and where
    reliable: tuple[Use, ...] = ()  # everywhere else, apart from the exceptions
    is_as_before: bool = False  # its flags are only shown to be as good as they were
    exceptions: tuple[Slice, ...] = ()
    unjudged: tuple[Slice, ...] = ()  # groups with a requirement that is undecided
    failing_at: tuple[Slice, ...] = ()
    # The alert that leads each incident, most urgent first.
    firing: tuple[AlertKey, ...] = ()
    silenced: tuple[AlertKey, ...] = ()
    inherited: tuple[
        AlertKey, ...
    ] = ()  # pages of a wider slice, which its figures do not rule out
    shortfall: str | None = None  # the rule whose target it misses with no page of its own
    steps: tuple[Step, ...] = ()

    @property
    def state(self) -> VerdictState:
        return STATES[self.reason]
