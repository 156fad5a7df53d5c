"""What a test is compared with: the assignments it was drawn from, or other geos and dates."""

from itertools import combinations
from math import comb

import numpy as np

from measurement.dataset import Dataset
from measurement.errors import name_key
from measurement.estimate import Array, Mask
from measurement.experiment import CONTROL_MARK, Experiment
from measurement.geo.estimators import Estimator, Panel
from measurement.geo.inference import Placebos
from measurement.geo.layout import Layout

# With fewer geos than this, their contrasts are too much alike to be separate placebos.
LEAST_GEOS = 5
MOST_WINDOWS = 8


def distinct(own: Mask, rest: Mask) -> Mask:
    """`own`, then each other assignment that has both groups, once."""
    rest = rest[rest.any(axis=1) & ~rest.all(axis=1) & (rest != own).any(axis=1)]
    first = {row.tobytes(): row for row in rest}
    return np.vstack([own, *first.values()])


def drawn_from(data: Dataset, test: Experiment, layout: Layout) -> Mask | None:
    """(assignment, used geo): the stored randomisation, if the test's groups are a draw from it."""
    stored = test.randomisation
    if stored is None or stored.scheme == "matched_markets":
        return None
    columns = {name_key(geo): column for column, geo in enumerate(stored.geos)}
    marks = np.array([list(row + CONTROL_MARK) for row in stored.assignments]) != CONTROL_MARK
    # A geo that the design never saw reads the added mark: it is a control throughout.
    sets = marks[:, [columns.get(name_key(geo), -1) for geo in data.geos]][:, layout.used]
    own = layout.treated[layout.used]
    return distinct(own, sets) if (sets == own).all(axis=1).any() else None


def similar_sets(panel: Panel, own: Mask, count: int, seed: int) -> Mask:
    """`own`, then up to `count - 1` other sets of as many geos: all, if there are no more."""
    # By size, so that the draws do not depend on how the data happens to list its geos.
    order = np.argsort(panel.history.sum(axis=1), kind="stable")
    # A geo that never moved would be a placebo without error, and flatter the test.
    order = order[(own | (np.ptp(panel.history, axis=1) > 0))[order]]
    geos, size = len(order), int(own.sum())
    if comb(geos, size) <= count:
        members = np.array(list(combinations(range(geos), size)))
    else:
        members = np.random.default_rng(seed).random((2 * count, geos)).argsort(axis=1)[:, :size]
    sets = np.zeros((len(members), len(own)), bool)
    np.put_along_axis(sets, order[members], True, axis=1)
    if 2 * size == len(own):  # a set and its complement are one comparison
        sets ^= ~sets[:, [order[own[order]][0]]]
    return distinct(own, sets)[:count]


def randomised(estimator: Estimator, panel: Panel, sets: Mask) -> Placebos:
    fit = estimator.fit(panel, sets)
    overlap = fit.contrasts @ _effect_shares(estimator, panel, sets[0])
    return Placebos(fit.effects(panel), overlap, panel.ridge.covariance.spread(fit.contrasts))


def hand_picked(estimator: Estimator, panel: Panel, sets: Mask, wanted: int) -> Placebos:
    """Read every set in the test's window and, until there are `wanted`, in earlier ones."""
    windows = [panel, *panel.backtests(min(MOST_WINDOWS, (wanted - 1) // len(sets)))]
    effects, spread, overlap = [], [], np.zeros((len(windows), len(sets)))
    for window in windows:
        fit = estimator.fit(window, sets)
        effects.append(fit.effects(window))
        spread.append(window.ridge.covariance.wary_spread(fit.contrasts))
        if window is panel:
            overlap[0] = fit.contrasts @ _effect_shares(estimator, panel, sets[0])
    return Placebos(np.vstack(effects), overlap.ravel(), np.concatenate(spread))


def _effect_shares(estimator: Estimator, panel: Panel, treated: Mask) -> Array:
    return (
        panel.shares(treated) if estimator.dose is None else estimator.dose / estimator.dose.sum()
    )
