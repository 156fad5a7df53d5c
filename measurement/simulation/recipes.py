"""How a typical brand's demand moves, how it spends, and what its spending does."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from measurement.dataset import Event
from measurement.estimate import Array
from measurement.simulation.market import FIRST_DAY, Market
from measurement.simulation.truth import Effect

WEEKLY_BASELINE = 670.0
ROAS_RANGE = (0.5, 2.2)
HALF_RANGE = (0.6, 2.0)  # where a curve reaches one half, over the channel's usual spend
CARRY_WEEKS = 13
WEEKDAY_FACTORS = np.array([0.95, 0.93, 0.95, 1.0, 1.1, 1.15, 0.92])


@dataclass(frozen=True)
class Recipe:
    weekly_spend: float
    decay: tuple[float, float]  # range of the weekly retention
    peak: tuple[float, float] | None = None  # range of the delay, in weeks
    seasonal: float = 0.0
    wobble: float = 0.3  # spread of log spend that all geos share
    local_wobble: float = 0.25
    flighted: bool = False
    roas: tuple[float, float] = ROAS_RANGE
    half: tuple[float, float] = HALF_RANGE


@dataclass(frozen=True)
class Launches:
    """Ranges of the rise that a launch brings."""

    demand: tuple[float, float] = (0.1, 0.25)
    search: tuple[float, float] = (0.4, 1.0)
    social: tuple[float, float] = (0.4, 1.0)


RECIPES = {
    "search": Recipe(45, decay=(0.1, 0.3), seasonal=0.2, wobble=0.2),
    "social": Recipe(40, decay=(0.3, 0.55)),
    "video": Recipe(40, decay=(0.65, 0.9), peak=(1, 3), wobble=0.2, flighted=True),
    "display": Recipe(25, decay=(0.2, 0.5)),
}


def add_demand(market: Market, local_noise: float = 0.03) -> Array:
    """Set the baseline, with price and promotions as controls. Return the season."""
    rng, season = market.rng, market.season()
    price = 1 + 0.04 * market.common(0.9) + 0.01 * market.local(0.9)
    promotion = np.repeat(rng.random(market.shape[1] // market.per_week) < 0.12, market.per_week)
    market.controls |= {"price": price, "promotion": promotion.astype(float)}
    # Small geos are noisier, though less so than independent customers would make them.
    noise_scale = local_noise * (market.size * len(market.geos)) ** -0.25
    index = (
        1
        + rng.uniform(-0.03, 0.08) * (market.week - market.weeks / 2) / 52
        + rng.uniform(0.04, 0.08) * season * market.by_geo(0.15)
        - rng.uniform(0.8, 1.5) * (price - 1)
        + rng.uniform(0.06, 0.12) * promotion
        + 0.015 * market.common(0.95)
        + 0.025 * market.common(rng.uniform(0.2, 0.5))
        + noise_scale * (market.local(0.5) + 0.4 * market.local(0.97))
    )
    if market.per_week == len(WEEKDAY_FACTORS):
        index = index * np.resize(WEEKDAY_FACTORS, market.shape[1]) + noise_scale * market.local(0)
    market.baseline = WEEKLY_BASELINE / market.per_week * market.size * market.by_geo(0.15) * index
    return season


def _flights(market: Market) -> Array:
    """(time,): bursts of 3 to 6 weeks with pauses of 3 to 8, averaging 1."""
    spells = market.rng.integers([3, 3], [7, 9], (market.shape[1], 2)).ravel() * market.per_week
    on = np.repeat(np.resize([1.0, 0.0], len(spells)), spells)[: market.shape[1]]
    return on / on.mean()


def spend_of(market: Market, recipe: Recipe, season: Array, national: bool = False) -> Array:
    pattern = np.exp(recipe.seasonal * season + recipe.wobble * market.common(0.5))
    if recipe.flighted:
        pattern = pattern * _flights(market)
    pattern = pattern * market.size
    if not national:
        pattern = pattern * market.by_geo(0.25) * np.exp(recipe.local_wobble * market.local(0.5))
    weekly = recipe.weekly_spend * market.rng.uniform(0.8, 1.2)
    return pattern * weekly / market.per_week / pattern.sum(axis=0).mean()


def carry_weights(rng: np.random.Generator, recipe: Recipe, weeks: Array) -> Array:
    """Geometric or delayed weights at lags that lie `weeks` back."""
    decay = rng.uniform(*recipe.decay)
    weights = decay ** (weeks if recipe.peak is None else (weeks - rng.uniform(*recipe.peak)) ** 2)
    return weights / weights.sum()


def effect_of(market: Market, recipe: Recipe, spend: Array) -> Effect:
    """A Hill curve and a carry-over drawn from the recipe, on a scale that `settle` fixes."""
    lags = np.arange(CARRY_WEEKS * market.per_week) / market.per_week
    size = market.size[:, 0]
    return Effect(
        weights=carry_weights(market.rng, recipe, lags),
        curve="hill",
        half=market.rng.uniform(*recipe.half) * spend.sum(axis=0).mean() * size,
        beta=size * market.by_geo(0.25)[:, 0],
        strength=np.ones(market.shape[1] - market.lead),
        earlier=spend[:, : market.lead],
    )


def settle(market: Market, recipes: dict[str, Recipe]) -> None:
    """Draw each channel's true ROAS and scale its effect to match, once its spend is final."""
    for name, recipe in recipes.items():
        earlier, spend = np.split(market.spend[name], [market.lead], axis=1)
        effect = replace(market.effects[name], earlier=earlier)
        market.effects[name] = effect.with_roas(spend, market.rng.uniform(*recipe.roas))


def add_channels(market: Market, recipes: dict[str, Recipe], season: Array) -> None:
    for name, recipe in recipes.items():
        market.spend[name] = spend_of(market, recipe, season, name in market.national)
        market.effects[name] = effect_of(market, recipe, market.spend[name])


def add_fake_channel(market: Market) -> None:
    """Random spend that does nothing."""
    recipes = {"fake": Recipe(25, decay=(0.3, 0.3), roas=(0, 0))}
    add_channels(market, recipes, np.zeros(market.shape[1]))
    settle(market, recipes)


def add_launches(market: Market, rises: Launches, calendar: bool) -> None:
    """Two to four launches of 3 to 8 weeks that lift demand, search and social together."""
    rng = market.rng
    count = int(rng.integers(2, 5))
    stretch = market.weeks // count
    for number in range(count):
        weeks = int(rng.integers(3, 9))
        first = number * stretch + int(rng.integers(stretch - weeks))
        on = market.during(first, weeks)
        market.baseline = market.baseline * (1 + rng.uniform(*rises.demand) * on)
        for channel, rise in (("search", rises.search), ("social", rises.social)):
            market.spend[channel] = market.spend[channel] * (1 + rng.uniform(*rise) * on)
        if calendar:
            start = FIRST_DAY.date() + timedelta(weeks=first)
            end = start + timedelta(weeks=weeks, days=-1)
            market.events.append(Event(f"launch {number + 1}", start, end))
