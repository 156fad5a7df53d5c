"""Draw many assignments under the constraints, and keep those that history favours."""

import numpy as np

from measurement.errors import InputError
from measurement.estimate import Array, Positions
from measurement.experiment import Method, Scheme
from measurement.geo.constraints import SLACK, Constraints, Labels
from measurement.geo.estimators import Estimator, Panel

# A cell this full stops at the first geo that does not fit. Topping it up would put the same
# small geos in every assignment.
FULL_ENOUGH = 0.88
LEAST_FILL = 0.6
MOST_OVERLAP = 0.75  # share of volume that two kept assignments may have in common
MOST_CELLS = 8_000_000  # candidates times geos, which bounds the memory


def draw(
    rules: Constraints, scheme: Scheme, groups: Positions, count: int, rng: np.random.Generator
) -> Labels:
    """Distinct assignments (assignment, geo). `groups` labels each geo's stratum or pair."""
    order = _orders(rules, scheme, groups, min(count, MOST_CELLS // len(groups)), rng)
    labels = _fill(rules, order, stop_early=scheme != "matched_markets")
    sizes = np.array([(labels == cell + 1).sum(axis=1) for cell in range(rules.cells)])
    valid = (sizes == rules.count if rules.count else sizes > 0).all(axis=0)
    labels = labels[valid & (labels == 0).any(axis=1)]
    if not len(labels):
        raise InputError(
            "No design was found that meets n_treated, max_treated_share and budget together"
            f"{' within pairs' * (scheme == 'paired')}. Relax one of them."
        )
    return np.array(list({row.tobytes(): row for row in labels}.values()))


def _orders(
    rules: Constraints, scheme: Scheme, groups: Positions, count: int, rng: np.random.Generator
) -> Positions:
    """(candidate, turn): the order in which the free geos are offered to the cells."""
    free = np.flatnonzero(rules.free)
    keys = rng.random((count, len(free)))
    keys[0] = rules.share[free]  # smallest first, which fits if anything does
    if scheme in ("stratified", "paired"):
        for group in np.unique(groups[free]):
            members = np.flatnonzero(groups[free] == group)
            rank = keys[1:, members].argsort(axis=1).argsort(axis=1)
            keys[1:, members] = (rank + rng.random(rank.shape)) / len(members)
    if scheme != "paired":
        return free[keys.argsort(axis=1)]
    # Every pair's first geo has a key below a half, and its second is never offered.
    paired = groups[free] >= 0
    return free[paired][keys[1:, paired].argsort(axis=1)[:, : paired.sum() // 2]]


def _fill(rules: Constraints, order: Positions, stop_early: bool) -> Labels:
    """Offer each geo in turn to the emptiest cell."""
    rows, bins = np.arange(len(order)), rules.cells + 1
    labels = np.tile(rules.forced, (len(order), 1))
    own_cost = rules.cost[rules.forced - 1, np.arange(len(rules.forced))]
    size, share, cost = (
        np.tile(np.bincount(rules.forced, values, bins)[1:], (len(order), 1))
        for values in (np.ones_like(own_cost), rules.share, own_cost)
    )
    least_share = np.append(0, np.sort(rules.share[rules.free]).cumsum())
    going = np.ones(len(order), bool)
    for geo in order.T:
        cell = (size if rules.count else share).argmin(axis=1)
        new_share, new_cost = (
            share[rows, cell] + rules.share[geo],
            cost[rows, cell] + rules.cost[cell, geo],
        )
        to_come = rules.count - 1 - size[rows, cell].astype(int) if rules.count else 0
        fits = new_share + least_share[np.maximum(to_come, 0)] <= rules.most_share + SLACK
        fits &= going & (new_cost <= rules.most_cost) & (to_come >= 0)
        if rules.count:
            going &= to_come >= 0
        elif stop_early:
            fullness = np.maximum(share / rules.most_share, cost / rules.most_cost)
            going &= fits | (fullness[rows, cell] < FULL_ENOUGH)
        taken = rows[fits], cell[fits]
        labels[rows[fits], geo[fits]] = cell[fits] + 1
        share[taken], cost[taken], size[taken] = new_share[fits], new_cost[fits], size[taken] + 1
        if not going.any():
            break
    return labels


def expected_error(panel: Panel, labels: Labels, method: Method) -> Array:
    """Each assignment's error relative to its treated volume, in its worst cell."""
    level = np.abs(panel.ridge.history).mean(axis=1) + 1e-300
    errors = []
    for cell in range(1, labels.max() + 1):
        contrasts = Estimator(method).fit(panel, labels == cell, labels == 0).contrasts
        errors.append(panel.ridge.covariance.spread(contrasts) / ((labels == cell) @ level))
    return np.max(errors, axis=0)


def best(panel: Panel, labels: Labels, rules: Constraints, method: Method, keep: int) -> Labels:
    """The `keep` best, passing over near copies, which would leak the effect into the placebos."""
    ranked = labels[np.argsort(expected_error(panel, labels, method), kind="stable")][: 5 * keep]
    treated = ((ranked > 0) & rules.free) * np.sqrt(rules.share)
    common = treated @ treated.T
    volume = np.diagonal(common)
    is_copy = common > MOST_OVERLAP * np.sqrt(np.outer(volume, volume))
    passed_over = np.zeros(len(ranked), bool)
    for row in range(len(ranked)):
        if not passed_over[row]:
            passed_over[row + 1 :] |= is_copy[row, row + 1 :]
    return ranked[np.argsort(passed_over, kind="stable")[:keep]]


def well_filled(labels: Labels, rules: Constraints) -> Labels:
    """Without the assignments that treat far less than they might."""
    volume = (labels > 0) @ rules.share
    return labels if rules.count else labels[volume >= LEAST_FILL * volume.max()]
