"""A column's name as its readers would say it."""

import re

# What a name says of how its values were cut. A blood group is not a band of blood.
_BANDING = re.compile(r"(?i)(?<=\w) (band|bin|bucket|bracket|range)$|(?<=^age) (group|category)$")


def column_name(column: str) -> str:
    """So age_band is "age", and admission_source is "admission source"."""
    return _BANDING.sub("", column.replace("_", " ").strip()) or column
