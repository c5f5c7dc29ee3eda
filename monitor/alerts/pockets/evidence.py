"""Each week's evidence that a pocket has gone from a tolerated state to a harmful one."""

from typing import Any

import numpy as np

from monitor.alerts.pockets.contrast import Contrast
from monitor.alerts.pockets.search import LARGEST_SHARE, Search, Usual
from monitor.stats.cusum import scale_odds
from monitor.stats.sample import Floats

# The odds that a pocket may have, over its usual ones, and those that are harmful, over the
# tolerated. A pocket pages if it stays beyond about half way, at odds of 1.8.
_TOLERATED_ODDS, _HARMFUL_ODDS = 1.25, 2.1
# The same for a fall in its calibration slope, which is 1 at best and 0 for scores of no use.
_TOLERATED_FALL, _HARMFUL_FALL = 0.25, 0.6
# Standard errors of its reference that a pocket is let off. Among thousands, some were lucky.
_DOUBT = 2.0
_PRIOR_EVENTS = 25.0  # with no record, a pocket is taken to be within about 20% of everyone else


def evidence(search: Search, standard: Contrast, only: Any) -> Floats:
    """Log-likelihood ratios by way, week and pocket. The `standard` is of the pockets `only`."""
    history, repeats = search.history, search.repeats
    now = Contrast.of(history.space, search.cells, only=only)
    own, likely = Usual.of(standard, repeats, prior=1), Usual.of(standard, repeats, _PRIOR_EVENTS)
    noise = history.noise[only]
    doubt = np.exp(_DOUBT * np.sqrt(likely.variance + noise / history.is_reference.sum()))
    risk = ((standard.inside.events + 1) / (standard.inside.rows + 10)).clip(0.001, 0.9)

    def times(odds: float) -> Floats:
        return np.asarray(scale_odds(risk, odds) / risk)

    high = np.maximum(own.ratio * times(_TOLERATED_ODDS), likely.ratio * doubt)
    low = np.minimum(own.ratio * times(1 / _TOLERATED_ODDS), likely.ratio / doubt)
    high = high * _head_start(search, only)
    more = now.log_likelihood(high * times(_HARMFUL_ODDS)) - now.log_likelihood(high)
    fewer = now.log_likelihood(low * times(1 / _HARMFUL_ODDS)) - now.log_likelihood(low)
    worth = repeats * now.dispersion + noise * now.information * own.ratio

    tolerated = own.slope - np.maximum(_TOLERATED_FALL, _DOUBT * np.sqrt(own.slope_variance))
    slope, information = now.slope
    ranking = information * _HARMFUL_FALL * (tolerated - _HARMFUL_FALL / 2 - slope)
    fewer *= history.is_mature[:, None]  # since slow labels imitate it
    steps = np.array([more / worth, fewer / worth, ranking / (repeats + noise * information)])
    is_judged = (now.share > 0) & (now.share <= LARGEST_SHARE) & ~history.is_reference[:, None]
    return np.asarray(steps * is_judged)


def _head_start(search: Search, only: Any) -> Floats:
    """By week and pocket: how much more of its events may be known than of everyone's.

    Some patients return sooner, and some sites send their labels sooner. Until all labels are in,
    such a pocket would look riskier than it is.
    """
    history, space = search.history, search.history.space
    events, delays = (history.is_mature @ a for a in (history.sums.events, history.sums.delays))
    usual = space.whole(delays) / space.whole(events)
    own = (space.totals(delays)[only] + 5 * usual) / (space.totals(events)[only] + 5)
    speed = np.maximum(usual / np.maximum(own, 1e-9), 1)
    known, at_most = history.share_known[:, None], history.known[:, 2:]
    ahead = np.ones((len(known), len(speed)))
    early = ~history.is_mature
    ahead[early] = np.maximum(at_most, known)[early] ** (1 / speed**2) / known[early]
    return ahead
