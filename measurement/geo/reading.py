"""The result of a finished test, and its verdict in plain words."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from measurement.check import Check
from measurement.estimate import Estimate
from measurement.experiment import Effect, Experiment

Outcome = Literal["above_threshold", "below_threshold", "effect", "inconclusive", "invalid"]


@dataclass(frozen=True, eq=False)
class Reading:
    """Totals include the cooldown, and are signed: a go-dark loses KPI and saves spend."""

    test: Experiment
    method: str
    inference: str  # randomisation, placebo, model, conformal, classical or pairs
    level: float
    incremental: Estimate
    during_test: Estimate  # incremental KPI without the cooldown
    lift: Estimate  # incremental KPI over `baseline`
    baseline: float  # the treated geos' counterfactual KPI from start to end
    spend_change: float | None
    iroas: Estimate | None  # KPI per unit of spend; None without a change of spend
    cost_per_outcome: Estimate | None  # for a count KPI
    p_value: float
    placebos: int
    checks: tuple[Check, ...]
    # By date: phase (pre, test, cooldown), actual, counterfactual, effect[_lower, _upper],
    # cumulative[_lower, _upper], spend_change.
    path: pd.DataFrame = field(repr=False)
    weights: pd.Series = field(repr=False)  # of each control geo in the counterfactual total
    details: dict[str, float] = field(default_factory=dict)
    cells: dict[str, "Reading"] = field(default_factory=dict, repr=False)
    # One row for each two cells and measure: cell, against, measure, difference, lower, upper,
    # p_value.
    contrasts: pd.DataFrame | None = field(default=None, repr=False)

    @property
    def id(self) -> str:
        return self.test.id

    @property
    def passed(self) -> bool:
        return not any(check.blocking and not check.passed for check in self.checks)

    @property
    def smallest_p(self) -> float:
        return 1 / (self.placebos + 1) if self.placebos else 0.0

    @property
    def outcome(self) -> Outcome:
        if not self.passed:
            return "invalid"
        if judged := self._against_threshold():
            lower, upper, bar = judged
            if lower > bar or upper < bar:
                return "above_threshold" if lower > bar else "below_threshold"
            return "inconclusive"
        return "inconclusive" if self.incremental.lower <= 0 <= self.incremental.upper else "effect"

    @property
    def verdict(self) -> str:
        if self.cells:
            return " ".join(f"{name}: {cell.verdict}" for name, cell in self.cells.items())
        if not self.passed:
            faults = (check.message for check in self.checks if check.blocking and not check.passed)
            return " ".join(["This result cannot be used.", *faults])
        weaker = "Weaker evidence than a geo test: there were no control geos."
        return " ".join([self._judgement(), self._figures(), *[weaker] * self.test.national])

    def _against_threshold(self) -> tuple[float, float, float] | None:
        """The interval and the threshold, on a scale on which more is better."""
        threshold = self.test.threshold
        if threshold is None or self.cells:
            return None
        if threshold.lift is not None:
            fell = self.test.kind == "go_dark" or threshold.lift < 0
            if self.spend_change:
                fell = self.spend_change < 0
            bounds = scaled(self.lift, -1 if fell else 1)
            return bounds.lower, bounds.upper, abs(threshold.lift)
        if self.iroas is None or threshold.per_spend is None:
            return None
        return self.iroas.lower, self.iroas.upper, threshold.per_spend

    def _judgement(self) -> str:
        threshold = self.test.threshold
        if threshold and self._against_threshold():
            bar = f"its threshold, {describe(threshold)}"
            return {
                "above_threshold": f"The channel beats {bar}.",
                "below_threshold": f"The channel falls short of {bar}.",
                "inconclusive": f"Inconclusive: the channel may or may not reach {bar}.",
            }[self.outcome]
        unjudged = " The threshold cannot be judged without a change of spend." * bool(threshold)
        if self.outcome == "effect":
            direction = "raised" if self.incremental.value > 0 else "lowered"
            return f"The test {direction} the KPI.{unjudged}"
        return f"Inconclusive, which is not the same as no effect.{unjudged}"

    def _figures(self) -> str:
        def span(estimate: Estimate, form: str) -> str:
            return f"{estimate.value:{form}} ({estimate.lower:{form}} to {estimate.upper:{form}})"

        text = (
            f"With {self.level:.0%} intervals, the KPI changed by {span(self.incremental, '+,.0f')}"
            f", a lift of {span(self.lift, '+.1%')}; p = {self.p_value:.2g}."
        )
        if self.iroas is None:
            return text
        result = f"iROAS is {span(self.iroas, '.2f')}"
        if self.cost_per_outcome:
            result = f"an extra outcome costs {span(self.cost_per_outcome, ',.2f')}"
        return f"{text} Spend changed by {self.spend_change:+,.0f}, so {result}."


def describe(effect: Effect) -> str:
    if effect.lift is not None:
        return f"a lift of {abs(effect.lift):.1%}"
    if effect.cost_per_outcome:
        return f"a cost per outcome of {effect.cost_per_outcome:,.2f}"
    return f"an iROAS of {effect.iroas:g}"


def scaled(estimate: Estimate, factor: float) -> Estimate:
    lower, upper = sorted((estimate.lower * factor, estimate.upper * factor))
    return Estimate(estimate.value * factor, lower, upper, estimate.se * abs(factor))


def as_lift(incremental: Estimate, baseline: float, share: float) -> Estimate:
    """A larger effect means a smaller counterfactual, of which `share` is the test's own dates."""
    size = abs(baseline) or np.nan

    def lift(effect: float) -> float:
        if np.isinf(effect):
            return effect
        counterfactual = size - np.sign(baseline) * share * (effect - incremental.value)
        return float(effect / counterfactual) if counterfactual > 0 else float(effect * np.inf)

    value = incremental.value / size
    return Estimate(value, lift(incremental.lower), lift(incremental.upper), incremental.se / size)


def as_cost(iroas: Estimate) -> Estimate:
    """Infinite where the channel may have brought nothing."""
    value, lower, upper = (
        1 / r if r > 0 else np.inf for r in (iroas.value, iroas.upper, iroas.lower)
    )
    return Estimate(value, lower, upper, iroas.se * value**2)
