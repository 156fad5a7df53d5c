"""A number with its uncertainty, and the types of the arrays that the statistics share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]


def interval(draws: Array, level: float) -> tuple[Array, Array]:
    """Equal-tailed bounds over the first axis."""
    lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return lower, upper


@dataclass(frozen=True)
class Estimate:
    value: float
    lower: float
    upper: float
    se: float

    @classmethod
    def from_draws(cls, draws: Array, level: float) -> "Estimate":
        lower, upper = interval(draws, level)
        return cls(float(draws.mean()), float(lower), float(upper), float(draws.std()))
