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
    delimiter: str | None = None
    quotes: Quotes | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    sheet: str | None = None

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
    url: DatabaseUrl | None = None
    table: Name | None = None
    query: str | None = None
    path: LocalPath | None = None
    timeout: PositiveDuration = timedelta(minutes=10)
    # Left out of every dump, so that a new key or token does not make a run measure history again.
    connect_args: ConnectArgs = Field(default_factory=dict, exclude=True)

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
    id: Name | None = None
    subject: Name | None = None
    time: Name
    score: Name | None = None
    flag: Name | None = None
    override: Name | None = None
    intervention: Name | None = None
    version: Name | None = None
    followed_until: Name | None = None
    episode: Name | None = None
    pick: Literal["first", "last", "max", "every"] | None = None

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
    kind: Literal["readmission"] | None = None  # worked out from a table of stays
    id: Name | None = None
    subject: Name | None = None
    episode: Name | None = None
    time: Name | None = None
    recorded: Name | None = None
    value: Name | None = None
    positive: LabelValue | None = None
    negative: LabelValue | list[LabelValue] | None = None
    pending: tuple[LabelValue, ...] = ()  # no outcome yet
    ignore: tuple[LabelValue, ...] = ()  # no outcome, and none is due
    withdrawn: Name | None = None
    admitted: Name | None = None
    discharged: Name | None = None
    only: Values = Field(default_factory=dict)
    planned: Values = Field(default_factory=dict)
    exclude: Values = Field(default_factory=dict)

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
