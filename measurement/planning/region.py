"""The set of allowed plans: a box, cut by linear rules."""

from dataclasses import dataclass

import numpy as np

from measurement.errors import InputError
from measurement.estimate import Array

ROUNDING = 1e-9


class ImpossibleLimits(InputError):
    """No plan meets the budget and all the limits."""


@dataclass(frozen=True, eq=False)
class Rule:
    """`low <= row @ amounts <= high`, named as the user wrote it."""

    name: str
    row: Array
    low: float
    high: float

    def check_reachable(self, lower: Array, upper: Array) -> None:
        ends = np.sort([self.row * lower, self.row * upper], axis=0).sum(axis=1)
        slack = ROUNDING * upper.sum()
        if self.low <= ends[1] + slack and self.high >= ends[0] - slack:
            return
        reason = "the other limits and max_change rule it out"
        if (self.row >= 0).all() and (self.row == self.row.round()).all():
            asked = self.low if self.low > ends[1] else self.high
            reason = (
                f"it asks for {asked:,.6g} a period, and the other limits and max_change allow "
                f"{ends[0]:,.6g} to {ends[1]:,.6g}"
            )
        raise ImpossibleLimits(f"No plan can meet {self.name}: {reason}. Loosen one of them.")


@dataclass(frozen=True, eq=False)
class Region:
    centre: Array  # (cell,): where the search starts; it may break a rule
    lower: Array
    upper: Array
    rules: tuple[Rule, ...]

    @classmethod
    def tightened(cls, centre: Array, lower: Array, upper: Array, rules: list[Rule]) -> "Region":
        """Rules on a single cell become bounds, which a plan meets to the last digit."""
        lower, upper, kept = lower.copy(), upper.copy(), []
        for rule in rules:
            rule.check_reachable(lower, upper)
            chosen = rule.row != 0
            is_sum = (rule.row[chosen] == 1).all()
            if is_sum and (chosen.sum() == 1 or rule.high == 0):
                lower[chosen] = np.clip(lower[chosen], rule.low * (chosen.sum() == 1), rule.high)
                upper[chosen] = np.clip(upper[chosen], lower[chosen], rule.high)
            else:
                kept.append(rule)
        return cls(centre, lower, upper, tuple(kept))

    @property
    def is_free(self) -> np.ndarray:
        return self.upper > self.lower

    def holds(self, amounts: Array) -> bool:
        slack = ROUNDING * self.upper.sum()
        return bool(
            ((self.lower - slack <= amounts) & (amounts <= self.upper + slack)).all()
            and all(r.low - slack <= r.row @ amounts <= r.high + slack for r in self.rules)
        )
