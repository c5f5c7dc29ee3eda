"""How far each input's drift has moved the scores, which says how much that drift matters."""

from collections.abc import Iterator, Sequence

import numpy as np

from monitor.alerts.detectors.drift import FeatureSeries
from monitor.alerts.explaining.additive import AdditiveFit
from monitor.alerts.pockets.search import Search
from monitor.results.explanations import ScoreEffect


def score_effects(
    search: Search | None, features: Sequence[FeatureSeries]
) -> Iterator[ScoreEffect]:
    """For the newest drift figure of each input: overall, and in each slice where it has drifted.

    The scores are fitted to all inputs together, over the reference and the weeks since. Those
    weeks show what the model does with a value that the reference never had, such as a missing one.
    """
    if search is None:
        return
    history = search.history
    rows, scores = (sums.sum(axis=0) for sums in (history.sums.weight, history.sums.predicted))
    terms = AdditiveFit(history.space, rows).terms(scores)
    mean = float(history.space.whole(scores)[0] / history.space.whole(rows)[0])
    for feature in features:
        if len(terms.get(feature.name, ())) != len(feature.then.T):
            continue
        now = feature.now[-1] / np.maximum(feature.rows[-1], 1)[:, None]
        effects = (now - feature.then / np.maximum(feature.reference_rows, 1)[:, None]) @ terms[
            feature.name
        ]
        is_listed = feature.drifted[-2:].any(axis=0) | feature.series.feeds
        for at in np.flatnonzero(is_listed & feature.judged[-1]).tolist():
            newest, key = feature.series.start_of(-1), feature.series.slices[at]
            yield ScoreEffect(newest, key, feature.name, round(float(effects[at]) / mean, 3))
