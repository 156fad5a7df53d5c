"""Settings of budget plans, scenarios and the choice of the next test."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from measurement.config.base import INTERVAL_LEVEL, Settings
from measurement.config.fields import Day, Names, OneOrMore, Positive

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
# The ceilings catch 20 typed for 20%.
Change = Annotated[float, Field(gt=-1, le=4)]
Leeway = Annotated[float, Field(ge=0, le=4)]
Weeks = Annotated[int, Field(ge=1, le=260)]

TOTAL_RULES = ("budget", "budget_change", "total_budget", "target_roas", "target_mroas")
NAMED_LIMITS = ("channels", "geos", "groups")
QUARTER_WEEKS = 13


class Limits(Settings):
    """Limits on spend per period, summed over whatever they are attached to."""

    lock: bool = Field(default=False, description="Leave it exactly as it is.")
    spend: Amount | None = Field(default=None, description="Spend exactly this.")
    min: Amount | None = None
    max: Amount | None = None
    max_change: Leeway | None = Field(default=None, description="0.1 allows 10% either way.")
    min_share: Share | None = Field(default=None, description="Of the planned total.")
    max_share: Share | None = Field(default=None, description="Of the planned total.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for low, high in (("min", "max"), ("min_share", "max_share")):
            pair = getattr(self, low), getattr(self, high)
            if None not in pair and pair[0] > pair[1]:
                raise ValueError(f"{low} is above {high}.")
        ranged = (self.min, self.max, self.max_change) != (None, None, None)
        if self.lock + (self.spend is not None) + ranged > 1:
            raise ValueError("give lock, spend or a range (min, max, max_change), not several.")
        return self


class Flight(Settings):
    """Inclusive dates on which a channel runs, and how heavily beside its other flights."""

    start: Day
    end: Day
    weight: Positive = 1.0

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.end < self.start:
            raise ValueError("end is before start.")
        return self


class ChannelPlan(Limits):
    price_change: Change = Field(default=0.0, description="0.1: media costs 10% more than now.")
    flights: tuple[Flight, ...] = Field(default=(), description="When it runs, in a dated plan.")


class Group(Limits):
    """Some channels, in some geos. What is left out means all."""

    channels: Names = ()
    geos: Names = ()


class PlanSettings(Settings):
    objective: Literal["quantile", "mean", "cvar"] = Field(
        default="quantile", description="Which summary of the uncertain gain to maximise."
    )
    quantile: float = Field(default=0.1, ge=0.01, le=0.99, description="For quantile and cvar.")
    budget: Positive | None = Field(default=None, description="Total spend per period.")
    budget_change: Change | None = Field(default=None, description="-0.2 spends 20% less.")
    total_budget: Positive | None = Field(default=None, description="Spend from start to end.")
    target_roas: Positive | None = Field(default=None, description="Spend as far as this holds.")
    target_mroas: Positive | None = Field(default=None, description="What the last unit must earn.")
    margin: Positive | None = Field(
        default=None, description="Profit per unit of KPI. Without a budget, the total is free."
    )
    max_change: Leeway = Field(default=0.5, description="How far each channel may move.")
    channels: dict[str, ChannelPlan] = Field(default_factory=dict)
    geos: dict[str, Limits] = Field(default_factory=dict)
    groups: dict[str, Group] = Field(default_factory=dict)
    by_geo: bool = Field(default=False, description="Move money between geos too.")
    start: Day | None = Field(default=None, description="With end, makes a dated plan.")
    end: Day | None = None
    flighting: Literal["last_year", "even"] = Field(
        default="last_year", description="Timing, in a dated plan, of channels without flights."
    )
    current_weeks: Weeks = Field(default=52, description="The weeks that define current spend.")
    sustained_weeks: Weeks = Field(default=8, description="How long a level must have been held.")
    max_step: float = Field(default=0.2, ge=0.01, le=1, description="Of the path to the plan.")
    step_weeks: Weeks = 2
    level: float = Field(default=INTERVAL_LEVEL, gt=0.5, lt=1)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(rules := [name for name in TOTAL_RULES if getattr(self, name) is not None]) > 1:
            raise ValueError(f"{' and '.join(rules)} each decide the total; give one.")
        if (self.start is None) != (self.end is None):
            raise ValueError("a dated plan needs both start and end.")
        if self.start and self.end and self.end < self.start:
            raise ValueError("end is before start.")
        return self

    def override(self, changes: Mapping[str, Any]) -> Self:
        """A new rule for the total replaces the old one; named limits are replaced one by one."""
        replaces_total = any(changes.get(name) is not None for name in TOTAL_RULES)
        merged = {
            name: {**getattr(self, name), **changes[name]}
            for name in NAMED_LIMITS
            if isinstance(changes.get(name), Mapping)
        }
        cleared = dict.fromkeys(TOTAL_RULES if replaces_total else ())
        return super().override({**cleared, **changes, **merged})

    def by_channel_only(self) -> Self:
        """The steady-state plan by channel, without what needs dates, geos or a ROAS target."""
        return self.model_copy(
            update={
                **dict.fromkeys(("start", "end", "total_budget", "target_roas")),
                "by_geo": False,
                "geos": {},
                "groups": {name: group for name, group in self.groups.items() if not group.geos},
                "channels": {
                    name: plan.override({"flights": ()}) for name, plan in self.channels.items()
                },
            }
        )

    @property
    def hurdle(self) -> float:
        """The KPI that one more unit of spend must bring to be worth spending."""
        return self.target_mroas or (1 / self.margin if self.margin else 0.0)

    @property
    def moves_geos(self) -> bool:
        return self.by_geo or bool(self.geos) or any(group.geos for group in self.groups.values())


DEFAULT_SCENARIOS = {
    "20% less": PlanSettings(budget_change=-0.2),
    "same budget": PlanSettings(budget_change=0.0),
    "20% more": PlanSettings(budget_change=0.2),
}


class NextTestSettings(Settings):
    weeks: Annotated[tuple[Weeks, ...], OneOrMore] = Field(
        default=(4, 8), min_length=1, description="Lengths to weigh."
    )
    cooldown_weeks: int = Field(default=2, ge=0, le=52)
    kinds: Annotated[tuple[Literal["go_dark", "heavy_up"], ...], OneOrMore] = Field(
        default=("go_dark", "heavy_up"), min_length=1
    )
    heavy_up: float = Field(default=1.0, gt=0, le=4, description="1 doubles spend.")
    max_treated_share: float = Field(default=0.3, gt=0, lt=1)
    notice_weeks: int = Field(default=2, ge=0, le=52, description="Time to set a test up.")
    earliest: Day | None = Field(default=None, description="No test starts before this day.")
    benefit_weeks: Weeks = Field(default=52, description="How long the better plan pays.")
    fixed_cost: Amount = Field(default=0.0, description="Money that running any test costs.")
    margin: Positive | None = Field(default=None, description="By default, the plan's.")
    doubt: float = Field(
        default=0.7, ge=0, le=2, description="Log-scale SD of the history's bias without a test."
    )
