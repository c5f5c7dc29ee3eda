"""What was found in a pocket: the patients who meet one or two conditions on the inputs."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Estimate

# More events than its scores say, or fewer, or scores that no longer tell its patients apart.
Way = Literal["more", "fewer", "ranking"]


@dataclass(frozen=True)
class Pocket:
    slice: Slice
    way: Way
    start: date
    end: date
    share: float  # of the predictions that it is `among`
    # Observed over predicted events. Its interval allows for all the pockets that were searched.
    ratio: Estimate
    others: float | None  # the same ratio among everyone else
    before: float | None = None  # and in this pocket, in the reference
    recall: float | None = None  # None under care, which lowers it though no more are missed
    recall_before: float | None = None
    events: float | None = None  # that its change has added or taken away; for a ranking, missed
    among: Slice = OVERALL  # the rows that were searched
    step: float | None = None  # what one event adds to the ratio. It is not published
