"""Mark a fit and its plan against a brand's answer key."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from measurement.estimate import Array
from measurement.simulation.brand import Brand

if TYPE_CHECKING:
    from measurement.planning import Plan

BUDGET_STEPS = 600
MOST_TIMES_CURRENT = 3


def mark_roas(brand: Brand, channels: pd.DataFrame) -> pd.DataFrame:
    """By channel: the truth, the estimate and whether its interval holds the truth."""
    marks = channels[["roas", "roas_lower", "roas_upper"]].assign(truth=brand.roas)
    return marks.assign(covered=marks["truth"].between(marks["roas_lower"], marks["roas_upper"]))


def attainable_gain(brand: Brand, current: Array) -> float:
    """The true gain of the best same-budget plan, each channel from 0 to 3 times its spend.

    Dynamic programming over small steps of the budget, so that S-shaped curves cannot fool it.
    """
    totals, steps = current.sum(axis=0), np.arange(BUDGET_STEPS + 1)
    factors = steps[:, None] / BUDGET_STEPS * totals.sum() / np.where(totals > 0, totals, np.inf)
    kpi = brand.steady(factors[:, None] * current).sum(axis=1)
    kpi[factors > MOST_TIMES_CURRENT] = -np.inf
    left = steps[:, None] - steps
    best = np.zeros(len(steps))
    for own in kpi.T:
        best = np.where(left >= 0, best[left] + own, -np.inf).max(axis=1)
    return max(float(best[-1] - brand.steady(current).sum()), 0.0)


def mark_plan(brand: Brand, plan: "Plan") -> dict[str, float]:
    """A steady-state plan's promised, realised and attainable gain per period."""
    current, planned = plan.grid("current"), plan.grid("planned")
    if len(current) < len(brand.data.geos):
        recent = max(1, brand.data.period.in_weeks(plan.settings.current_weeks))
        spend = np.maximum(brand.data.total_spend[:, -recent:].mean(axis=1), 0)
        spend = np.where(spend.any(axis=0), spend, brand.data.size[:, None])
        current, planned = (values * spend / spend.sum(axis=0) for values in (current, planned))
    return {
        "promised": plan.gain.value,
        "promised_lower": plan.gain.lower,
        "promised_upper": plan.gain.upper,
        "realised": float((brand.steady(planned) - brand.steady(current)).sum()),
        "attainable": attainable_gain(brand, current),
    }


def plan_quality(plans: pd.DataFrame) -> dict[str, float]:
    """Over rows of `mark_plan`. A plan that changes nothing promises nothing, and is not counted
    among the promises."""
    moved = plans[plans["promised_upper"] > plans["promised_lower"]]
    held = moved["realised"].between(moved["promised_lower"], moved["promised_upper"])
    attainable = plans["attainable"].sum()
    return {
        "gain_captured": float(plans["realised"].sum() / attainable) if attainable else np.nan,
        "lose_money": float((plans["realised"] < 0).mean()),
        "change_nothing": 1 - len(moved) / len(plans),
        "promise_held": float(held.mean()),
    }


def roas_quality(marks: pd.DataFrame) -> pd.DataFrame:
    """By channel, over rows of `mark_roas`: coverage, and error, bias and width in ROAS."""
    miss = marks["roas"] - marks["truth"]
    columns = {
        "coverage": marks["covered"].astype(float),
        "error": miss.abs(),
        "bias": miss,
        "width": marks["roas_upper"] - marks["roas_lower"],
        "truth": marks["truth"],
    }
    return pd.DataFrame(columns).groupby(level="channel", sort=False).mean()
