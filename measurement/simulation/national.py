"""Populations of national brands: 156 weeks, four channels, weekly sales near 870."""

from dataclasses import replace

import numpy as np

from measurement.simulation import recipes
from measurement.simulation.brand import Brand
from measurement.simulation.market import Market
from measurement.simulation.recipes import RECIPES

FOREIGN_CURVES = ("exponential", "power", "s_shaped", "logarithmic")


def _market(seed: int) -> Market:
    market = Market(np.random.default_rng(seed))
    recipes.add_channels(market, RECIPES, recipes.add_demand(market))
    return market


def _finish(market: Market, fake_channel: bool) -> Brand:
    recipes.settle(market, RECIPES)
    if fake_channel:
        recipes.add_fake_channel(market)
    return market.brand()


def standard_brand(seed: int, *, fake_channel: bool = False) -> Brand:
    """Search follows the season, video is flighted and delayed, price and promotions are logged.

    `fake_channel` adds the channel `fake`, of random spend and no effect, to the same brand.
    """
    return _finish(_market(seed), fake_channel)


def hard_brand(seed: int, *, calendar: bool = True, fake_channel: bool = False) -> Brand:
    """A standard brand with launches, listed as events if `calendar`, whose social wears out."""
    market = _market(seed)
    recipes.add_launches(market, calendar)
    strength = np.linspace(1, 1 - market.rng.uniform(0.2, 0.4), market.weeks)
    market.effects["social"] = replace(market.effects["social"], strength=strength)
    return _finish(market, fake_channel)


def misspecified_brand(seed: int, *, fake_channel: bool = False) -> Brand:
    """A standard brand with curves that the model lacks, and a slow tail on each carry-over."""
    market = _market(seed)
    for name, curve in zip(RECIPES, market.rng.permutation(FOREIGN_CURVES), strict=True):
        effect = market.effects[name]
        tail = 1 / np.arange(1, len(effect.weights) + 1)
        weights = 0.75 * effect.weights + 0.25 * tail / tail.sum()
        market.effects[name] = replace(effect, curve=str(curve), weights=weights)
    return _finish(market, fake_channel)
