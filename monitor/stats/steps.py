"""Steps in some sites' levels, told apart from what moves all sites together, such as a season.

It is a difference in differences, fitted as a mixed model. Each stretch of a site's history has a
level of its own, and each week has a random effect that all sites share. Sites that did not change
reveal those effects. If there are none, the effects stay uncertain, and so does the step.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from monitor.stats.sample import Floats, Ints

_WEEKS_A_YEAR = 365.25 / 7
_SPELL = 4.0  # weeks over which a shared effect that is not seasonal fades
# Standard deviations to weigh, as multiples of the noise that is assumed of a metric. The first of
# each is about what the benchmark's hospital has, and a quiet past does not argue for less.
_OF_A_SITE, _OF_THE_YEAR, _OF_A_SPELL = (1.0, 2.0, 4.0), (0.8, 2.0, 5.0), (0.7, 1.5, 4.0)
_ODDS_OF_MORE = 0.3  # of each of those against the one before it, until the figures are seen


class Cells(NamedTuple):
    """A figure for each week of each stretch."""

    stretch: Ints  # numbered from 0, with none left out
    week: Ints
    value: Floats
    variance: Floats  # by chance


class Shared(NamedTuple):
    """For each contrast between stretches."""

    part: Floats  # of the contrast, that the weeks' shared effects account for
    variance: Floats  # of the rest


def shared_part(cells: Cells, contrasts: Floats, noise: float, tilt: Floats) -> Shared:
    """`contrasts` are rows of weights on the stretches' means.

    `noise` is the standard deviation that is assumed between weeks. `tilt` is, by week, one
    standard deviation of a further shared effect whose shape is known and whose size is not.
    """
    apart = np.abs(np.subtract.outer(*[np.arange(len(tilt))] * 2))
    yearly, spells = np.cos(2 * np.pi * apart / _WEEKS_A_YEAR), np.exp(-apart / _SPELL)
    stretch, week, value, _ = cells

    def by_stretch_and_week(values: Floats) -> Floats:
        table = np.zeros((contrasts.shape[1], len(tilt)))
        np.add.at(table, (stretch, week), values)
        return table

    def means(weight: Floats) -> Floats:
        return np.asarray(np.bincount(stretch, weight * value) / np.bincount(stretch, weight))

    fits = []
    for first, of_a_site in enumerate(_OF_A_SITE):
        weight = 1 / (cells.variance + (of_a_site * noise) ** 2)
        table, level = by_stretch_and_week(weight), means(weight)
        totals, residual = table.sum(axis=1), value - level[stretch]
        shares = table / totals[:, None]
        information = np.diag(table.sum(axis=0)) - table.T @ shares
        score = by_stretch_and_week(weight * residual).sum(axis=0)
        misfit = weight @ residual**2 - np.log(weight).sum() + np.log(totals).sum()
        exposure = contrasts @ shares
        for (second, year), (third, spell) in product(
            enumerate(_OF_THE_YEAR), enumerate(_OF_A_SPELL)
        ):
            prior = noise**2 * (year**2 * yearly + spell**2 * spells) + np.outer(tilt, tilt)
            system = np.eye(len(tilt)) + prior @ information
            solved = np.linalg.solve(system, prior @ np.column_stack([score, exposure.T]))
            effects, spread = solved[:, 0], solved[:, 1:]
            fit = (score @ effects - misfit - np.linalg.slogdet(system)[1]) / 2
            fits.append(
                (
                    fit + (first + second + third) * np.log(_ODDS_OF_MORE),
                    exposure @ effects,
                    contrasts**2 @ (1 / totals) + (exposure * spread.T).sum(axis=1),
                )
            )
    # Each size of noise counts by how well it explains the figures.
    likelihoods, parts, variances = map(np.array, zip(*fits, strict=True))
    chances = np.exp(likelihoods - likelihoods.max())
    part = np.average(parts, axis=0, weights=chances)
    return Shared(part, np.average(variances + (parts - part) ** 2, axis=0, weights=chances))
