"""What an alert rests on. These are stored as JSON, so a new field needs a default."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from monitor.results.counts import SCORE_FEATURE
from monitor.results.pockets import Pocket
from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate

Standard = Literal["reference", "earlier reference", "accepted level"]


@dataclass(frozen=True)
class Switch:
    """From one version of the model to another, at a site or everywhere."""

    day: date
    slice: Slice
    old: str
    new: str


@dataclass(frozen=True, kw_only=True)
class _Common:
    """What every kind of figures has."""

    switches: tuple[Switch, ...] = ()  # near its start, and any that has since undone those
    changes: tuple[tuple[date, str], ...] = ()  # recorded near its start, with their notes
    also: tuple[Slice, ...] = ()  # the other slices that one input's or feed's warning stands for
    outbreaks: tuple[tuple[Slice, date], ...] = ()  # if it spread: where it showed, and when


@dataclass(frozen=True)
class CaseMix:
    """A change, split into what a shift between a dimension's groups explains and the rest."""

    dimension: str
    between: Estimate
    within: Estimate


@dataclass(frozen=True)
class Headline:
    """A figure of the newest mature windows, as the tiles and tables give it."""

    estimate: Estimate
    start: date
    end: date


@dataclass(frozen=True, kw_only=True)
class Harm(_Common):
    """Of a page: its metric over the windows that were bad."""

    kind: Literal["harm"] = "harm"
    estimate: Estimate | None
    reference: float | None  # None if the slice has none
    until: date
    standard: Standard = "reference"  # what `reference` is of
    evidence: tuple[tuple[date, float], ...] = ()  # by window, as a share of the firing level
    accepted_until: date | None = None  # if an acceptance of it has run out
    floor: float | None = None
    predicted: float | None = None  # by its own scores, for a slice that is new
    leaves_out_new: bool = False  # sites and groups, which are judged by themselves
    scores_moved: date | None = None  # if the test that starts where they moved raised it
    is_weighted: bool = False  # for labels that are sampled, or patients who are lost
    suspect_labels: bool = False  # outcomes that are missing would look the same
    events: float | None = None  # missed beyond the usual, or more or fewer than predicted
    is_projected: bool = False  # `events` takes in windows whose labels are still due
    events_counted: float | None = None  # the part of those that is in complete windows
    spares: tuple[Slice, ...] = ()  # parts of its slice whose own figures rule the fault out
    labels: Literal["all in", "some due", "suggest recovery"] = "all in"
    within: int | None = None  # the days of an interim horizon, if only those events count
    case_mix: CaseMix | None = None
    missing_inputs: tuple[str, ...] = ()
    drifted_inputs: tuple[str, ...] | None = None  # None where drift is not watched
    parted_inputs: tuple[str, ...] = ()  # that may be the cause of a warning of joint drift
    headline: Headline | None = None  # if it lies within the bad stretch; then it is the one quoted
    pocket: Pocket | None = None  # if its slice is one

    @property
    def moved_inputs(self) -> tuple[str, ...]:
        """Every input that a warning was about when the page began."""
        every = (*self.missing_inputs, *(self.drifted_inputs or ()), *self.parted_inputs)
        return tuple(name for name in dict.fromkeys(every) if name != SCORE_FEATURE)


@dataclass(frozen=True, kw_only=True)
class Departure(_Common):
    """Of a warning: a figure against its usual value or its limit."""

    kind: Literal["departure"] = "departure"
    window: date  # the newest in which the rule was met
    estimate: Estimate  # without a value where the slice is withheld
    against: float | None
    is_higher: bool
    rows: float | None = None
    metric: str | None = None  # where the rule has several
    days: tuple[date, date] | None = None  # the first and last, if it rests on days and no window


@dataclass(frozen=True)
class ShareMove:
    """Of the rows in one bin, or over one edge. The shares are None where they are too few."""

    label: str
    before: float | None
    after: float | None
    is_new: bool = False  # the bin of new and rare values


@dataclass(frozen=True)
class Movement:
    """How a distribution moved. Only "bins" has two moves: the one that rose, and that fell."""

    way: Literal["missing", "higher", "lower", "bins"]
    moves: tuple[ShareMove, ...]
    new_names: tuple[str, ...] | None = None  # None for a number


@dataclass(frozen=True, kw_only=True)
class Shift(_Common):
    """Of a drift warning."""

    kind: Literal["shift"] = "shift"
    window: date
    movement: Movement


@dataclass(frozen=True, kw_only=True)
class Relation(_Common):
    """Of a warning that an input no longer goes with some others as it did."""

    kind: Literal["relation"] = "relation"
    window: date
    partners: tuple[str, ...]  # the one whose relation moved most comes first
    way: Literal["weaker", "stronger", "other"]


@dataclass(frozen=True, kw_only=True)
class Silence(_Common):
    """Of a feed that has stopped."""

    kind: Literal["silence"] = "silence"
    last_day: date | None
    rows: float  # predictions that are usual in a day, or events that were due
    resumed: date | None = None
    first_held: date | None = None  # the first window that lacks labels


@dataclass(frozen=True, kw_only=True)
class Loss(_Common):
    """Of a feed that half works: `count` rows or events among `among`, where `usual` was due."""

    kind: Literal["loss"] = "loss"
    since: date
    until: date | None
    count: float
    among: float
    usual: float
    arm: Literal["flagged", "unflagged"] | None = None  # if only its events are short
    reason: str = ""  # the finding, for faulty rows
    is_held: bool = False  # the windows that lack those labels
    is_in_whole_days: bool = False  # most of it is of days that had no row at all


@dataclass(frozen=True, kw_only=True)
class Blindness(_Common):
    """Of a page that says that nothing can be seen."""

    kind: Literal["blindness"] = "blindness"
    since: date
    feed: Silence | Loss | None = None
    error: str | None = None  # of the newest run, if it is the runs that fail

    @property
    def lacks_labels(self) -> bool:
        feed = self.feed
        return feed.is_held if isinstance(feed, Loss) else bool(feed and feed.first_held)


Figures = Annotated[
    Harm | Departure | Shift | Relation | Silence | Loss | Blindness, Field(discriminator="kind")
]
