"""What was tested: our own geo tests, and lift studies run by others."""

from collections.abc import Mapping
from datetime import date
from statistics import NormalDist
from string import ascii_uppercase
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from measurement.config.base import INTERVAL_LEVEL, Settings
from measurement.config.fields import (
    Day,
    Keyword,
    Names,
    Positive,
    Stretches,
    as_day,
    repeated,
    require_distinct,
)
from measurement.errors import InputError, name_key

Kind = Literal["go_dark", "holdback", "heavy_up"]
Use = Literal["calibration", "validation"]
Status = Literal["draft", "planned", "running", "finished"]
Method = Literal["auto", "ridge", "tbr", "gbr", "trimmed_match", "sc", "ascm", "sdid"]
Scheme = Literal["complete", "stratified", "paired", "matched_markets"]
CONTROL_MARK = "."
CELL_MARKS = ascii_uppercase

TypedKind = Annotated[Kind | None, Keyword]
Bounds = tuple[FiniteFloat, FiniteFloat]


class Effect(Settings):
    """The size of an effect, in one of three units. A bare number is an iROAS."""

    iroas: FiniteFloat | None = None
    lift: float | None = Field(default=None, gt=-1, allow_inf_nan=False)
    cost_per_outcome: Positive | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, value: Any) -> Any:
        return {"iroas": value} if isinstance(value, int | float | str) else value

    @model_validator(mode="after")
    def _has_one_unit(self) -> Self:
        if [self.iroas, self.lift, self.cost_per_outcome].count(None) != 2:
            raise ValueError("give one of iroas, lift and cost_per_outcome.")
        return self

    @property
    def per_spend(self) -> float | None:
        """KPI per unit of spend, unless the effect is a lift."""
        return 1 / self.cost_per_outcome if self.cost_per_outcome else self.iroas


class Cell(Settings):
    """One treatment of a test whose cells share a control. What is left out follows the test."""

    name: str = Field(min_length=1)
    treated: Names = ()
    kind: TypedKind = None
    channels: Names = ()


class Randomisation(Settings):
    """The assignments from which the test's own was drawn.

    Each has one mark for each of `geos`: a dot for control, A for the first cell, B for the next.
    """

    scheme: Scheme
    seed: int
    geos: Names
    mde: Positive | None = None  # as the design measured it, on windows that did not choose it
    assignments: tuple[str, ...] = Field(min_length=1, repr=False)

    @model_validator(mode="after")
    def _covers_the_geos(self) -> Self:
        for number, marks in enumerate(self.assignments, start=1):
            if len(marks) != len(self.geos) or set(marks) - {CONTROL_MARK, *CELL_MARKS}:
                raise ValueError(
                    f"assignment {number} does not have one mark for each geo. "
                    "Restore the file as the design wrote it."
                )
        return self

    def of_cell(self, number: int) -> Self:
        """The assignments of one cell, as if it were the only one."""
        marks = dict.fromkeys(CELL_MARKS, CONTROL_MARK) | {CELL_MARKS[number]: CELL_MARKS[0]}
        table = str.maketrans(marks)
        return self.override({"assignments": [row.translate(table) for row in self.assignments]})


class _Evidence(Settings):
    id: str = Field(min_length=1)
    start: Day
    end: Day
    cooldown_end: Day | None = None
    use: Annotated[Use, Keyword] = "calibration"
    draft: bool = False  # a proposal: never read, and no part of any other test's history
    notes: str | None = None

    @model_validator(mode="after")
    def _has_ordered_dates(self) -> Self:
        if self.end < self.start:
            raise ValueError(f"end ({self.end}) is before start ({self.start}).")
        if self.last_day < self.end:
            raise ValueError(f"cooldown_end ({self.cooldown_end}) is before end ({self.end}).")
        return self

    @property
    def last_day(self) -> date:
        return self.cooldown_end or self.end

    def status(self, last_data_day: date) -> Status:
        """Where the test stands once the data reaches `last_data_day`."""
        day = as_day(last_data_day)
        if self.draft:
            return "draft"
        if day < self.start:
            return "planned"
        return "running" if day < self.last_day else "finished"

    def to_dict(self) -> dict[str, Any]:
        """Plain values for a YAML file, without the fields that are at their defaults."""
        values = self.model_dump(mode="json", exclude_defaults=True)
        return dict(sorted(values.items(), key=lambda item: item[0] == "randomisation"))

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{str(key): value for key, value in values.items() if value is not None})


class Experiment(_Evidence):
    """A geo test or, with `national`, an on-off period everywhere at once. Dates are inclusive."""

    treated: Names = ()
    channels: Names = ()
    kind: TypedKind = None
    control: Names | None = None  # without it, every geo that is not treated or excluded
    excluded: Names = ()
    cells: tuple[Cell, ...] = Field(default=(), max_length=len(CELL_MARKS))
    pairs: tuple[Annotated[Names, Field(min_length=2, max_length=2)], ...] = ()
    national: bool = False
    control_series: Names | None = None  # what forecasts a national test; without it, all controls
    excluded_dates: Stretches = ()  # history not to learn from
    method: Annotated[Method, Keyword] = "auto"
    threshold: Effect | None = None  # what the channel must reach to be worth its spend
    expected: Effect | None = None
    planned_spend_change: FiniteFloat | None = None  # signed, in the treated geos, start to end
    carryover_weeks: float | None = Field(default=None, ge=0, le=104)
    randomisation: Randomisation | None = None

    @model_validator(mode="after")
    def _has_sound_cells(self) -> Self:
        if not self.cells:
            return self
        require_distinct(tuple(cell.name for cell in self.cells))
        if empty := [cell.name for cell in self.cells if not cell.treated]:
            raise ValueError(f"cell {empty[0]!r} has no treated geos.")
        treated = require_distinct(tuple(geo for cell in self.cells for geo in cell.treated))
        if self.treated and set(map(name_key, self.treated)) != set(map(name_key, treated)):
            raise ValueError("treated differs from the cells' geos. With cells, leave it out.")
        channels = (*self.channels, *(name for cell in self.cells for name in cell.channels))
        if self.channels and not all(cell.channels for cell in self.cells):
            channels = self.channels
        self.__dict__.update(treated=treated, channels=tuple(dict.fromkeys(channels)))
        return self

    @model_validator(mode="after")
    def _has_sound_groups(self) -> Self:
        if self.national and (self.treated or self.control):
            raise ValueError("a national test has no treated or control geos. Leave them out.")
        if not self.national and not self.treated:
            raise ValueError("treated: name at least one geo, or set national: true.")
        if self.control == ():
            raise ValueError("control: name at least one geo, or leave it out to use all others.")
        groups = (*self.treated, *(self.control or ()), *self.excluded)
        if both := repeated(groups):
            raise ValueError(f"{both[0]!r} is in more than one of treated, control and excluded.")
        treated = set(map(name_key, self.treated))
        for pair in self.pairs:
            if sum(name_key(geo) in treated for geo in pair) != 1:
                raise ValueError(f"pairs: {list(pair)} needs one treated and one control geo.")
        require_distinct(tuple(geo for pair in self.pairs for geo in pair))
        return self

    def split(self) -> tuple["Experiment", ...]:
        """One test for each cell, with the other cells' geos left out; itself if it has none."""
        return tuple(self._alone(cell) for cell in self.cells) or (self,)

    def _alone(self, cell: Cell) -> "Experiment":
        drawn = self.randomisation
        rest = tuple(geo for geo in self.treated if geo not in cell.treated)
        return self.override(
            {
                "id": f"{self.id}.{cell.name}",
                "treated": cell.treated,
                "kind": cell.kind or self.kind,
                "channels": cell.channels or self.channels,
                "excluded": self.excluded + rest,
                "cells": (),
                "pairs": (),
                "planned_spend_change": None,
                "randomisation": drawn and drawn.of_cell(self.cells.index(cell)),
            }
        )


class LiftStudy(_Evidence):
    """An outside result. Without geos or a spend change: average ROAS against zero spend.

    Without `cooldown_end`, the day when measuring stopped, all carry-over counts.
    """

    channels: Names = Field(min_length=1)
    roas: FiniteFloat | None = None
    roas_se: Positive | None = None
    roas_interval: Bounds | None = None
    incremental: FiniteFloat | None = None
    incremental_se: Positive | None = None
    incremental_interval: Bounds | None = None
    level: float = Field(default=INTERVAL_LEVEL, gt=0, lt=1)  # of the interval
    geos: Annotated[Names, Field(min_length=1)] | None = None
    spend_change: FiniteFloat | None = None  # actual spend less what it would have been, signed

    @model_validator(mode="after")
    def _has_one_result(self) -> Self:
        roas = (self.roas, self.roas_se, self.roas_interval)
        incremental = (self.incremental, self.incremental_se, self.incremental_interval)
        if (roas.count(None) == 3) == (incremental.count(None) == 3):
            raise ValueError("give the result as roas or as incremental: one of the two.")
        name = self.measure
        value, se, bounds = self._result
        if (se is None) == (bounds is None):
            raise ValueError(f"give the uncertainty as {name}_se or as {name}_interval.")
        if bounds is None and value is None:
            raise ValueError(f"{name}: required with {name}_se.")
        if bounds and not (bounds[0] < bounds[1] and bounds[0] <= self.estimate <= bounds[1]):
            raise ValueError(f"{name}_interval must be [lower, upper], and hold {name}.")
        if self.spend_change == 0:
            raise ValueError("spend_change cannot be 0. Leave it out for a test against no spend.")
        return self

    @property
    def measure(self) -> Literal["roas", "incremental"]:
        """What `estimate` and `se` are in."""
        given = (self.roas, self.roas_se, self.roas_interval)
        return "incremental" if given.count(None) == 3 else "roas"

    @property
    def _result(self) -> tuple[Any, Any, Any]:
        if self.measure == "roas":
            return self.roas, self.roas_se, self.roas_interval
        return self.incremental, self.incremental_se, self.incremental_interval

    @property
    def estimate(self) -> float:
        value, _, bounds = self._result
        return sum(bounds) / 2 if value is None else value

    @property
    def se(self) -> float:
        _, se, bounds = self._result
        return se or (bounds[1] - bounds[0]) / 2 / NormalDist().inv_cdf((1 + self.level) / 2)


def evidence_from_dict(values: Any) -> Experiment | LiftStudy:
    """What an experiment file holds: a lift study if it states a result, otherwise a test."""
    if not isinstance(values, Mapping):
        raise InputError("An experiment file holds fields such as `id: q1`, one to a line.")
    has_result = any(str(key).startswith(("roas", "incremental")) for key in values)
    return (LiftStudy if has_result else Experiment).from_dict(values)
