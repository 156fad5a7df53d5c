"""A linear change of variables under which the posterior is close to a standard normal.

nutpie can learn one itself, but then the same seed does not give the same draws.
"""

from dataclasses import dataclass

import numpy as np

from measurement.estimate import Array

MOST_DIRECTIONS = 64
LEAST_STRETCH = 1.15  # directions that need less than this factor are left alone
RIDGE = 0.2


@dataclass(frozen=True, eq=False)
class Metric:
    """`position = centre + scale * (z + (stretch - 1) * (directions @ z) @ directions)`."""

    centre: Array
    scale: Array
    stretch: Array
    directions: Array  # (direction, size), orthonormal

    @classmethod
    def identity(cls, size: int) -> "Metric":
        return cls(np.zeros(size), np.ones(size), np.empty(0), np.empty((0, size)))

    @classmethod
    def learn(cls, positions: Array, gradients: Array, joint: np.ndarray) -> "Metric":
        """The geometric mean of the draws' covariance and the inverse of the gradients'.

        The two err in opposite ways, so for a normal posterior a few draws give it exactly.
        Only where `joint` is true are correlations learned; the rest are just rescaled.
        """
        centre, count = positions.mean(axis=0), len(positions)
        scale = np.sqrt((positions.std(axis=0) + 1e-12) / (gradients.std(axis=0) + 1e-12))
        moves = ((positions - centre) / scale)[:, joint]
        slopes = ((gradients - gradients.mean(axis=0)) * scale)[:, joint]
        # With few draws for the dimensions, chance alone makes some directions look long.
        ridge = RIDGE * joint.sum() / count * np.eye(joint.sum())
        spread, curvature = (part.T @ part / count + ridge for part in (moves, slopes))
        root, inverse_root = _power(curvature, 0.5), _power(curvature, -0.5)
        variances, vectors = np.linalg.eigh(
            inverse_root @ _power(root @ spread @ root, 0.5) @ inverse_root
        )
        stretch = np.sqrt(np.maximum(variances, 1e-12))
        need = np.abs(np.log(stretch))
        chosen = np.argsort(-need)[: min(MOST_DIRECTIONS, (need > np.log(LEAST_STRETCH)).sum())]
        directions = np.zeros((len(chosen), len(centre)))
        directions[:, joint] = vectors[:, chosen].T
        return cls(centre, scale, stretch[chosen], directions)

    def positions(self, standard: Array) -> Array:
        return self.centre + self.scale * self._stretched(standard, self.stretch)

    def standard(self, positions: Array) -> Array:
        return self._stretched((positions - self.centre) / self.scale, 1 / self.stretch)

    def packed(self) -> Array:
        return np.concatenate([self.centre, self.scale, self.stretch, self.directions.ravel()])

    def _stretched(self, vectors: Array, stretch: Array) -> Array:
        return vectors + (vectors @ self.directions.T * (stretch - 1)) @ self.directions


def _power(symmetric: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(symmetric)
    return (vectors * np.maximum(values, 1e-12) ** exponent) @ vectors.T
