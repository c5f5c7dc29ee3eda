"""Advice for the report, from the rows of the trailing pool."""

from collections.abc import Sequence

import pandas as pd

from monitor.analysis.slices import Partition
from monitor.config.model import Model
from monitor.results.advice import Advice


def advise(frame: pd.DataFrame, partitions: Sequence[Partition], model: Model) -> Advice:
    return Advice()
