"""A budget plan and what it is expected to do."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from measurement.check import Check
from measurement.config.plan import PlanSettings
from measurement.estimate import Array, Estimate


@dataclass(frozen=True, eq=False)
class Plan:
    """Spend and KPI are per period. Gains are over the current mix, flighted and priced alike."""

    allocation: pd.DataFrame  # by channel
    by_geo: pd.DataFrame  # by geo and channel
    ramp: pd.DataFrame  # by step, one column per channel; step 0 is current spend
    gain: Estimate
    profit: Estimate | None  # margin x gain, less the extra spend
    cautious_gain: float  # the objective's value: by default the gain's 10th percentile
    chance_better: float
    untested_share: float  # of the KPI that the plan moves, up or down
    kpi: Estimate  # all that the planned media brings
    checks: tuple[Check, ...]
    settings: PlanSettings
    made_on: date  # the last day of the data
    unit: str
    period: str
    dates: pd.DatetimeIndex | None  # None for a steady-state plan
    flighting: Array  # (geo or 1, time, channel), averaging 1 over time
    is_optimised: bool = False  # False for a plan that the user wrote

    @property
    def budget(self) -> float:
        return float(self.allocation["planned"].sum())

    @property
    def current_budget(self) -> float:
        return float(self.allocation["current"].sum())

    @property
    def extra_spend(self) -> float:
        """0 when the totals differ only by the optimiser's rounding."""
        extra = self.budget - self.current_budget
        return extra if abs(extra) > 1e-6 * self.current_budget else 0.0

    @property
    def kpi_name(self) -> str:
        return "revenue" if self.unit == "revenue" else "outcomes"

    @property
    def chance_words(self) -> str:
        """What `chance_better` is the chance of. A larger budget brings more, even at a loss."""
        if not self.extra_spend:
            return "beats the current mix"
        if self.settings.hurdle:
            return "beats the current mix, net of the change in spend"
        return f"brings more {self.kpi_name}, before the change in spend"

    @property
    def roas(self) -> float:
        return self.kpi.value / self.budget if self.budget else np.nan

    @property
    def change_nothing(self) -> bool:
        return len(self.ramp) == 1

    @property
    def beyond_history(self) -> tuple[str, ...]:
        """Channels pushed past the highest spend that they have sustained."""
        return tuple(self.allocation.index[self.allocation["beyond_history"]])

    def grid(self, column: str) -> Array:
        """A column of `by_geo` as (geo, channel)."""
        return self.by_geo[column].to_numpy().reshape(-1, len(self.allocation))

    @property
    def schedule(self) -> pd.DataFrame | None:
        """A dated plan's spend by date, one column per channel."""
        if self.dates is None:
            return None
        spend = (self.grid("planned")[:, None] * self.flighting).sum(axis=0)
        return pd.DataFrame(spend, self.dates.rename("date"), self.allocation.index)

    @property
    def summary(self) -> str:
        """The verdict in a few sentences."""
        if self.change_nothing and self.is_optimised:
            return "Change nothing: no move within the limits is likely enough to gain."
        if self.change_nothing:
            return "This plan spends what the current mix does."
        sentences = [
            f"Spending {amount(self.budget)} a {self.period} (now {amount(self.current_budget)}) "
            f"this way changes {self.kpi_name} by {self._range(self.gain)}."
        ]
        if self.profit:
            sentences.append(f"Profit changes by {self._range(self.profit)}.")
        chance = "over 99%" if self.chance_better > 0.99 else f"{self.chance_better:.0%}"
        outcome = self.chance_words + "," * ("," in self.chance_words)
        sentences.append(f"The chance that it {outcome} is {chance}.")
        return " ".join(sentences + [check.message for check in self.checks if not check.passed])

    def _range(self, estimate: Estimate) -> str:
        value, lower, upper = (
            amount(v, "+") for v in (estimate.value, estimate.lower, estimate.upper)
        )
        return f"{value} a {self.period} ({self.settings.level:.0%} interval {lower} to {upper})"


def amount(value: float, sign: str = "") -> str:
    return format(value, sign + (",.0f" if abs(value) >= 100 else ".3g"))
