"""Value types and the base class that every section of the config shares."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    model_validator,
)

from monitor.errors import did_you_mean

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_LONGEST = timedelta(days=3660)
_SQLITE_FILE = re.compile(
    r"((?:sqlite|duckdb)(?:\+\w+)?:///)(?!file:|:memory:|md:|motherduck:)([^?]+)(.*)"
)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    read_apart: ClassVar[tuple[str, ...]] = ()  # keys that are taken out before it is validated

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                hint = did_you_mean(key, keys := [*cls.model_fields, *cls.read_apart])
                known = f" The keys here are: {', '.join(keys)}."
                raise ValueError(f'unknown key "{key}".{hint or known}')
        return given


def parse_duration(given: object) -> timedelta:
    if isinstance(given, timedelta):
        return given
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", str(given).strip())
    if not match:
        raise ValueError(f'"{given}" is not a duration. Write it like "30d", "12h" or "15m".')
    seconds = float(match[1]) * _SECONDS[match[2]]
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f'"{given}" is longer than ten years.')
    return timedelta(seconds=seconds)


def _longer_than_zero(duration: timedelta) -> timedelta:
    if not duration:
        raise ValueError("must be longer than zero.")
    return duration


def config_folder(info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    return config_folder(info) / path.expanduser()


def _sqlite_from_config_folder(url: SecretStr, info: ValidationInfo) -> SecretStr:
    match = _SQLITE_FILE.fullmatch(url.get_secret_value())
    if not match:
        return url
    return SecretStr(f"{match[1]}{_from_config_folder(Path(match[2]), info)}{match[3]}")


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
PositiveDuration = Annotated[Duration, AfterValidator(_longer_than_zero)]
LocalPath = Annotated[Path, AfterValidator(_from_config_folder)]
DatabaseUrl = Annotated[SecretStr, AfterValidator(_sqlite_from_config_folder)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Share = Annotated[float, Field(gt=0, lt=1)]


def refuse_repeats(names: list[str], what: str) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f'the {what} "{name}" is listed twice.')
