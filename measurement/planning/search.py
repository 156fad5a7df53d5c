"""Find the allowed plan whose uncertain gain scores best."""

from dataclasses import dataclass

import numpy as np

from measurement.config.plan import PlanSettings
from measurement.errors import InputError
from measurement.estimate import Array
from measurement.planning.region import Region
from measurement.planning.solver import Function, Solver
from measurement.planning.surface import Surface

# A quantile is averaged over the ranks this near to it, or the search would chase single draws.
SMOOTHING = 0.04
# Every cautious score has a kink at the current mix, where a local search can stall. So caution
# is brought in by stages, starting from the best plan on average.
STAGES = (0.6, 0.85)
ROUGH = 1e-3
MAX_CELLS_RESTARTED = 16
NEGLIGIBLE = 1e-7


def rank_weights(gains: Array, chances: Array, settings: PlanSettings) -> Array:
    """Weights on the draws whose product with `gains` is their mean, quantile or CVaR."""
    if settings.objective == "mean":
        return chances
    order, level = np.argsort(gains), settings.quantile
    below = np.cumsum(chances[order])
    if settings.objective == "cvar":
        counted = np.minimum(below / level, 1)
    else:
        reach = min(SMOOTHING, 0.4 * level, 0.4 * (1 - level))
        position = np.clip((below - level + reach) / (2 * reach), 0, 1)
        counted = position * position * (3 - 2 * position)
    counted[1:] -= counted[:-1].copy()
    weights = np.empty_like(counted)
    weights[order] = counted
    return weights


@dataclass(frozen=True, eq=False)
class Search:
    surface: Surface
    region: Region
    settings: PlanSettings
    current: Array  # (cell,)
    chances: Array  # (draw,), summing to 1

    def expected_gain(self, amounts: Array) -> float:
        """Net of the hurdle on extra spend."""
        extra = (amounts - self.current).sum()
        return float(self.chances @ self.surface.gains(amounts) - self.settings.hurdle * extra)

    def _scale(self) -> float:
        """How far the objective can move: the KPI and the cost between all lows and all highs."""
        lower, upper = self.region.lower, self.region.upper
        span = self.chances @ np.abs(self.surface.gains(upper) - self.surface.gains(lower))
        hurdle = self.settings.target_roas or self.settings.hurdle
        return float(span + hurdle * (upper - lower).sum()) or 1.0

    def _objective(self, caution: float, hurdle: float, constant: float = 0.0) -> Function:
        surface, chances, scale = self.surface, self.chances, self._scale()
        if not caution:
            surface, chances = surface.averaged(chances), np.ones(1)
        flat = surface.flat

        def objective(amounts: Array) -> tuple[float, Array]:
            terms, slopes = surface.terms(amounts)
            gains, weights = flat @ terms.ravel(), chances
            if caution:
                cautious = rank_weights(gains, chances, self.settings)
                weights = caution * cautious + (1 - caution) * chances
            value = weights @ gains - hurdle * (amounts - self.current).sum() + constant
            gradient = ((weights @ flat).reshape(slopes.shape) * slopes).sum(axis=1) - hurdle
            return value / scale, gradient / scale

        return objective

    def _roas_floor(self, start: Array) -> Function | None:
        """Expected KPI less target x spend, once the target is known to be in reach."""
        if (target := self.settings.target_roas) is None:
            return None
        floor = self._objective(0, target, self.surface.current_kpi - target * self.current.sum())
        best = Solver(self.region).maximise(floor, start) if self.region.is_free.any() else start
        if floor(best)[0] < 0:
            kpi = self.surface.current_kpi + self.chances @ self.surface.gains(best)
            raise InputError(
                f"target_roas: no plan within the limits reaches {target:g}; the nearest returns "
                f"{kpi / best.sum():.3g}. Lower the target or raise max_change."
            )
        return floor

    def _corners(self) -> list[Array]:
        """Starts with one cell at a bound: S-shaped curves and skewed draws make several peaks."""
        region, [free] = self.region, np.nonzero(self.region.is_free)
        if len(free) > MAX_CELLS_RESTARTED:
            return []
        one_hot = np.eye(len(region.centre), dtype=bool)[free]
        bounds = (region.upper, region.lower)
        return [start for bound in bounds for start in np.where(one_hot, bound, region.centre)]

    def best(self, thorough: bool = True) -> Array:
        """The best amounts (cell,): the current ones, if allowed and nothing beats them."""
        start = Solver(self.region).feasible()
        floor = self._roas_floor(start)
        if not self.region.is_free.any():
            return start
        solver, hurdle = Solver(self.region, floor), self.settings.hurdle
        is_cautious = self.settings.objective != "mean"
        for caution in (0, *STAGES) if is_cautious else (0,):
            start = solver.maximise(self._objective(caution, hurdle), start, ROUGH)
        objective = self._objective(float(is_cautious), hurdle)
        found = [solver.maximise(objective, start, *(() if thorough else (ROUGH,)))]
        if thorough and (corners := self._corners()):
            rivals = [solver.maximise(objective, corner, ROUGH) for corner in corners]
            found.append(solver.maximise(objective, max(rivals, key=lambda x: objective(x)[0])))

        def is_allowed(amounts: Array) -> bool:
            return self.region.holds(amounts) and not (floor and floor(amounts)[0] < -NEGLIGIBLE)

        if not (allowed := [amounts for amounts in found if is_allowed(amounts)]):
            raise RuntimeError("The search for a plan did not converge within the limits.")
        winner = max(allowed, key=lambda amounts: objective(amounts)[0])
        if (
            is_allowed(self.current)
            and objective(winner)[0] < objective(self.current)[0] + NEGLIGIBLE
        ):
            return self.current
        return winner
