"""Letting the data choose each channel's shape of carry-over.

The warm-up samples a blend of the four shapes, and their weights in it are the evidence. Where
that is clear about timing, the other timing is dropped: a trace of it would add a tail of effect
that the data cannot rule out, and so raise every return a little.
"""

import numpy as np

from measurement.estimate import Array
from measurement.model.priors import CERTAIN, CURVE_ROWS

SHAPES = ("geometric", "binomial", "delayed", "weibull")
DOUBT = 0.1


def shape_weights(curve_values: Array) -> Array:
    """(draw, column, shape): each shape's share of the blend, in the order of `SHAPES`."""
    logits = curve_values[:, [CURVE_ROWS.index("late"), CURVE_ROWS.index("variant")]]
    late, variant = (0.5 + 0.5 * np.tanh(logits / 2)).transpose(1, 0, 2)
    return np.stack([a * b for a in (1 - late, late) for b in (1 - variant, variant)], axis=-1)


def choose_timing(weights: Array) -> dict[int, dict[str, tuple[float, float]]]:
    """Priors that fix the timing of the columns whose draws leave little doubt about it."""
    late = weights[..., 2:].sum(axis=-1)
    chosen = {}
    for logit, other in ((-CERTAIN, late), (CERTAIN, 1 - late)):
        least, most = np.quantile(other, [DOUBT, 1 - DOUBT], axis=0)
        # The other timing is unlikely to dominate, and the data does not insist on some of it.
        for column in np.flatnonzero((most < 0.5) & (least < DOUBT)):
            chosen[int(column)] = {"late": (logit, 0.0)}
    return chosen


def likeliest(shares: Array) -> str:
    """Timing first. The two shapes of each timing look alike, so the plainer one wins near ties."""
    first = 0 if shares[:2].sum() >= shares[2:].sum() else 2
    return SHAPES[first + int(shares[first + 1] > 2 * shares[first])]
