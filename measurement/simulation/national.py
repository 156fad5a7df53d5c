"""Populations of national brands: 156 weeks, four channels, weekly sales near 870.

By default their noise, spend and launches have the sizes of the brands on which Papilon 0.4 was
graded (PyCausalSim's marketing worlds), so that figures compare. There, noise and spend are
independent from week to week. `persistent=True` gives harder brands: the baseline drifts, noise and
spend persist, spend varies less, and launches are twice as large.
"""

from dataclasses import replace

import numpy as np

from measurement.period import DAYS_PER_YEAR
from measurement.simulation import recipes
from measurement.simulation.brand import Brand
from measurement.simulation.market import Market
from measurement.simulation.recipes import RECIPES, Launches, Recipe

FOREIGN_CURVES = ("exponential", "power", "s_shaped", "logarithmic")
HALF = (0.8, 1.6)
BENCHMARK_RECIPES = {
    "search": Recipe(30, decay=(0.1, 0.4), half=HALF),
    "social": Recipe(45, decay=(0.3, 0.6), half=HALF),
    "video": Recipe(45, decay=(0.4, 0.7), peak=(1, 3), half=HALF),
    "display": Recipe(17, decay=(0.2, 0.5), half=HALF),
}
BENCHMARK_LAUNCHES = Launches(demand=(0.06, 0.14), search=(0.4, 0.4), social=(0.3, 0.3))


def _benchmark_market(seed: int) -> Market:
    market = Market(np.random.default_rng(seed))
    rng, shape, years = market.rng, market.shape, market.week * 7 / DAYS_PER_YEAR
    season = np.sin(2 * np.pi * years) + np.sin(4 * np.pi * years) / 2
    price = 1 + 0.04 * np.sin(4 * np.pi * years) + rng.normal(0, 0.015, shape)
    promotion = (rng.random(shape) < 0.12).astype(float)
    market.controls |= {"price": price, "promotion": promotion}
    level = rng.uniform(500, 700) + 40 * years + rng.uniform(60, 120) * season
    noise = rng.normal(0, rng.uniform(25, 35), shape)
    market.baseline = level - 350 * (price - 1) + 120 * promotion + noise
    cycle = rng.choice([8, 10, 13])
    on_air = market.week % cycle < round(0.4 * cycle)
    patterns = {
        "search": np.maximum(rng.normal(1 + rng.uniform(0.15, 0.35) * season, 0.2, shape), 0.03),
        "social": rng.gamma(4, size=shape),
        "video": np.where(on_air, rng.uniform(1.5, 3.5, shape), rng.uniform(0, 0.2, shape)),
        "display": (rng.random(shape) < 0.8) * rng.uniform(0.4, 1.6, shape),
    }
    for name, recipe in BENCHMARK_RECIPES.items():
        weekly = recipe.weekly_spend * rng.uniform(2 / 3, 4 / 3)
        market.spend[name] = weekly * patterns[name] / patterns[name].mean()
        market.effects[name] = recipes.effect_of(market, recipe, market.spend[name])
    return market


def _market(seed: int, persistent: bool) -> Market:
    if not persistent:
        return _benchmark_market(seed)
    market = Market(np.random.default_rng(seed))
    recipes.add_channels(market, RECIPES, recipes.add_demand(market))
    return market


def _finish(market: Market, fake_channel: bool) -> Brand:
    recipes.settle(market, RECIPES)
    if fake_channel:
        recipes.add_fake_channel(market)
    return market.brand()


def standard_brand(seed: int, *, persistent: bool = False, fake_channel: bool = False) -> Brand:
    """Search follows the season, video is flighted and delayed, price and promotions are logged.

    `fake_channel` adds the channel `fake`, of random spend and no effect, to the same brand.
    """
    return _finish(_market(seed, persistent), fake_channel)


def hard_brand(
    seed: int, *, calendar: bool = True, persistent: bool = False, fake_channel: bool = False
) -> Brand:
    """A standard brand with launches, listed as events if `calendar`, whose social wears out."""
    market = _market(seed, persistent)
    recipes.add_launches(market, Launches() if persistent else BENCHMARK_LAUNCHES, calendar)
    strength = np.linspace(1, 1 - market.rng.uniform(0.2, 0.4), market.weeks)
    market.effects["social"] = replace(market.effects["social"], strength=strength)
    return _finish(market, fake_channel)


def misspecified_brand(seed: int, *, persistent: bool = False, fake_channel: bool = False) -> Brand:
    """A standard brand with curves that the model lacks, and a slow tail on each carry-over."""
    market = _market(seed, persistent)
    for name, curve in zip(RECIPES, market.rng.permutation(FOREIGN_CURVES), strict=True):
        effect = market.effects[name]
        tail = 1 / np.arange(1, len(effect.weights) + 1)
        weights = 0.75 * effect.weights + 0.25 * tail / tail.sum()
        market.effects[name] = replace(effect, curve=str(curve), weights=weights)
    return _finish(market, fake_channel)
