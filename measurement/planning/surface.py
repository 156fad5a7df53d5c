"""Each cell's response in each draw, tabulated once so that the search costs one product a step.

Cells add up and each has one amount, so a Chebyshev series per cell and draw describes every plan,
steady or dated. Results are always scored on the curves themselves.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import chebyshev

from measurement.estimate import Array
from measurement.planning.cells import Cells
from measurement.planning.horizon import Horizon
from measurement.planning.region import Region

TERMS = 12
WIDE_TERMS = 28  # once some amount may vary by more than a factor of WIDE
WIDE = 4
MAX_COEFFICIENTS = 20_000_000
# Series run in log(amount + OFFSET x upper bound), which spreads out the sharp bend near zero.
OFFSET = 0.003
DERIVATIVE = chebyshev.chebder(np.eye(WIDE_TERMS))


@dataclass(frozen=True, eq=False)
class Surface:
    series: Array  # (draw, cell, term): KPI per period over the current mix's
    current_kpi: float  # expected, over zero spend
    offset: Array  # (cell,)
    start: Array  # (cell,): the log scale's lower end
    width: Array
    stride: int  # a large table holds only every so-manyth draw

    @classmethod
    def of(cls, cells: Cells, horizon: Horizon, region: Region) -> "Surface":
        count = WIDE_TERMS if (region.upper > WIDE * region.lower).any() else TERMS
        size = horizon.curves.draws * len(region.upper) * count
        stride = math.ceil(size / MAX_COEFFICIENTS)
        horizon = horizon.take(slice(None, None, stride))
        offset = OFFSET * np.where(region.upper > 0, region.upper, region.upper.max() or 1.0)
        start = np.log(region.lower + offset)
        width = np.log(region.upper + offset) - start
        nodes = chebyshev.chebpts2(count)
        current = cells.gather(horizon.kpi(cells.basis.current))
        table = np.empty((*current.shape, count))
        for position, node in enumerate(nodes):
            amounts = np.maximum(np.exp(start + width * (node + 1) / 2) - offset, 0)
            table[..., position] = cells.gather(horizon.kpi(cells.spread(amounts))) - current
        series = table @ np.linalg.inv(chebyshev.chebvander(nodes, count - 1)).T
        width[width == 0] = 1
        return cls(series, current.sum(axis=1).mean(), offset, start, width, stride)

    def terms(self, amounts: Array) -> tuple[Array, Array]:
        """The series' terms (cell, term) at `amounts`, and their derivatives."""
        shifted = amounts + self.offset
        position = np.clip(2 * (np.log(shifted) - self.start) / self.width - 1, -1, 1)
        count = self.series.shape[-1]
        values = np.cos(np.arccos(position)[:, None] * np.arange(count))
        slopes = values[:, :-1] @ DERIVATIVE[: count - 1, :count]
        return values, slopes * (2 / (self.width * shifted))[:, None]

    @property
    def flat(self) -> Array:
        return self.series.reshape(len(self.series), -1)

    def gains(self, amounts: Array) -> Array:
        """(draw,)"""
        return self.flat @ self.terms(amounts)[0].ravel()

    def averaged(self, weights: Array) -> "Surface":
        """One draw: the weighted mean."""
        return replace(self, series=np.tensordot(weights, self.series, 1)[None])
