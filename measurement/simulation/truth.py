"""The true effect of a simulated channel, which a fit has to find."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from measurement.estimate import Array
from measurement.response import lagged

# Apart from `response` on purpose: an answer key must not share a mistake with what it grades.
# Each curve is a function of spend over the spend at which it reaches one half.
CURVES: dict[str, Callable[[Array], Array]] = {
    "linear": lambda x: x / 2,
    "hill": lambda x: x / (1 + x),
    "logistic": lambda x: np.tanh(np.arctanh(0.5) * x),
    "exponential": lambda x: 1 - 0.5**x,
    "power": lambda x: x**0.6 / 2,
    "s_shaped": lambda x: 1 - 0.5 ** (x**1.8),
    "logarithmic": lambda x: np.log2(1 + x) / 2,
}


@dataclass(frozen=True, eq=False)
class Effect:
    """`kpi[g, t] = beta[g] * strength[t] * curve(carried spend[g, t] / half[g])`."""

    weights: Array  # (lag,), summing to 1
    curve: str
    half: Array  # (geo,)
    beta: Array  # (geo,)
    strength: Array  # (time,): wear-out; the last value holds from then on
    earlier: Array  # (geo, at least lags - 1): spend before the first row of the data

    def kpi(self, spend: Array) -> Array:
        """(geo, time) from `spend` (geo, time), which may run on past the end of the data."""
        periods = spend.shape[1]
        carried = lagged(np.hstack([self.earlier, spend]), len(self.weights)) @ self.weights
        strength = self.strength[np.minimum(np.arange(periods), len(self.strength) - 1)]
        level = carried[:, -periods:] / self.half[:, None]
        return self.beta[:, None] * strength * CURVES[self.curve](level)

    def steady(self, spend: Array) -> Array:
        """KPI per period (..., geo) from a constant `spend`, at the final effectiveness."""
        return self.beta * self.strength[-1] * CURVES[self.curve](spend / self.half)

    def lost(self, spend: Array, saved: Array) -> Array:
        """KPI (time + lags,) that would be lost had `saved` not been spent."""
        after = np.repeat(spend.mean(axis=1, keepdims=True), len(self.weights), axis=1)
        lost = self.kpi(np.hstack([spend, after])) - self.kpi(np.hstack([spend - saved, after]))
        return lost.sum(axis=0)

    def roas(self, spend: Array, cut: Array | float = 1.0) -> float:
        """KPI lost per unit saved when the share `cut` of spend goes, later carry-over included."""
        saved = spend * cut
        return float(self.lost(spend, saved).sum() / saved.sum()) if saved.any() else np.nan

    def with_roas(self, spend: Array, roas: float) -> "Effect":
        return replace(self, beta=self.beta * roas / self.roas(spend))
