"""The best plan for a fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from measurement.config.plan import PlanSettings
from measurement.errors import InputError
from measurement.estimate import Array
from measurement.planning.assess import assess
from measurement.planning.basis import Basis, Fit
from measurement.planning.cells import Cells
from measurement.planning.horizon import Horizon, horizon_of
from measurement.planning.limits import region_of
from measurement.planning.plan import Plan
from measurement.planning.region import Region
from measurement.planning.search import Search
from measurement.planning.surface import Surface
from measurement.progress import log
from measurement.threads import on_one_thread

# With more amounts than this to choose, a plan fits the noise of the draws that chose it.
MAX_CELLS_SCORED_IN_SAMPLE = 50


def _budget(basis: Basis, horizon: Horizon) -> float | None:
    """Total spend per period; None if the plan is to choose it."""
    settings = basis.settings
    if settings.total_budget and horizon.dates is not None:
        spent = basis.history[:, basis.fit.data.window(settings.start, settings.end)].sum()
        if spent >= settings.total_budget:
            raise InputError(
                f"total_budget: {spent:,.6g} has been spent since {settings.start}, which leaves "
                f"nothing of {settings.total_budget:,.6g} to plan. Raise it or move start."
            )
        return (settings.total_budget - spent) / len(horizon.dates)
    if settings.budget:
        return settings.budget
    if settings.budget_change is None and (settings.hurdle or settings.target_roas):
        return None
    return float(basis.current.sum()) * (1 + (settings.budget_change or 0))


def search_of(cells: Cells, horizon: Horizon) -> Search:
    basis = cells.basis
    region = region_of(cells, _budget(basis, horizon))
    surface = Surface.of(cells, horizon, region)
    chances = np.full(len(surface.series), 1 / len(surface.series))
    return Search(surface, region, basis.settings, cells.gather(basis.current), chances)


def _limits_reached(cells: Cells, region: Region, amounts: Array) -> np.ndarray:
    """(channel,): which of its own bounds stopped each channel, if any."""
    low, planned, high = (
        np.bincount(cells.channel, values) for values in (region.lower, amounts, region.upper)
    )
    at = [low == high, np.isclose(planned, low, atol=0), np.isclose(planned, high, atol=0)]
    return np.select(at, ["fixed", "lower", "upper"], "")


@on_one_thread
def plan_budget(fit: Fit, settings: PlanSettings | None = None, **overrides: Any) -> Plan:
    """The spend that maximises a cautious estimate of the gain over the current mix.

    By default: the same budget at a constant rate, each channel within 50%, scored by the 10th
    percentile. Keywords override `settings`.
    """
    basis = Basis.of(fit, (settings or PlanSettings()).override(overrides))
    cells = Cells.of(basis)
    choosing = scoring = horizon_of(basis)
    if len(cells.channel) > MAX_CELLS_SCORED_IN_SAMPLE and (half := fit.curves.draws // 2):
        log.info("Planning %d amounts by channel and geo", len(cells.channel))
        choosing, scoring = scoring.take(slice(half)), scoring.take(slice(half, None))
    search = search_of(cells, choosing)
    amounts = search.best()
    planned = np.where(
        (amounts == search.current)[cells.owner], basis.current, cells.spread(amounts)
    )
    plan = assess(basis, scoring, planned)
    can_stay = search.region.holds(search.current) and not basis.settings.target_roas
    if plan.cautious_gain < 0 and can_stay:
        amounts, plan = search.current, assess(basis, scoring, basis.current)
    limit = _limits_reached(cells, search.region, amounts)
    return replace(plan, allocation=plan.allocation.assign(limit=limit), is_optimised=True)
