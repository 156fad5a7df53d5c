"""Two small worlds in which history misleads a model and only an experiment can correct it."""

from dataclasses import replace

import numpy as np

from measurement.estimate import Array
from measurement.simulation.brand import Brand, lift_study
from measurement.simulation.market import Market
from measurement.simulation.truth import Effect

# Decay, lambda and beta of each channel in Heusch (2026), arXiv:2608.21128.
PAPER_CHANNELS = {
    "product_ads": (0.2, 0.008, 1100.0),
    "social": (0.4, 0.01, 600.0),
    "tv": (0.7, 0.006, 560.0),
}
PAPER_LAGS = 6
PAPER_TEST_WEEKS = (20, 55, 100, 140)
PRODUCT_AD_RANGE = (40.0, 214.0)


def _geometric(decay: float, lags: int) -> Array:
    weights = decay ** np.arange(lags)
    return weights / weights.sum()


def _effect(market: Market, name: str, weights: Array, curve: str, half: float) -> Effect:
    ones = np.ones(len(market.geos))
    earlier = market.spend[name][:, : market.lead]
    return Effect(weights, curve, half * ones, ones, np.ones(market.weeks), earlier)


def confounded_world(seed: int) -> Brand:
    """Linear, 144 weeks. Video follows unlogged demand, and has a lift study with SE 0.3."""
    market = Market(np.random.default_rng(seed), weeks=144, lead_weeks=12)

    def standardised(persistence: float) -> Array:
        series = market.common(persistence)[None]
        return (series - series.mean()) / series.std()

    budget, demand = standardised(0.9), standardised(0.8)
    channels = {
        "search": (60 + 12 * budget + 8 * standardised(0.4), 0.3, 3.0),
        "social": (45 + 10 * budget + 6 * standardised(0.4), 0.5, 1.5),
        "video": (35 + 7 * budget + 5 * standardised(0.4) + 6 * demand, 0.6, 2.0),
    }
    for name, (spend, decay, roas) in channels.items():
        market.spend[name] = np.maximum(spend, 5)
        effect = _effect(market, name, _geometric(decay, market.lead + 1), "linear", 1.0)
        market.effects[name] = effect.with_roas(market.spend[name][:, market.lead :], roas)
    market.baseline = 800 + 45 * demand + market.rng.normal(0, 25, market.shape)
    brand = market.brand()
    return replace(brand, experiments=(lift_study(brand, "video", 0.3, seed),))


def _paper_kpi(name: str, recent_first: Array) -> float:
    decay, rate, beta = PAPER_CHANNELS[name]
    return float(beta * np.tanh(rate * (_geometric(decay, PAPER_LAGS) @ recent_first) / 2))


def _paper_spend(market: Market, baseline: Array, outlook: Array) -> dict[str, Array]:
    """Product ads rise with the outlook, and when sales ran above their 8-week average."""
    spend = {
        "product_ads": 115 + 20 * outlook + 9 * market.common(0.2),
        "social": 75 * np.exp(0.25 * market.common(0.6)),
        "tv": np.where(market.common(0.75) > 0.2, 220.0, 0) * np.exp(0.15 * market.common(0.3)),
    }
    sales, ads = baseline.copy(), spend["product_ads"]
    for week in range(PAPER_LAGS, len(sales)):
        if week >= PAPER_LAGS + 8:
            ads[week] += 200 * (sales[week - 1] / sales[week - 8 : week].mean() - 1)
        ads[week] = np.clip(ads[week], *PRODUCT_AD_RANGE)
        recent = slice(week, week - PAPER_LAGS, -1)
        sales[week] += sum(_paper_kpi(name, series[recent]) for name, series in spend.items())
    return spend


def structural_world(seed: int) -> Brand:
    """Two equal groups, `control` and `treated`, and four 4-week go-darks of `product_ads`."""
    market = Market(np.random.default_rng(seed), geos=("control", "treated"))
    season, demand = market.season(), market.common(0.7)
    baseline = 2150 + 130 * season + 190 * demand + 60 * market.common(0)
    for name, spend in _paper_spend(market, baseline, 0.6 * season + 0.9 * demand).items():
        decay, rate, beta = PAPER_CHANNELS[name]
        market.spend[name] = np.tile(spend, (2, 1))
        half = 2 * np.arctanh(0.5) / rate
        effect = _effect(market, name, _geometric(decay, PAPER_LAGS), "logistic", half)
        market.effects[name] = replace(effect, beta=beta * effect.beta)
    dark = [
        market.add_test("product_ads", "go_dark", np.array([1]), (first, 4, 8))
        for first in PAPER_TEST_WEEKS
    ]
    market.changed["product_ads"] = market.spend["product_ads"] * ~np.any(dark, axis=0)
    market.baseline = np.tile(baseline, (2, 1))
    noise = 0.01 * market.brand().data.kpi.mean() * market.common(0)
    market.baseline += np.array([noise, -noise])
    return market.brand()
