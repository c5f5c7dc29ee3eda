"""Errors whose message is meant for the user, and holds no row, id or secret."""

import logging
import traceback
from collections.abc import Iterable
from difflib import get_close_matches


class RiskwatchError(Exception):
    """The base of every error that riskwatch raises, as when a database cannot be reached."""

    exit_code = 1


class InputError(RiskwatchError):
    """The usage, config or data is wrong. Trying again will not help."""

    exit_code = 2


class UnavailableError(RiskwatchError):
    """A database or server could not be used. Trying again may help."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, that suggests the nearest known name, if one is near."""
    nearest = get_close_matches(name, list(known), n=1, cutoff=0.5)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""


def unexpected(error: Exception) -> RiskwatchError:
    """Where it happened, without the exception's text, which may quote a row."""
    frames = traceback.extract_tb(error.__traceback__)
    logging.getLogger(__name__).debug(
        "Unexpected %s\n%s", type(error).__name__, "".join(traceback.format_list(frames))
    )
    ours = [frame for frame in frames if "monitor" in frame.filename] or frames
    place = f"{ours[-1].filename.rpartition('monitor')[2].lstrip('/')} line {ours[-1].lineno}"
    return RiskwatchError(f"A fault in riskwatch: {type(error).__name__} at {place}.")


def safe_to_show(error: Exception) -> RiskwatchError:
    return error if isinstance(error, RiskwatchError) else unexpected(error)
