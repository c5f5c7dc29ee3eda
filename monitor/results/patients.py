"""How many distinct patients a slice is about. These private counts decide what is hidden."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

# Counting stops here, far above any usual `min_cell`, so that a large slice costs almost nothing.
PLENTY = 1000
# Each patient of a small slice sets one of this many marks. One person in 256 shares each mark, so
# it is no id. Two of eleven patients share one in a fifth of groups, which only ever hides more.
MARKS = 256


class Patients(NamedTuple):
    """Each count is `PLENTY` at most."""

    scored: int
    labelled: int  # those with a known outcome
    spared: int  # those of them who never had the event
    marks: int = 0  # as bits; none are set where there are more patients than marks


def patients_of_all(parts: Sequence[Patients], may_return: bool) -> Patients:
    """Of several windows together. If patients `may_return`, `scored` is a lower bound.

    Four patients who come back every week add up to 208 in a year, but set only four marks.
    """
    scored, labelled, spared = (min(sum(part[at] for part in parts), PLENTY) for at in range(3))
    marks = reduce(or_, (part.marks for part in parts), 0)
    if may_return:
        scored = max(marks.bit_count(), *(part.scored for part in parts))
    return Patients(scored, min(labelled, scored), min(spared, scored), marks)
