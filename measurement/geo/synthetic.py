"""Weights of synthetic control, its ridge-augmented form, and synthetic difference in differences.

`donors` is (geo, time) and `target` (time,), the mean of the treated geos before the test.
"""

import numpy as np

from measurement.estimate import Array

PENALTY_GRID = np.geomspace(1, 1e-8, 21)
MOST_HELD_OUT = 100
FIRST_DONORS = 50


def simplex_weights(donors: Array, target: Array, penalty: float = 0.0) -> Array:
    """Minimise `|w @ donors - target|^2 + penalty |w|^2` over weights >= 0 that sum to 1."""
    from scipy.optimize import nnls

    # On the simplex the loss is a homogeneous quadratic, so its minimiser is the normalised
    # solution of a non-negative least-squares problem with one row for the sum.
    misses = donors - target
    sizes = (misses**2).sum(axis=1)
    scale = np.sqrt(sizes.min() + penalty) or np.abs(misses).max() or 1.0
    # The least ridge makes the solution unique, and so independent of the geos' order.
    misses, ridge = misses / scale, max(np.sqrt(penalty) / scale, 1e-6)
    # Most weights often end at zero, so donors join only while the loss would fall with them.
    weights, used = np.zeros(len(donors)), np.argsort(sizes)[:FIRST_DONORS]
    while True:
        design = np.vstack([misses[used].T, ridge * np.eye(len(used)), np.ones(len(used))])
        wanted = np.eye(1, len(design), len(design) - 1)[0]
        weights[used] = nnls(design, wanted, maxiter=30 * len(used))[0]
        pull = 1 - weights.sum() - misses @ (weights @ misses)
        pull[used] = -np.inf
        if not (count := (pull > -1e-9).sum()):
            return weights / weights.sum()
        is_sparse = np.count_nonzero(weights) < len(used) / 2
        joining = min(count, 2 * len(used)) if is_sparse else len(donors) - len(used)
        used = np.append(used, np.argsort(-pull)[:joining])


def demeaned(values: Array) -> Array:
    return values - values.mean(axis=-1, keepdims=True)


def augmented_weights(donors: Array, target: Array, penalty: float) -> Array:
    """Synthetic control, with a ridge regression on what it leaves unmatched."""
    weights, centred = simplex_weights(donors, target), donors - donors.mean(axis=0)
    ridge = max(penalty, 1e-14 * (centred**2).sum(), 1e-300)
    normal = centred @ centred.T + ridge * np.eye(len(donors))
    return weights + demeaned(np.linalg.solve(normal, centred @ (target - weights @ donors)))


def augmentation_penalty(donors: Array, target: Array) -> float:
    """The largest penalty within one standard error of the best, leaving out a date at a time."""
    _, sizes, dates = np.linalg.svd(donors - donors.mean(axis=0), full_matrices=False)
    penalties = sizes[0] ** 2 * PENALTY_GRID
    shrinkage = sizes**2 / (sizes**2 + penalties[:, None] + 1e-300)
    errors = []
    for date in range(len(target) - 1)[-MOST_HELD_OUT:]:
        weights = simplex_weights(np.delete(donors, date, axis=1), np.delete(target, date))
        # A ridge regression's error on a date left out follows from its hat matrix on all dates.
        hat, misses = shrinkage * dates[:, date] @ dates, target - weights @ donors
        errors.append(((misses[date] - hat @ misses) / (1 - hat[:, date])) ** 2)
    mean, se = np.mean(errors, axis=0), np.std(errors, axis=0, ddof=1) / np.sqrt(len(errors))
    return float(penalties[mean <= mean.min() + se[mean.argmin()]].max())


def sdid_weights(donors: Array, target: Array, later: Array, treated: int) -> tuple[Array, Array]:
    """Weights of the donors, and of the dates before the test. `later` is the donors' future."""
    sigma = np.diff(donors, axis=1).std(ddof=1)
    zeta = (treated * later.shape[1]) ** 0.25 * sigma
    units = simplex_weights(demeaned(donors), demeaned(target), zeta**2 * len(target))
    times = simplex_weights(
        demeaned(donors.T), demeaned(later.mean(axis=1)), (1e-6 * sigma) ** 2 * len(donors)
    )
    return units, times
