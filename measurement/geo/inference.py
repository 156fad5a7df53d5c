"""Tests of an effect's size, and the intervals that invert them."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from statistics import NormalDist

import numpy as np

from measurement.estimate import Array, Estimate

# Differences this small beside the treated KPI are rounding, not effects.
ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Inferred:
    """Estimates of several sums of the effect. The first is its total."""

    value: Array
    lower: Array
    upper: Array
    se: Array
    p_value: Array
    placebos: int = 0

    def estimate(self, row: int = 0) -> Estimate:
        columns = (self.value, self.lower, self.upper, self.se)
        return Estimate(*(float(column[row]) for column in columns))


@dataclass(frozen=True, eq=False)
class Placebos:
    """The test's own assignment, then those that it is compared with."""

    effects: Array  # (assignment, period)
    overlap: Array  # (assignment,): the share of the true effect that each would report
    spread: Array  # (assignment,): the size of error that history leads one to expect


def normal_quantile(alpha: float) -> float:
    return NormalDist().inv_cdf(1 - alpha / 2)


def enough_placebos(assignments: float, alpha: float) -> bool:
    """Whether the smallest attainable p-value is at most half of `alpha`."""
    return assignments * alpha >= 2 - 1e-9


def reach(residual: Array, overlap: Array) -> tuple[Array, Array]:
    """The shifts d, around 0, for which `|residual - d overlap| >= |d|`.

    Within them a placebo looks at least as extreme as the test. One that overlaps the test
    entirely, such as the test itself, always does.
    """
    bounded = np.abs(overlap) < 1 - 1e-9
    overlap = overlap * bounded
    first, second = residual / (1 + overlap), -residual / (1 - overlap)
    lower, upper = np.minimum(first, second), np.maximum(first, second)
    return np.where(bounded, lower, -np.inf), np.where(bounded, upper, np.inf)


def accepted(lower: Array, upper: Array, alpha: float) -> tuple[Array, Array]:
    """The shifts that at least a share `alpha` of the reaches (placebo, ...) hold."""
    rank = ceil(alpha * len(lower) - 1e-9) - 1
    return np.partition(lower, rank, axis=0)[rank], -np.partition(-upper, rank, axis=0)[rank]


def rank_test(placebos: Placebos, sums: Array, alpha: float, volume: float) -> Inferred:
    """Rank the test's studentised effect among the placebos', for every size of true effect."""
    effects = placebos.effects @ sums.T
    value, ratio = effects[0], (placebos.spread[0] / placebos.spread)[:, None]
    overlap = placebos.overlap[:, None]
    residual = (effects - overlap * value) * ratio
    lower, upper = reach(residual, overlap * ratio)
    lower, upper = value + lower - ROUNDING * volume, value + upper + ROUNDING * volume
    p_value = ((lower <= 0) & (upper >= 0)).mean(axis=0)
    lower, upper = accepted(lower, upper, alpha)
    width = (upper - lower) / 2 / normal_quantile(alpha)
    se = np.where(np.isfinite(width), width, np.sqrt((residual[1:] ** 2).mean(axis=0)))
    return Inferred(value, lower, upper, se, p_value, len(effects) - 1)


def t_test(value: Array, scale: Array, freedom: float, alpha: float) -> Inferred:
    from scipy.special import stdtr, stdtrit

    scale = np.maximum(scale, 1e-300)
    half = stdtrit(freedom, 1 - alpha / 2) * scale
    p_value = 2 * stdtr(freedom, -np.abs(value) / scale)
    return Inferred(value, value - half, value + half, scale, p_value)


def invert(
    p_of: Callable[[float], float], value: float, scale: float, alpha: float
) -> tuple[Estimate, float]:
    """The hull of the effects that a test accepts, and the p-value of no effect that goes with it.

    A p-value need not fall steadily away from the estimate, so each effect is given the largest
    p-value found at or beyond it.
    """
    bounds, p_zero = [], 1.0
    for side in (-1, 1):
        steps = np.append(scale * np.geomspace(0.25, 64, 17), [abs(value)] * (side * value < 0))
        points = value + side * np.sort(steps)
        p_values = np.maximum.accumulate([p_of(point) for point in points[::-1]])[::-1]
        if side * value < 0:
            p_zero = float(p_values[np.abs(points).argmin()])
        held = int((p_values >= alpha).sum())
        if held == len(points):
            bounds.append(side * np.inf)
            continue
        inside, outside = [value, *points][held : held + 2]
        for _ in range(20):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if p_of(middle) >= alpha else (inside, middle)
        bounds.append(float(inside))
    se = (bounds[1] - bounds[0]) / 2 / normal_quantile(alpha)
    return Estimate(value, bounds[0], bounds[1], se if 0 < se < np.inf else scale), p_zero


def with_total(bands: Inferred, sums: Array, total: Estimate, p_value: float) -> Inferred:
    """A test of the total alone, carried to the other sums in proportion to their `bands`."""
    ratio = bands.se / bands.se[0]
    lower = bands.value + (total.lower - total.value) * ratio
    upper = bands.value + (total.upper - total.value) * ratio
    p_values = np.where((sums == sums[0]).all(axis=1), p_value, bands.p_value)
    lower[0], upper[0] = total.lower, total.upper
    return Inferred(bands.value, lower, upper, total.se * ratio, p_values)
