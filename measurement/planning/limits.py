"""The user's bounds, locks and groups, as bounds on cells and linear rules over them."""

from dataclasses import dataclass

import numpy as np

from measurement.config.plan import Limits
from measurement.errors import InputError
from measurement.estimate import Array, Mask
from measurement.planning.cells import Cells
from measurement.planning.region import ROUNDING, ImpossibleLimits, Region, Rule


@dataclass(frozen=True, eq=False)
class _Limited:
    name: str
    cells: Mask
    limits: Limits
    is_channel: bool = False


def _named_limits(cells: Cells) -> list[_Limited]:
    basis, settings = cells.basis, cells.basis.settings
    named = [
        _Limited(f"channels.{name}", cells.channel == position, plan, is_channel=True)
        for position, (name, plan) in enumerate(
            zip(basis.channels, basis.channel_plans, strict=True)
        )
    ]
    for name, limits in settings.geos.items():
        named.append(_Limited(f"geos.{name}", cells.select(geos=(name,)), limits))
    for name, group in settings.groups.items():
        named.append(_Limited(f"groups.{name}", cells.select(group.channels, group.geos), group))
    for one in named:
        if not one.cells.any():
            raise InputError(
                f"{one.name}: covers only channels that are bought nationally, which cannot be "
                "limited by geo. Limit the channel as a whole."
            )
    return named


def _range(limits: Limits, centre: float) -> tuple[float, float]:
    """The tightest range that the limits state; infinite on a side that they leave open."""
    if limits.spend is not None:
        return limits.spend, limits.spend
    lows, highs = [-np.inf, limits.min], [np.inf, limits.max]
    if limits.max_change is not None:
        lows.append(centre * max(0, 1 - limits.max_change))
        highs.append(centre * (1 + limits.max_change))
    return max(v for v in lows if v is not None), min(v for v in highs if v is not None)


def _pro_rata(current: Array, locked: Mask, budget: float | None) -> Array:
    """Current spend, with all that is not locked scaled to meet the budget."""
    held, movable = current[locked].sum(), current[~locked].sum()
    if budget is None or not movable or np.isclose(budget, held + movable, rtol=ROUNDING, atol=0):
        return current
    if budget < held:
        raise ImpossibleLimits(
            f"The budget of {budget:,.6g} a period is below the {held:,.6g} that is locked. "
            "Raise the budget or remove a lock."
        )
    return np.where(locked, current, current * (budget - held) / movable)


def _make_room(one: _Limited, centre: Array, shape: Array, box: Array, leeway: float) -> None:
    """Widen the default `box` (2, cell) for a stated limit.

    A channel's own range replaces the default. For geos and groups it yields only where it must.
    """
    chosen = one.cells
    low, high = _range(one.limits, centre[chosen].sum())
    if one.limits.min_share is not None:
        low = max(low, one.limits.min_share * centre.sum())
    if one.limits.max_share is not None:
        high = min(high, one.limits.max_share * centre.sum())
    weights = centre[chosen] if centre[chosen].any() else shape[chosen] + ROUNDING
    weights = weights / weights.sum()
    slack = leeway * (chosen.sum() > 1)
    floors, ceilings = [box[0, chosen]], [box[1, chosen]]
    if high < floors[0].sum():
        floors.append(weights * high * max(0, 1 - slack))
    if low > ceilings[0].sum():
        ceilings.append(weights * low * (1 + slack))
    own_low, own_high = _range(one.limits, centre[chosen].sum())
    if one.is_channel and np.isfinite(own_low):
        floors.append(weights * own_low)
    if one.is_channel and np.isfinite(own_high):
        ceilings.append(weights * own_high)
    box[:, chosen] = np.min(floors, axis=0), np.max(ceilings, axis=0)


def _rules(one: _Limited, centre: Array) -> list[Rule]:
    row, middle = one.cells.astype(float), centre[one.cells].sum()
    low, high = _range(one.limits, middle)
    rules = [Rule(one.name, row, low, high)] if np.isfinite([low, high]).any() else []
    if one.limits.min_share is not None:
        rules.append(Rule(f"{one.name}.min_share", row - one.limits.min_share, 0, np.inf))
    if one.limits.max_share is not None:
        rules.append(Rule(f"{one.name}.max_share", row - one.limits.max_share, -np.inf, 0))
    return rules


def region_of(cells: Cells, budget: float | None) -> Region:
    """All that a plan may do. Its centre is the current mix, scaled to the budget."""
    basis, named = cells.basis, _named_limits(cells)
    leeway = basis.settings.max_change
    current = cells.gather(basis.current)
    locked = np.any([one.cells & one.limits.lock for one in named], axis=0)
    centre = _pro_rata(current, locked, budget)
    box = centre * np.array([[max(0, 1 - leeway)], [1 + leeway]])
    for one in named:
        _make_room(one, centre, cells.gather(basis.split), box, leeway)
    box[:, locked] = current[locked]
    rules = [rule for one in named for rule in _rules(one, centre)]
    if budget is not None:
        rules.append(Rule("the budget", np.ones(len(centre)), budget, budget))
    return Region.tightened(centre, box[0], box[1], rules)
