"""A path from current to planned spend in small steps."""

import numpy as np

from measurement.estimate import Array

# No number of proportional steps reaches zero or leaves it. Spend below this share of a move's
# larger end is treated as being at that share.
SMALL = 0.1


def ramp_progress(current: Array, planned: Array, max_step: float) -> Array:
    """The share of the move done after each step, from 0 to 1.

    All spend moves in step, so a total or a limit that both ends meet is met all the way.
    """
    moving = current != planned
    start, move = current[moving], (planned - current)[moving]
    floor = SMALL * np.maximum(current, planned)[moving]
    progress = [0.0]
    while moving.any() and progress[-1] < 1:
        level = np.maximum(start + progress[-1] * move, floor)
        reached = progress[-1] + max_step * (level / np.abs(move)).min()
        progress.append(1.0 if reached > 1 - 1e-12 else reached)
    return np.array(progress)
