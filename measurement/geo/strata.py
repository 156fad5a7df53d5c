"""Groups of geos that behave alike, within which a design randomises."""

import numpy as np

from measurement.estimate import Array, Positions
from measurement.geo.synthetic import demeaned

GEOS_PER_STRATUM = 8
MOST_STRATA = 6


def features(history: Array) -> Array:
    """(geo, feature), standardised: level, variation, trend, autocorrelation and shape."""
    level = np.abs(history).mean(axis=1) + 1e-9 * np.abs(history).mean()
    relative = demeaned(history) / level[:, None]
    variation = relative.std(axis=1) + 1e-9
    unit = relative / variation[:, None]
    trend = relative @ np.linspace(-1, 1, history.shape[1])
    autocorrelation = (unit[:, 1:] * unit[:, :-1]).mean(axis=1)
    shape = np.linalg.svd(unit - unit.mean(axis=0), full_matrices=False)[0][:, :2]
    table = demeaned(np.vstack([np.log(level), np.log(variation), trend, autocorrelation, shape.T]))
    table /= table.std(axis=1, keepdims=True) + 1e-9
    table[0] *= 2  # a mismatch in size costs most
    return table.T


def strata_of(history: Array) -> Positions:
    from scipy.cluster.hierarchy import fcluster, linkage

    count = np.clip(len(history) // GEOS_PER_STRATUM, 2, MOST_STRATA)
    return fcluster(linkage(features(history), "ward"), count, "maxclust").astype(np.intp) - 1


def pairs_of(history: Array) -> Positions:
    """A label for each geo, shared by the two of a pair. The nearest neighbours pair off first."""
    from scipy.spatial.distance import pdist

    first, second = np.triu_indices(len(history), 1)
    order = np.argsort(pdist(features(history)), kind="stable")
    labels, pair = [-1] * len(history), 0
    for one, other in zip(first[order].tolist(), second[order].tolist(), strict=True):
        if labels[one] == labels[other] == -1:
            labels[one] = labels[other] = pair
            pair += 1
    return np.array(labels)
