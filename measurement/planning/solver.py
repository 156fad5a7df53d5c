"""Maximise a function over a Region: an augmented Lagrangian around L-BFGS-B.

It takes thousands of cells and rules that repeat each other, which SLSQP does not. Amounts, rules
and objective are all rescaled first, so the answer does not depend on the units.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, minimize

from measurement.estimate import Array
from measurement.planning.region import ImpossibleLimits, Region

Function = Callable[[Array], tuple[float, Array]]  # value and gradient
PENALTY = 3.0
ROUNDS = 30
TOLERANCE = 1e-6


class Solver:
    """Keeps its multipliers, so that a similar objective is solved sooner the next time.

    `floor`, if given, is a function that must not be negative, on the objective's scale.
    """

    def __init__(self, region: Region, floor: Function | None = None) -> None:
        self.region, self.floor, self.free = region, floor, region.is_free
        width = (region.upper - region.lower)[self.free]
        # Curvature falls with a cell's size, so this scale makes it about equal in all of them.
        self.unit = np.sqrt(width * width.sum())
        self.box = Bounds(0, width / self.unit)
        rows = np.array([rule.row for rule in region.rules]).reshape(-1, len(self.free))
        scaled = rows[:, self.free] * self.unit
        norms = np.linalg.norm(scaled, axis=1)
        norms[norms == 0] = region.upper.sum() or 1.0
        self.rows = scaled / norms[:, None]
        ends = np.array([(rule.low, rule.high) for rule in region.rules]).reshape(-1, 2).T
        ends = (ends - rows @ region.lower) / norms
        self.low, self.high = np.hstack([ends, [[0], [np.inf]]]) if floor else ends
        self.multipliers = np.zeros(len(self.low))

    def _amounts(self, point: Array) -> Array:
        amounts = self.region.lower.copy()
        amounts[self.free] += point * self.unit
        return np.minimum(amounts, self.region.upper)

    def _point(self, amounts: Array) -> Array:
        point = (amounts - self.region.lower)[self.free] / self.unit
        return np.clip(point, 0, self.box.ub)

    def _rules(self, point: Array) -> tuple[Array, Array]:
        """Values and Jacobian."""
        if self.floor is None:
            return self.rows @ point, self.rows
        value, gradient = self.floor(self._amounts(point))
        slopes = gradient[self.free] * self.unit
        return np.append(self.rows @ point, value), np.vstack([self.rows, slopes])

    def _excess(self, values: Array) -> Array:
        return values - np.clip(values, self.low, self.high)

    def _descend(
        self, objective: Function, point: Array, penalty: float, tolerance: float
    ) -> Array:
        def lagrangian(point: Array) -> tuple[float, Array]:
            value, gradient = objective(self._amounts(point))
            values, jacobian = self._rules(point)
            excess = self._excess(values + self.multipliers / penalty)
            slope = penalty * excess @ jacobian - gradient[self.free] * self.unit
            return penalty / 2 * float(excess @ excess) - value, slope

        options = {"ftol": tolerance, "gtol": 1e-9, "maxfun": 200, "maxls": 12}
        return minimize(
            lagrangian, point, jac=True, method="L-BFGS-B", bounds=self.box, options=options
        ).x

    def _settle(self, point: Array) -> Array:
        """Remove what is left of the violations, by the shortest steps that keep to the box."""
        is_equality = self.low == self.high
        for _ in range(ROUNDS):
            values, jacobian = self._rules(point)
            excess = self._excess(values)
            if np.abs(excess).max(initial=0) < 1e-14:
                break
            tight = is_equality | (np.minimum(values - self.low, self.high - values) < 1e-12)
            movable = (point > 0) & (point < self.box.ub)
            step = np.zeros_like(point)
            step[movable] = np.linalg.lstsq(jacobian[tight][:, movable], -excess[tight])[0]
            if not np.allclose(jacobian[tight] @ step, -excess[tight], rtol=1e-3, atol=1e-15):
                step = np.linalg.lstsq(jacobian[tight], -excess[tight])[0]
            point = np.clip(point + step, 0, self.box.ub)
        return point

    def feasible(self) -> Array:
        """An allowed plan near the centre, or an error that names the rules in conflict."""
        point = self._point(self.region.centre)
        if self.free.any():
            point = self._descend(lambda amounts: (0.0, 0 * amounts), point, 1.0, 0.0)
        excess = np.abs(self._excess(self._rules(point)[0]))
        if excess.max(initial=0) > TOLERANCE:
            broken = np.nonzero(excess > 0.01 * excess.max())[0][:8]
            names = " and ".join(self.region.rules[position].name for position in broken)
            raise ImpossibleLimits(
                f"No plan can meet {names} within the other limits and max_change. Loosen one."
            )
        return self._amounts(self._settle(point))

    def maximise(self, objective: Function, start: Array, tolerance: float = TOLERANCE) -> Array:
        """A local maximum. The objective should vary by about 1 across the region."""
        point, penalty, previous = self._point(start), PENALTY, np.inf
        for _ in range(ROUNDS):
            point = self._descend(objective, point, penalty, tolerance**2)
            shifted = self._rules(point)[0] + self.multipliers / penalty
            updated = penalty * self._excess(shifted)
            violation = np.abs(updated - self.multipliers).max(initial=0) / penalty
            self.multipliers = updated
            if violation < 10 * tolerance:
                break
            penalty *= 4 if violation > previous / 4 else 1
            previous = violation
        return self._amounts(self._settle(point))
