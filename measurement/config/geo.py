"""Settings for designing and reading geo tests."""

from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from measurement.config.base import INTERVAL_LEVEL, Settings
from measurement.config.fields import Names, Positive, Stretches, require_distinct
from measurement.config.limits import MAX_PERIODS
from measurement.experiment import CELL_MARKS, Cell, Effect, Scheme, TypedKind

Inference = Literal["auto", "randomisation", "placebo", "model", "conformal", "classical"]
WASHOUT_WEEKS = 4.0
TEST_WEEKS = 4
TREATED_SHARE = 0.3


class _TestSettings(Settings):
    level: float = Field(default=INTERVAL_LEVEL, gt=0.5, lt=1)
    washout_weeks: float = Field(
        default=WASHOUT_WEEKS,
        ge=0,
        le=104,
        description="How long after its end an earlier test may still move the KPI.",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_alpha(cls, values: Any) -> Any:
        if isinstance(values, dict) and "alpha" in values:
            values = dict(values)
            values["level"] = 1 - float(values.pop("alpha"))
        return values

    @property
    def alpha(self) -> float:
        return round(1 - self.level, 12)


class ReadSettings(_TestSettings):
    inference: Inference = "auto"
    placebos: int = Field(default=500, ge=20, le=20_000)
    fixed_effects: bool = Field(
        default=True, description="Whether sc and ascm remove each geo's pre-test mean."
    )
    max_trim_rate: float = Field(default=0.25, ge=0, lt=0.5)


class PowerSettings(_TestSettings):
    power: float = Field(default=0.8, ge=0.5, lt=1)


class DesignSettings(PowerSettings):
    periods: int | None = Field(
        default=None,
        ge=1,
        le=MAX_PERIODS,
        description="Length in the data's periods: days for daily data. Four weeks if absent.",
    )
    cooldown: int | None = Field(
        default=None,
        ge=0,
        le=MAX_PERIODS,
        description="Periods read after the end; if absent, carryover_weeks or none.",
    )
    carryover_weeks: float | None = Field(
        default=None, ge=0, le=104, description="How long the channel's effect lasts."
    )
    kind: TypedKind = None
    channels: Names = Field(default=(), description="Those whose spend changes.")
    cells: tuple[Cell, ...] = Field(
        default=(), max_length=len(CELL_MARKS), description="How many treated groups, or a list."
    )
    expected: Effect | None = Field(
        default=None, description="An iROAS, or {lift: 0.03}, or {cost_per_outcome: 40}."
    )
    threshold: Effect | None = Field(
        default=None, description="The effect that a decision turns on, written as for expected."
    )
    budget: Positive | None = Field(
        default=None, description="The most spend that each cell may add or, going dark, withhold."
    )
    scheme: Scheme | Literal["auto"] = "auto"
    method: Literal["ridge", "tbr"] = "ridge"
    max_treated_share: float | None = Field(
        default=None, gt=0, lt=1, description="Of KPI volume, over all cells; 30% if absent."
    )
    n_treated: int | None = Field(default=None, ge=1, description="Geos in each cell.")
    include: Names = Field(default=(), description="Geos that must be treated.")
    force_control: Names = Field(default=(), description="Geos that must be controls.")
    exclude: Names = Field(default=(), description="Geos that take no part.")
    excluded_dates: Stretches = Field(
        default=(), description="Days, and [first, last] stretches, not to learn from."
    )
    candidates: int = Field(default=4000, ge=100, le=100_000)
    keep: int = Field(default=200, ge=20, le=2000)
    tradeoffs: bool = Field(default=True, description="Tabulate other lengths and sizes too.")

    @field_validator("cells", mode="before")
    @classmethod
    def _from_count(cls, value: Any) -> Any:
        if not str(value).strip().isdecimal():
            return value
        value = int(value)
        if not 1 <= value <= len(CELL_MARKS):
            raise ValueError(f"a test has 1 to {len(CELL_MARKS)} cells.")
        return [{"name": f"cell_{n}"} for n in range(1, value + 1) if value > 1]

    @field_validator("cells")
    @classmethod
    def _have_distinct_names(cls, cells: tuple[Cell, ...]) -> tuple[Cell, ...]:
        require_distinct(tuple(cell.name for cell in cells))
        return cells
