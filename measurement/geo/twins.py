"""Pairs of geos whose own noise moves together, as neighbours' does.

There can be far more such pairs than a history has room for factors.
"""

from dataclasses import dataclass

import numpy as np

from measurement.estimate import Array, Positions
from measurement.geo.noise import TINY

STRONGEST = 0.9
MARGIN = 2.0  # added to the square of the largest z-score that chance gives among the geos
SHRINK = 0.8  # the closest of many correlations overstates the true one


@dataclass(frozen=True, eq=False)
class Twins:
    partner: Positions  # (geo,): itself, if it has none
    correlation: Array  # (geo,): with its partner; 0 without one

    @classmethod
    def find(cls, noise: Array, periods: int) -> "Twins":
        """Geos (geo, sample) that are each other's closest, and closer than chance would be."""
        unit = noise / (np.linalg.norm(noise, axis=1, keepdims=True) + TINY)
        similar, geos = unit @ unit.T, np.arange(len(noise))
        np.fill_diagonal(similar, 0)
        closest = similar.argmax(axis=1)
        strength = similar[geos, closest]
        chance = np.tanh(np.sqrt((2 * np.log(len(noise)) + MARGIN) / periods))
        paired = (closest[closest] == geos) & (strength > chance)
        return cls(
            np.where(paired, closest, geos), paired * SHRINK * np.minimum(strength, STRONGEST)
        )

    def mix(self, values: Array, power: float) -> Array:
        """`values` (geo, column) times a power of the geos' correlation matrix."""
        together, apart = ((1 + sign * self.correlation[:, None]) ** power for sign in (1, -1))
        return (together + apart) / 2 * values + (together - apart) / 2 * values[self.partner]
