"""Settings of the marketing mix model and the structural fit."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from measurement.config.base import INTERVAL_LEVEL, Settings
from measurement.errors import name_key

Carryover = Literal["auto", "geometric", "delayed", "binomial", "weibull", "none"]
Saturation = Literal["hill", "logistic", "none"]
Driver = Literal["spend", "impressions", "reach_frequency"]
Calibration = Literal["anchored", "joint", "prior"]


class Belief(Settings):
    """A prior: the range that holds the quantity with 90% probability."""

    lower: PositiveFloat
    upper: PositiveFloat

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.lower >= self.upper:
            raise ValueError("lower must be below upper.")
        return self


class ChannelSettings(Settings):
    """One channel's choices. What is left out follows the model's setting of the same name."""

    carryover: Carryover | None = None
    saturation: Saturation | None = None
    slope: PositiveFloat | Literal["auto", "free"] | None = None
    driver: Driver | None = None
    time_varying: bool | None = None
    half_life_weeks: Belief | None = None
    roas: Belief | None = None
    cost_per_outcome: Belief | None = None

    @model_validator(mode="after")
    def _has_one_return_prior(self) -> Self:
        if self.roas and self.cost_per_outcome:
            raise ValueError("give roas or cost_per_outcome, not both.")
        return self


class SamplerSettings(Settings):
    chains: int | None = Field(default=None, ge=2, le=16)  # one for each core
    tune: int = Field(default=210, ge=30, le=20_000)
    draws: int | None = Field(default=None, ge=20, le=20_000)  # per chain, at first
    min_ess: float = Field(default=400, gt=0)
    max_rhat: float = Field(default=1.03, gt=1)
    max_divergent_share: float = Field(default=0.005, ge=0, le=1)
    attempts: int = Field(default=5, ge=1, le=10)


class ModelSettings(Settings):
    geo_level: bool = True
    carryover: Carryover = "auto"
    saturation: Saturation = "hill"
    slope: PositiveFloat | Literal["auto", "free"] = "auto"
    driver: Driver = "spend"
    time_varying: bool = False
    half_life_weeks: Belief = Belief(lower=0.15, upper=2.2)
    max_lag_weeks: float = Field(default=12, ge=0, le=104)
    channels: dict[str, ChannelSettings] = Field(default_factory=dict)
    knots: int | None = Field(default=None, ge=1)
    yearly_harmonics: int = Field(default=4, ge=0, le=20)
    weekday_seasonality: bool = True
    holidays: str | None = None
    hidden_demand: bool = True
    value_per_outcome: PositiveFloat | None = None
    calibration: Calibration = "anchored"
    yearly_drift: float = Field(default=0.07, ge=0, le=2)
    level: float = Field(default=INTERVAL_LEVEL, gt=0.5, lt=1)
    sampler: SamplerSettings = SamplerSettings()

    def for_channel(self, channel: str) -> ChannelSettings:
        """The channel's settings, with the model's filled in where it has none."""
        own = {name_key(name): value for name, value in self.channels.items()}
        chosen = own.get(name_key(channel), ChannelSettings())
        shared = ChannelSettings.model_fields.keys() & type(self).model_fields.keys()
        return chosen.override(
            {name: getattr(self, name) for name in shared if getattr(chosen, name) is None}
        )
