"""What a test can detect, what that costs, and whether it is worth running."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from measurement.check import Check
from measurement.config.geo import PowerSettings
from measurement.dataset import Dataset
from measurement.estimate import Array, Positions
from measurement.experiment import Effect, Kind
from measurement.geo.rehearsal import Trials

USUAL_WEEKS = 13


@dataclass(frozen=True, eq=False)
class PowerCheck:
    """Lifts are unsigned shares of `baseline`. With several cells, the figures of the weakest."""

    mde: float
    se: float
    baseline: float  # the treated geos' usual KPI over the test's length
    r_squared: float  # out of sample
    spend_change: float | None  # unsigned: what going dark withholds, or the budget
    expected_lift: float | None
    power: float | None  # at the expected lift
    budget_needed: float | None  # the change of spend whose expected effect is the MDE
    revenue_at_risk: float  # KPI forgone, at the expected lift or else at the MDE
    target_power: float
    power_curve: pd.DataFrame = field(repr=False)  # lift, power
    aa: pd.DataFrame = field(repr=False)  # start, end, lift, lower, upper, p_value
    checks: tuple[Check, ...]
    advice: tuple[str, ...]  # what would make the expected effect detectable
    cells: dict[str, "PowerCheck"] = field(repr=False)

    @property
    def incremental_se(self) -> float:
        return self.se * self.baseline

    @property
    def detectable_iroas(self) -> float | None:
        return self.mde * self.baseline / self.spend_change if self.spend_change else None

    @property
    def passed(self) -> bool:
        """Whether the history passes the gates, whatever effect is expected."""
        return not any(check.blocking and not check.passed for check in self.checks)

    @property
    def testable(self) -> bool:
        is_large_enough = self.expected_lift is None or self.expected_lift >= self.mde
        return self.passed and is_large_enough and bool(np.isfinite(self.mde))

    @property
    def verdict(self) -> str:
        finds = f"The test finds a lift of {self.mde:.1%} {self.target_power:.0%} of the time"
        if self.detectable_iroas:
            finds += f", which is an iROAS of {self.detectable_iroas:.2f}"
        lines = ["Testable." if self.testable else "Not testable.", f"{finds}."]
        lines += [check.message for check in self.checks if check.blocking and not check.passed]
        if self.expected_lift is not None:
            lines.append(
                f"The expected lift is {self.expected_lift:.1%}, with power {self.power:.0%}."
            )
        elif self.budget_needed is not None:
            lines.append(f"At the expected return, spend must change by {self.budget_needed:,.0f}.")
        else:
            lines.append("No expected effect was given to judge that against.")
        return " ".join([*lines, *self.advice])


@dataclass(frozen=True)
class Stakes:
    """One cell's economics over the length of the test."""

    kind: Kind | None
    expected: Effect | None
    baseline: float
    control_baseline: float
    spend_change: float | None

    @property
    def expected_lift(self) -> float | None:
        if self.expected is None:
            return None
        if self.expected.per_spend is None:
            return abs(self.expected.lift or 0)
        if self.spend_change is None:
            return None
        return abs(self.expected.per_spend) * self.spend_change / self.baseline

    def budget_for(self, lift: float) -> float | None:
        if self.expected and self.expected.per_spend:
            return lift * self.baseline / abs(self.expected.per_spend)
        if self.expected_lift and self.spend_change:
            return self.spend_change * lift / self.expected_lift
        return None

    def at_risk(self, lift: float) -> float:
        """A go-dark loses the effect in the treated geos, and a holdback delays it in the rest."""
        exposed = {"heavy_up": 0.0, "holdback": self.control_baseline}
        return lift * exposed.get(self.kind or "", self.baseline)


def usual(data: Dataset, values: Array, past: Positions) -> Array:
    """The mean per period of `values` (geo, time) over the latest history."""
    return values[:, past[-max(4, data.period.in_weeks(USUAL_WEEKS)) :]].mean(axis=1)


def assess(
    trials: Trials, stakes: Stakes, checks: list[Check], aa: pd.DataFrame, settings: PowerSettings
) -> PowerCheck:
    mde, expected = trials.mde(settings.power), stakes.expected_lift
    lifts = np.linspace(0, 2 * (mde if np.isfinite(mde) else 5 * trials.se), 41)
    needed, advice = stakes.budget_for(mde), []
    if expected and expected < mde < np.inf:
        advice.append(
            f"Changing spend by {needed:,.0f} would do."
            if needed and stakes.kind != "go_dark"
            else f"The effect would have to be {mde / expected:.1f} times as large, or the test "
            "larger or longer."
        )
    return PowerCheck(
        mde=mde,
        se=trials.se,
        baseline=stakes.baseline,
        r_squared=trials.r_squared,
        spend_change=stakes.spend_change,
        expected_lift=expected,
        power=None if expected is None else trials.power(expected),
        budget_needed=needed,
        revenue_at_risk=stakes.at_risk(mde if expected is None else expected),
        target_power=settings.power,
        power_curve=pd.DataFrame({"lift": lifts, "power": map(trials.power, lifts)}),
        aa=aa,
        checks=tuple(checks),
        advice=tuple(advice),
        cells={},
    )


def weakest(cells: dict[str, PowerCheck]) -> PowerCheck:
    """The cell that is furthest from finding its effect."""
    return min(cells.values(), key=lambda cell: (cell.testable, cell.power or 0, -cell.mde))
