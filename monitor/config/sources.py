"""Where predictions and labels are read from, and which column holds what."""

import re
from datetime import timedelta
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from monitor.config.base import DatabaseUrl, LocalPath, Name, PositiveDuration, Section
from monitor.config.connect_args import ConnectArgs

LabelValue = bool | int | float | str
Quotes = Literal["doubled", "backslash", "none"]  # how a CSV cell holds a quotation mark

EPOCH_FORMAT = "%s"
_TIME_CODES = frozenset("aAbBdfHIjmMpSuUwWXyYzZ")


class ParseOptions(Section):
    """Options that settle what a file, or a column of text, leaves ambiguous."""

    encoding: str = "utf-8-sig"
    """The encoding of a CSV file, such as `cp1252` or `utf-16`."""
    delimiter: str | None = None
    """The character between a CSV file's cells, or `tab`. Without it, the header decides."""
    quotes: Quotes | None = None
    """How a quotation mark is written inside a CSV cell. Without it, doubled marks are expected and
    checked.
    """
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Without it, the values decide."""
    date_format: str | None = None
    """How times are written, such as `%d/%m/%Y %H:%M`, or `%s` for seconds since 1970. Without it,
    the values decide.
    """
    sheet: str | None = None
    """The sheet of a workbook. Without it, the sheet that has the columns is read."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f'"{name}" is not an encoding. Try "cp1252" or "utf-16".') from None
        return name

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise ValueError('a delimiter is one character, or "tab".')
        return delimiter

    @field_validator("date_format")
    @classmethod
    def _has_a_whole_date(cls, layout: str | None) -> str | None:
        parts = ("%d", "%[mbB]", "%[yY]")
        if layout is None or layout == EPOCH_FORMAT:
            return layout
        if not all(len(re.findall(p, layout)) == 1 for p in parts):
            raise ValueError('a date format names day, month and year once, like "%d/%m/%Y".')
        codes = re.findall("%(.?)", layout.replace("%%", ""))
        for code in codes:
            if code not in _TIME_CODES or codes.count(code) > 1:
                raise ValueError(
                    f'"%{code}" cannot stand there. Write a format like "%d/%m/%Y %H:%M:%S".'
                )
        return layout


class Source(ParseOptions):
    """Where rows are read from. Give one of `table`, `query` and `path`."""

    url: DatabaseUrl | None = None
    """The database, as a SQLAlchemy URL. Write an `@` in a password as `%40`. Labels use the
    predictions' database unless they name another.
    """
    table: Name | None = None
    """A table or view. It may be written as `SCHEMA.TABLE` or `CATALOG.SCHEMA.TABLE`."""
    query: str | None = None
    """One `SELECT`, which riskwatch filters as a subquery."""
    path: LocalPath | None = None
    """A CSV, JSON Lines, Parquet or Excel file, or a folder or pattern of such files."""
    timeout: PositiveDuration = timedelta(minutes=10)
    """How long one query may take."""
    # Left out of every dump, so that a new key or token does not make a run measure history again.
    connect_args: ConnectArgs = Field(default_factory=dict, exclude=True)
    """Settings that are passed to the database driver, such as a key pair or OAuth. Labels that use
    the predictions' database use these settings too.
    """

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        places = [key for key in ("table", "query", "path") if getattr(self, key) is not None]
        if len(places) != 1:
            raise ValueError('give exactly one of "table", "query" and "path".')
        for key in ("url", "connect_args"):
            if self.path and getattr(self, key):
                raise ValueError(f'"path" reads a file, so remove "{key}".')
        if not self.path and not self.url:
            raise ValueError(f'"{places[0]}" needs a database "url".')
        return self


class Predictions(Source):
    """The model's predictions. Each key but `pick` names a column."""

    id: Name | None = None
    """Identifies one prediction. A repeated id counts once."""
    subject: Name | None = None
    """Identifies the patient. Without it, intervals are too narrow where patients come back."""
    time: Name
    """When the prediction was made."""
    score: Name | None = None
    """The model's score. It is required unless there is a `flag`."""
    flag: Name | None = None
    """The decision as it was made. Where it is empty, the threshold decides."""
    override: Name | None = None
    """Whether a person dismissed the flag."""
    intervention: Name | None = None
    """Whether care was given that may prevent the event. Care that works then raises no page."""
    version: Name | None = None
    """The model's version, so that a switch is found and judged."""
    followed_until: Name | None = None
    """When the patient was last under observation. Leave it empty for patients who still are."""
    episode: Name | None = None
    """Identifies the stay, where a stay is scored many times. It needs `pick`."""
    pick: Literal["first", "last", "max", "every"] | None = None
    """Which of a stay's scores counts."""

    @model_validator(mode="after")
    def _episode_has_a_rule(self) -> Self:
        if self.episode and not self.pick:
            raise ValueError('"episode" needs pick = "first", "last", "max" or "every".')
        if self.pick and not self.episode:
            raise ValueError('"pick" needs "episode", the column that names a stay.')
        return self

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        if not (self.score or self.flag):
            raise ValueError('give "score", or "flag" for a model that gives no score.')
        if self.followed_until and self.pick == "every":
            raise ValueError('"followed_until" cannot go with pick = "every".')
        return self


Values = dict[Name, tuple[LabelValue, ...]]  # by column
_OF_STAYS = ("admitted", "discharged", "only", "planned", "exclude")


class Labels(Source):
    """The outcomes. Labels are matched to predictions on the first of `id`, `episode` and `subject`
    that is given.
    """

    kind: Literal["readmission"] | None = None
    """Set it if the source is a table of stays, from which readmissions are worked out. It needs
    `id`, `subject`, `admitted` and `discharged`.
    """
    id: Name | None = None
    """The column that matches the predictions' `id`."""
    subject: Name | None = None
    """The column that matches the predictions' `subject`. Matching on it needs `time`."""
    episode: Name | None = None
    """The column that matches the predictions' `episode`."""
    time: Name | None = None
    """The column of when the event happened."""
    recorded: Name | None = None
    """The column of when the label reached the source."""
    value: Name | None = None
    """The column of outcomes. Without it, each row is an event."""
    positive: LabelValue | None = None
    """The `value` that means an event, unless the values are 0/1, true/false or yes/no."""
    negative: LabelValue | list[LabelValue] | None = None
    """The `value`, or the list of values, that means no event."""
    pending: tuple[LabelValue, ...] = ()
    """The values that mean no outcome yet, such as `Scheduled`."""
    ignore: tuple[LabelValue, ...] = ()
    """The values that leave a prediction out of every outcome figure, such as `Cancelled`."""
    withdrawn: Name | None = None
    """The column that marks a row as taking a label back."""
    admitted: Name | None = None
    """In a table of stays, the column of when a stay began."""
    discharged: Name | None = None
    """In a table of stays, the column of when a stay ended."""
    only: Values = Field(default_factory=dict)
    """In a table of stays, the values by column that a row must have to be a stay."""
    planned: Values = Field(default_factory=dict)
    """In a table of stays, the values by column that mark a planned admission, which is no
    readmission.
    """
    exclude: Values = Field(default_factory=dict)
    """In a table of stays, the values by column that mark a stay with no outcome, such as a death
    in hospital.
    """

    @model_validator(mode="before")
    @classmethod
    def _an_admission_is_the_event(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("kind") and "admitted" in given:
            return {"time": given["admitted"], **given}
        return given

    @field_validator("pending", "ignore", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, LabelValue) else given

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if not self.kind:
            for key in (key for key in _OF_STAYS if getattr(self, key)):
                raise ValueError(f'"{key}" needs kind = "readmission".')
            return self
        for key in ("id", "subject", "admitted", "discharged"):
            if not getattr(self, key):
                raise ValueError(f'kind = "readmission" needs "{key}", a column of the stays.')
        if self.value or self.withdrawn or self.episode or self.time != self.admitted:
            raise ValueError(
                'kind = "readmission" takes no "value", "withdrawn", "episode" or "time".'
            )
        return self

    @model_validator(mode="after")
    def _can_be_matched(self) -> Self:
        if not (self.id or self.episode or self.subject):
            raise ValueError('give "id", "episode" or "subject", to match labels to predictions.')
        by_subject = not (self.id or self.episode)
        if by_subject and not self.time:
            raise ValueError('labels matched by "subject" need the "time" of the event.')
        if by_subject and self.value:
            raise ValueError('labels with a "value" are matched by "id" or "episode".')
        if not self.value and (self.positive is not None or self.negative is not None):
            raise ValueError('"positive" and "negative" need "value", the column they describe.')
        if not self.value and (self.pending or self.ignore):
            raise ValueError('"pending" and "ignore" need "value", the column they describe.')
        return self
