"""A bad argument is an `InputError` that names it, and no error quotes a row."""

import inspect
import re
from collections.abc import Callable, Sized
from functools import wraps
from typing import Any, ParamSpec, TypeVar, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from monitor.decisions.cohort import Cohort
from monitor.errors import InputError, RiskwatchError, safe_to_show

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def naming_bad_arguments(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Types are looked at only once a call has failed, so whatever works is allowed."""

    @wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        given = inspect.signature(function).bind(*args, **kwargs).arguments
        try:
            return function(*args, **kwargs)
        except Exception as error:
            hints = get_type_hints(function)
            for name, value in given.items():
                # A refusal stands, unless it may quote rows that were given in place of a name.
                is_suspect = not isinstance(error, RiskwatchError) or _may_hold_rows(name, value)
                if is_suspect and not _fits(value, hints[name]):
                    wanted = re.sub(r"\w+\.", "", inspect.formatannotation(hints[name]))
                    raise InputError(
                        f'{function.__name__}: "{name}" must be {wanted}, and this '
                        f"{type(value).__name__} is not."
                    ) from None
            # The text of a library's own error may quote a cell.
            raise safe_to_show(error) from None

    return checked


def _may_hold_rows(name: str, value: object) -> bool:
    is_meant_to = name in ("frame", "cohort")  # their refusals are worded with that in mind
    return not is_meant_to and isinstance(value, Sized) and not isinstance(value, str)


def _fits(value: object, hint: Any) -> bool:
    if hint is Cohort:  # pydantic would look inside it
        return isinstance(value, Cohort)
    try:
        adapter = TypeAdapter[object](hint, config=ConfigDict(arbitrary_types_allowed=True))
        adapter.validate_python(value, strict=True)
    except ValidationError:
        return False
    return True
