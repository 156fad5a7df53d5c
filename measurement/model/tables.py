"""Tidy tables of what a posterior says about each channel."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from measurement.estimate import Array, interval
from measurement.model.draws import Draws
from measurement.model.effects import Effects
from measurement.model.shapes import SHAPES, likeliest
from measurement.response import frequency_effect

if TYPE_CHECKING:
    import xarray as xr

CURVE_POINTS = 41


def summary(name: str, draws: Array, level: float) -> dict[str, Array]:
    """Columns `name`, `name_lower` and `name_upper` from draws along the first axis."""
    lower, upper = interval(draws, level)
    return {name: draws.mean(axis=0), f"{name}_lower": lower, f"{name}_upper": upper}


def band(name: str, draws: Array, level: float) -> dict[str, Array]:
    """As `summary`, for a table with one quantity: `name`, `lower` and `upper`."""
    return dict(zip((name, "lower", "upper"), summary(name, draws, level).values(), strict=True))


def per_spend(kpi: Array, spend: Array) -> Array:
    return kpi / np.where(spend > 0, spend, np.nan)


def returns_table(
    names: tuple[str, ...],
    spend: Array,
    lost: tuple[Array, Array],
    level: float,
    value: float | None,
) -> pd.DataFrame:
    """`lost` is average and marginal, (draw, channel). `value` is given for a count KPI."""
    roas = per_spend(lost[0], spend)
    table = {
        "spend": spend,
        **summary("contribution", lost[0], level),
        **summary("roas", roas, level),
        "roas_sd": roas.std(axis=0),
        **summary("mroas", per_spend(lost[1], spend), level),
    }
    if value is not None:
        table["cost_per_outcome"] = value / table["roas"]
        table["cost_per_outcome_lower"] = value / table["roas_upper"]
        table["cost_per_outcome_upper"] = value / table["roas_lower"]
    return pd.DataFrame(table, index=pd.Index(names, name="channel"))


def half_life_weeks(weights: Array, period_days: float) -> Array:
    """(draw, channel): the weeks, from the start of a period of spend, until half its effect."""
    arrived = np.cumsum(weights, axis=-1)
    return np.clip((0.5 - (arrived - weights)) / (weights + 1e-300), 0, 1).sum(-1) * period_days / 7


def carryover_columns(draws: Draws, effects: Effects) -> dict[str, Array | list[str]]:
    media = effects.media
    shares = draws.shapes[: media.paid]
    halves = half_life_weeks(effects.curves.weights[:, : media.paid], draws.panel.period.days)
    return {
        "half_life_weeks": np.median(halves, axis=0),
        "carryover": [
            likeliest(row) if settings.carryover == "auto" else str(settings.carryover)
            for row, settings in zip(shares, media.settings, strict=False)
        ],
        **{f"weight_{shape}": shares[:, column] for column, shape in enumerate(SHAPES)},
    }


def posterior_dataset(draws: Draws, effects: Effects, lost: tuple[Array, Array]) -> "xr.Dataset":
    import xarray as xr

    media, curves = effects.media, effects.curves.first(effects.media.paid)
    spend = media.spend[: media.paid].sum(axis=(1, 2))
    by_channel = {
        "roas": lost[0] / spend,
        "mroas": lost[1] / spend,
        "contribution": lost[0],
        "half_life_weeks": half_life_weeks(curves.weights, draws.panel.period.days),
        "decay": curves.weights[..., 2:].sum(-1) / (curves.weights[..., 1:].sum(-1) + 1e-300),
        "saturation": curves.bend / (1 + curves.bend),
        "slope": curves.slope,
    }
    if "geo_spread" in draws.values:
        by_channel["geo_spread"] = draws.values["geo_spread"][:, : media.paid]
    chains, count = draws.diverging.shape
    dims = ("chain", "draw", "channel")
    return xr.Dataset(
        {name: (dims, values.reshape(chains, count, -1)) for name, values in by_channel.items()},
        coords={"chain": range(chains), "draw": range(count), "channel": list(curves.channels)},
    )


def response_table(effects: Effects, seen: Array, level: float) -> pd.DataFrame:
    """Steady KPI against spend per period, split among geos as it has been.

    `seen` is (channel, 2): the range of spend per period that the data or the tests cover.
    """
    media = effects.media
    curves = effects.curves.first(media.paid).take(
        slice(None, None, 1 + effects.curves.draws // 400)
    )
    spend = media.spend[: media.paid].clip(0).sum(axis=2).T
    top = np.maximum(1.5 * seen[:, 1], 2 * spend.sum(axis=0) / media.spend.shape[2])
    steps = np.linspace(0, 1, CURVE_POINTS)[:, None] * top
    kpi = np.stack(
        [curves.steady(step * spend / spend.sum(axis=0)).sum(axis=1) for step in steps], 2
    )
    table = band("kpi", kpi.reshape(len(kpi), -1), level)
    slack = top / (2 * CURVE_POINTS)
    is_seen = (steps >= seen[:, 0] - slack) & (steps <= seen[:, 1] + slack)
    channel = np.repeat(curves.channels, CURVE_POINTS)
    return pd.DataFrame(
        {"channel": channel, "spend": steps.T.ravel(), **table, "seen": is_seen.T.ravel()}
    )


def carryover_table(effects: Effects, level: float) -> pd.DataFrame:
    curves = effects.curves
    return pd.DataFrame(
        {
            "channel": np.repeat(curves.channels, curves.lags),
            "lag": np.tile(np.arange(curves.lags), len(curves.channels)),
            **band("weight", curves.weights.reshape(curves.draws, -1), level),
        }
    )


def frequency_table(effects: Effects, level: float) -> pd.DataFrame:
    """Return per impression against frequency, relative to the usual, over the range seen."""
    media, tables = effects.media, []
    for channel in np.flatnonzero(media.has_frequency):
        assert effects.frequency_shape is not None
        seen = media.frequency[channel][media.driver[channel] > 0]
        least, most = np.quantile(seen, [0.01, 0.99])
        grid = np.linspace(least, most, CURVE_POINTS)
        half, slope = effects.frequency_shape[:, :, channel].T[..., None]
        table = band("relative_return", frequency_effect(grid, half, slope) / grid, level)
        frequency = grid * media.usual_frequency[channel]
        is_best = np.arange(CURVE_POINTS) == table["relative_return"].argmax()
        tables.append(
            pd.DataFrame(
                {"channel": media.names[channel], "frequency": frequency, **table, "best": is_best}
            )
        )
    columns = ["channel", "frequency", "relative_return", "lower", "upper", "best"]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)
