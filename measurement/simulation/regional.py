"""Populations of brands with geos of unequal size, with and without geo tests."""

from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from measurement.experiment import Kind
from measurement.simulation import recipes
from measurement.simulation.brand import Brand
from measurement.simulation.market import Market
from measurement.simulation.recipes import RECIPES, Launches, Recipe

TEST_WEEKS = (30, 65, 100, 135)
HEAVY_UP = 2.0
DEMO_GEOS = (
    "aberdeen", "belfast", "birmingham", "bradford", "brighton", "bristol", "cambridge", "cardiff",
    "coventry", "derby", "dundee", "edinburgh", "exeter", "glasgow", "hull", "leeds", "leicester",
    "liverpool", "manchester", "newcastle", "norwich", "nottingham", "oxford", "plymouth",
    "portsmouth", "reading", "sheffield", "southampton", "swansea", "york",
)  # fmt: skip
DEMO_SCALE = 1000.0
DEMO_RECIPES = {
    "search": Recipe(80, (0.15, 0.3), seasonal=0.1, wobble=0.08, local_wobble=0.1, roas=(1.1, 1.4)),
    "social": replace(RECIPES["social"], roas=(1.9, 2.4)),
    "video": replace(RECIPES["video"], roas=(1.5, 2.0)),
    "display": replace(RECIPES["display"], roas=(0.6, 1.0)),
}


def _market(seed: int, geos: tuple[str, ...], weeks: int = 156, daily: bool = False) -> Market:
    rng = np.random.default_rng(seed)
    population = np.round(rng.lognormal(np.log(500_000), 0.6, len(geos)))
    return Market(rng, geos, population, weeks, per_week=7 if daily else 1)


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(f"geo_{number:0{len(str(count))}}" for number in range(1, count + 1))


def _recipes(count: int) -> dict[str, Recipe]:
    """The four usual channels, then `search_2` and so on, sharing the usual budget."""
    chosen = {}
    for position, (name, recipe) in enumerate(islice(cycle(RECIPES.items()), count)):
        lap = position // len(RECIPES)
        weekly = recipe.weekly_spend * min(1, len(RECIPES) / count)
        chosen[f"{name}_{lap + 1}" if lap else name] = replace(recipe, weekly_spend=weekly)
    return chosen


def geo_brand(
    seed: int,
    *,
    geos: int = 30,
    weeks: int = 156,
    channels: int = 4,
    daily: bool = False,
    national_channel: bool = False,
    launches: bool = False,
    chasing: bool = False,
    fake_channel: bool = False,
) -> Brand:
    """The persistent standard brand by geo, with effectiveness that varies and noise that persists.

    `national_channel` buys the last channel for all geos at once. `launches` are unlogged.
    With `chasing`, search follows each geo's unlogged demand week by week.
    """
    market, chosen = _market(seed, _numbered(geos), weeks, daily), _recipes(channels)
    market.national = tuple(chosen)[-1:] if national_channel else ()
    recipes.add_channels(market, chosen, recipes.add_demand(market))
    if launches:
        recipes.add_launches(market, Launches(), calendar=False)
    if chasing:
        _chase_demand(market)
    recipes.settle(market, chosen)
    if fake_channel:
        recipes.add_fake_channel(market)
    return market.brand()


def _chase_demand(market: Market) -> None:
    """Unlogged demand in each geo, which search spend follows in the same week."""
    demand = market.local(0.3)
    market.baseline = market.baseline * (1 + 0.04 * demand)
    market.spend["search"] = market.spend["search"] * np.exp(0.14 * demand)


def _chasing_market(seed: int, geos: tuple[str, ...], local_noise: float) -> Market:
    market = _market(seed, geos)
    recipes.add_channels(market, DEMO_RECIPES, recipes.add_demand(market, local_noise))
    _chase_demand(market)
    return market


def _draw_geos(market: Market, share: float) -> np.ndarray:
    count = len(market.geos)
    return market.rng.choice(count, max(1, round(share * count)), replace=False)


def tested_geo_brand(seed: int, *, geos: int | None = None, kind: Kind = "go_dark") -> Brand:
    """Four 4-week tests of search, which chases demand, each in its own 20% to 40% of the geos.

    Without `geos` there are 20 to 60. A heavy-up doubles spend. Under `holdback` search is new:
    it runs only in the treated geos during the tests.
    """
    count = geos or int(np.random.default_rng([seed, 2]).integers(20, 61))
    market = _chasing_market(seed, _numbered(count), local_noise=0.03)
    recipes.settle(market, DEMO_RECIPES)
    tested = np.zeros(market.shape, bool)
    for first in TEST_WEEKS:
        treated = _draw_geos(market, market.rng.uniform(0.2, 0.4))
        tested |= market.add_test("search", kind, treated, (first, 4, 4))
    usual = market.spend["search"]
    factor = {"go_dark": 0.0, "heavy_up": HEAVY_UP, "holdback": 1.0}[kind]
    if kind == "holdback":
        market.spend["search"] = np.zeros(market.shape)
        effect = market.effects["search"]
        market.effects["search"] = replace(effect, earlier=0 * effect.earlier)
    market.changed["search"] = np.where(tested, factor * usual, market.spend["search"])
    return market.brand()


def demo_brand(seed: int) -> Brand:
    """30 geos and three years. Search chases demand and went dark twice; a social test is next."""
    market = _chasing_market(seed, DEMO_GEOS, local_noise=0.02)
    market.baseline = market.baseline * DEMO_SCALE
    for name, effect in market.effects.items():
        market.spend[name] = np.round(market.spend[name] * DEMO_SCALE, 2)
        market.effects[name] = replace(effect, half=effect.half * DEMO_SCALE)
    recipes.settle(market, DEMO_RECIPES)
    first, second, planned = np.split(market.rng.permutation(len(DEMO_GEOS)), 3)
    dark = market.add_test("search", "go_dark", first, (92, 6, 3))
    dark |= market.add_test("search", "go_dark", second, (136, 6, 3))
    market.add_test("social", "go_dark", planned, (market.weeks + 2, 6, 3))
    market.changed["search"] = market.spend["search"] * ~dark
    brand = market.brand()
    return replace(brand, data=replace(brand.data, kpi=np.round(brand.data.kpi, 2)))
