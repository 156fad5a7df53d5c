"""Where the data is and how to read it: the `sources` section."""

import codecs
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import Field, field_validator, model_validator

from measurement.config.base import Settings
from measurement.config.fields import Day, Keyword, OneOrMore
from measurement.errors import suggestion

# The columns of each table, by their default names. `values` stands for all its other columns.
COLUMNS = {
    "kpi": ("date", "geo", "kpi", "value_per_outcome", "currency"),
    "spend": (
        *("date", "geo", "channel", "campaign", "spend"),
        *("impressions", "reach", "frequency", "currency"),
    ),
    "controls": ("date", "geo", "values"),
    "organic": ("date", "geo", "values"),
    "geos": ("geo", "population"),
    "regions": ("geo", "region"),
    "events": ("name", "start", "end", "geo"),
    "rates": ("date", "currency", "rate"),
}


Texts = Annotated[tuple[str, ...], OneOrMore]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
DateOrder = Literal["day_first", "month_first", "year_first"]
Grain = Literal["day", "week", "month", "quarter", "year"]


class Source(Settings):
    """Files, or a database table, that share one layout."""

    path: str | None = None
    sheet: str | None = None
    table: str | None = None
    postgres_env: str | None = None
    columns: dict[str, dict[str, str] | Texts] = Field(default_factory=dict)
    where: dict[str, Texts] = Field(default_factory=dict)
    geo: str | None = None
    channel: str | None = None
    channels: dict[str, Texts] = Field(default_factory=dict)
    currency: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Annotated[DateOrder | None, Keyword] = None
    timezone: str | None = None
    period: Annotated[Grain | None, Keyword] = None
    date_label: Annotated[Literal["start", "end"], Keyword] = "start"
    snap_dates: bool = False
    spread: bool = False
    duplicates: Annotated[Literal["error", "sum", "last"], Keyword] = "error"
    overlap: Annotated[Literal["auto", "last_file", "sum"], Keyword] = "auto"
    blank_is_zero: bool = False
    complete: bool = False

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"{name!r} is no encoding. Examples: cp1251, shift_jis.") from None

    @field_validator("timezone")
    @classmethod
    def _is_a_timezone(cls, name: str | None) -> str | None:
        if name and name not in available_timezones():
            raise ValueError(f"{name!r} is no time zone. {suggestion(name, available_timezones())}")
        return name

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        # The value is not repeated: it may be a URL with a password in it.
        if self.postgres_env and not self.postgres_env.isidentifier():
            raise ValueError("postgres_env is the name of the variable that holds the URL.")
        if self.path and "://" in self.path:
            raise ValueError("path is a local file. For PostgreSQL, use postgres_env and table.")
        if self.postgres_env and (self.path or not self.table):
            raise ValueError("postgres_env needs a table, and no path.")
        if self.table and not (self.path or self.postgres_env):
            raise ValueError("table needs the path of a DuckDB file, or postgres_env.")
        return self


Sources = Annotated[tuple[Source, ...], OneOrMore]
GapPolicy = Literal["error", "zero", "interpolate"]


class SourcesSettings(Settings):
    """A table that is not listed is read from data/, if a file there has its name."""

    kpi: Sources | None = None
    spend: Sources | None = None
    controls: Sources | None = None
    organic: Sources | None = None
    geos: Sources | None = None
    events: Sources | None = None
    rates: Sources | None = None
    regions: Sources = ()
    kpi_kind: Annotated[Literal["revenue", "count"] | None, Keyword] = None
    period: Annotated[Grain | None, Keyword] = None
    week_start: Annotated[Weekday | None, Keyword] = None
    start: Day | None = None
    end: Day | None = None
    currency: str | None = None
    geo_aliases: dict[str, str] = Field(default_factory=dict)
    geo_groups: dict[str, Texts] = Field(default_factory=dict)
    exclude_geos: Texts = ()
    exclude_channels: Texts = ()
    unknown_geos: Annotated[Literal["error", "national", "drop"], Keyword] = "error"
    missing_kpi: Annotated[GapPolicy | Literal["drop_geos"], Keyword] = "error"
    missing_controls: Annotated[GapPolicy, Keyword] = "error"
    max_lag_days: int = Field(default=7, ge=0, le=36_500)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError("start lies after end.")
        for table, known in COLUMNS.items():
            for role in (role for source in getattr(self, table) or () for role in source.columns):
                if role not in known:
                    raise ValueError(
                        f"{table}.columns.{role}: no such setting. {suggestion(role, known)} "
                        "Our name goes on the left, your column's on the right."
                    )
        return self
