"""What an assignment must satisfy, and which constraint binds when none can."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from measurement.config.geo import TREATED_SHARE, DesignSettings
from measurement.dataset import Dataset
from measurement.errors import InputError
from measurement.estimate import Array, Mask
from measurement.geo.layout import geo_mask, geo_names

Labels = NDArray[np.int8]  # 0 for control, 1 for the first cell, and so on
SLACK = 1e-12


@dataclass(frozen=True, eq=False)
class Constraints:
    """Arrays cover the geos in play. Limits hold for each cell."""

    share: Array  # of all geos' volume
    cost: Array  # (cell, geo): the spend that going dark withholds
    forced: Labels
    free: Mask  # may be treated, and need not be
    outsized: Mask
    most_share: float
    most_cost: float
    count: int | None

    @property
    def cells(self) -> int:
        return len(self.cost)


def constraints_of(data: Dataset, used: Mask, cost: Array, settings: DesignSettings) -> Constraints:
    volume = np.maximum(data.kpi.sum(axis=1), 0)
    if not volume[used].any():
        raise InputError("The KPI is nowhere positive, so there is no lift to detect.")
    share, cells = volume / volume.sum(), len(cost)
    forced = _forced(data, used, settings)
    free = used & (forced == 0) & ~geo_mask(data, settings.force_control) & (share > 0)
    held = np.bincount(forced, share, cells + 1)[1:]
    if settings.max_treated_share is not None:
        most = settings.max_treated_share / cells
    elif settings.n_treated:
        most = 1.0
    else:  # the default gives way to what the geos make unavoidable
        smallest = np.sort(share[free])[: int((held == 0).sum())]
        most = max(TREATED_SHARE / cells, held.max(), smallest.max(initial=0))
    # One geo that is half of its cell would decide the result, and no other could stand in for it.
    outsized = free & (share > min(most, TREATED_SHARE) / 2) & (share > 3 * np.median(share[used]))
    if (free & ~outsized).sum() < cells * (settings.n_treated or 1):
        outsized[:] = False
    free &= ~outsized
    rules = Constraints(
        share[used],
        cost[:, used],
        forced[used],
        free[used],
        outsized[used],
        most,
        settings.budget or np.inf,
        settings.n_treated,
    )
    _require_feasible(rules)
    return rules


def _forced(data: Dataset, used: Mask, settings: DesignSettings) -> Labels:
    groups = [geo_mask(data, cell.treated) for cell in settings.cells] or [np.zeros_like(used)]
    groups[0] = groups[0] | geo_mask(data, settings.include)
    claims = np.sum([*groups, geo_mask(data, settings.force_control), ~used], axis=0)
    if (claims > 1).any():
        raise InputError(
            f"The constraints conflict for {', '.join(geo_names(data, claims > 1)[:8])}. A geo can "
            "be only one of: included in one cell, forced to control, excluded or in another test."
        )
    return (np.arange(1, len(groups) + 1) @ np.array(groups)).astype(np.int8)


def _require_feasible(rules: Constraints) -> None:
    sizes = np.bincount(rules.forced, minlength=rules.cells + 1)[1:]
    if rules.count and sizes.max() > rules.count:
        raise InputError(f"include names {sizes.max()} geos, more than n_treated ({rules.count}).")
    missing = np.maximum((rules.count or 1) - sizes, 0)
    if missing.sum() > rules.free.sum() or sizes.sum() + missing.sum() >= len(rules.share):
        binding = "n_treated" if rules.count else "the number of geos"
        raise InputError(
            f"No design is possible: {binding} is the binding constraint. The test needs "
            f"{sizes.sum() + missing.sum()} treated geos and a control, but {len(rules.share)} are "
            f"in play, of which {rules.free.sum() + sizes.sum()} may be treated. Exclude fewer "
            "geos, force fewer to control, or treat fewer."
        )
    for cell, cost in enumerate(rules.cost):
        own = rules.forced == cell + 1
        share, spend = (
            values[own].sum() + np.sort(values[rules.free])[: missing[cell]].sum()
            for values in (rules.share, cost)
        )
        least = "the smallest group that n_treated and include allow"
        if share > rules.most_share + SLACK:
            raise InputError(
                f"No design is possible: max_treated_share is the binding constraint. It leaves a "
                f"cell {rules.most_share:.1%} of the volume, but {least} holds {share:.1%}."
            )
        if spend > rules.most_cost:
            raise InputError(
                f"No design is possible: budget is the binding constraint. It is "
                f"{rules.most_cost:,.0f}, but going dark in {least} withholds {spend:,.0f}."
            )
