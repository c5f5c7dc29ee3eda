"""An update, written out for a person and for a database."""

from itertools import pairwise
from math import exp

from numpy import format_float_positional
from sqlalchemy.engine.default import DefaultDialect

from monitor.config.database import parse_url
from monitor.config.model import SCORE_CEILING
from monitor.decisions.cohort import Cohort
from monitor.stats.updates import Knots, LogOddsLine, Update


def formula(update: Update, cohort: Cohort) -> str:
    ceiling = SCORE_CEILING[cohort.score_kind]
    if isinstance(update, Knots):
        points = ", ".join(f"({old:g}, {new:g})" for old, new in _points(update, ceiling))
        return f"new = straight lines through these (score, new) points: {points}"
    log_odds = f"ln(score / ({ceiling:g} - score))"
    term = log_odds if update.slope == 1 else f"{_number(update.slope)} * {log_odds}"
    return f"new = {ceiling:g} / (1 + exp(-({_number(update.intercept)} + {term})))"


def sql(update: Update, cohort: Cohort) -> str:
    """It avoids logarithms, whose name and base differ between databases. NULL stays NULL."""
    score, top = _quoted(cohort), _number(SCORE_CEILING[cohort.score_kind])
    if isinstance(update, LogOddsLine):
        odds_against = f"({top} - {score}) / {score}"
        if update.slope != 1:
            odds_against = f"POWER({odds_against}, {_number(update.slope)})"
        else:
            odds_against = f"({odds_against})"
        return (
            f"CASE WHEN {score} <= 0 THEN 0 WHEN {score} >= {top} THEN {top} "
            f"ELSE {top} / (1 + {_number(exp(-update.intercept))} * {odds_against}) END"
        )
    branches = [
        f"WHEN {score} <= {_number(right)} THEN {_number(low)} + "
        f"({score} - {_number(left)}) * {_number((high - low) / (right - left))}"
        for (left, low), (right, high) in pairwise(_points(update, float(top)))
    ]
    return f"CASE {' '.join(branches)} END"


def _points(update: Knots, ceiling: float) -> list[tuple[float, float]]:
    return [(old * ceiling, new * ceiling) for old, new in zip(update.old, update.new, strict=True)]


def _number(value: float) -> str:
    """With a decimal point, since databases divide whole numbers without a remainder."""
    return format_float_positional(float(value), 14, fractional=False, trim="0")


def _quoted(cohort: Cohort) -> str:
    url = cohort.model and cohort.model.predictions.url
    dialect = parse_url(url).get_dialect() if url else DefaultDialect
    return dialect(paramstyle="named").identifier_preparer.quote(cohort.score_column or "")  # type: ignore[call-arg]
