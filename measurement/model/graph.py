"""The model, in PyMC. `docs/model.md` gives the equations, and `setup` builds what this reads.

Media arrays are (column, geo, time). A column is a channel, or the twin that stands in for it in
the history when an experiment contradicts that history. The KPI is relative to each geo's mean.

Variables are standard normal where possible, with their location and scale applied here.
Sizes are symbolic, so that one compilation serves all data.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from measurement import response
from measurement.model.likelihood import evidence_likelihood, history_likelihood, narrow
from measurement.response import Tensor
from measurement.sampling.filters import moving_sum

Tensors = Mapping[str, Tensor]
LEAST_WEIGHT = 1e-15  # keeps clear of subnormal numbers, which are slow


def define(data: Tensors, shapes: Mapping[str, tuple], features: frozenset[str]) -> None:
    def standard(name: str) -> Tensor:
        return pm.Normal(name, shape=shapes[name])

    curve = _squeezed_normal("curve", shapes["curve"], data["curve_squeeze"]) @ data["curve_tie"]
    curve = data["curve_mean"] + data["curve_sd"] * curve
    scales = data["scale_mean"] + data["scale_sd"] * standard("scales")
    pm.Deterministic("curve_values", curve)
    pm.Deterministic("scale_values", scales)
    half_life, peak, bend, slope, late, variant, demand, slowness = (curve[i] for i in range(8))
    weights = _carryover(data, half_life, peak, late, variant)
    bend = pm.Deterministic("bend", pt.exp(bend) * data["bends"])

    def saturate(level: Tensor, spread: Callable[[Tensor], Tensor]) -> Tensor:
        return response.saturate(
            level,
            spread(bend),
            spread(pt.exp(slope)) if "slope" in features else None,
            spread(data["is_logistic"]) if "logistic" in features else None,
        )

    driver, rows = data["driver"], data["row_driver"]
    if "reach" in features:
        in_history, in_rows = _frequency_effects(data, standard("frequency_curve"))
        driver, rows = narrow(data, driver * in_history), rows * in_rows
    level = moving_sum(driver, narrow(data, weights + LEAST_WEIGHT))
    media = narrow(data, saturate(level, lambda values: narrow(data, values)[:, None, None]))
    cells = moving_sum(rows, weights[data["row_column"]]).ravel()[data["cell_pick"]]
    cells = saturate(cells, lambda values: values[data["cell_column"]])
    if "time_varying" in features:
        drift = data["curve_tie"].T @ standard("drift") * data["varies"][:, None]
        drift = drift @ data["drift_basis"]
        effectiveness = pm.Deterministic("effectiveness", pt.exp(drift))
        media = media * narrow(data, effectiveness)[:, None, :]
        cells = cells * effectiveness.ravel()[data["cell_period"]]

    share, offsets = data["size"][None, :], None
    if "regional" in features:
        offsets = _geo_offsets(data, standard("spread"), shapes["offsets"])
        share = share * pt.exp(offsets[data["column_channel"]])
    # Sampling the return, not the coefficient, removes the coefficient's ridge with saturation.
    returns = _returns(data, scales[0], scales[1], shapes["raw_returns"])
    per_return = share * (data["spend"] / (share * media.sum(axis=2)).sum(axis=1))[:, None]
    beta = pm.Deterministic("beta", returns[:, None] * per_return)
    evidence_likelihood(data, cells * beta.ravel()[data["cell_beta"]])
    if "history" not in features:
        return

    apparent = data["apparent"] @ returns + data["apparent_doubt"] @ standard("doubt")
    coefficients = narrow(data, apparent[:, None] * per_return / data["kpi_level"])
    terms = _hidden_demand(demand, slowness)
    if "regional" in features:
        terms = pt.concatenate([terms, standard("control_means")])
    explained = (coefficients[:, :, None] * media).sum(axis=0)
    explained += (narrow(data, terms) @ data["sampled_terms"]).reshape(explained.shape)
    pm.Deterministic("explained", narrow(data, data["kpi_level"]) @ explained)
    history_likelihood(data, shapes, data["kpi"] - explained, scales, offsets)


def _squeezed_normal(name: str, shape: tuple, squeeze: Tensor) -> Tensor:
    """Standard normal, but the sampler's steps shrink by the share `squeeze` in its upper tail."""
    raw = pm.Flat(name, shape=shape)
    value = raw - squeeze * pt.softplus(2 * raw) / 2
    pm.Potential(f"{name}_prior", (pt.log1p(-squeeze * pt.sigmoid(2 * raw)) - value**2 / 2).sum())
    return value


def _carryover(
    data: Tensors, log_half_life: Tensor, log_peak: Tensor, late: Tensor, variant: Tensor
) -> Tensor:
    """A blend of the four shapes, under priors that lean towards one or another of them."""
    lags, half_life = data["lags"], pt.exp(log_half_life)[:, None]
    late, variant = pt.sigmoid(late)[:, None], pt.sigmoid(variant)[:, None]
    # A peak near zero would mimic the other shapes, and the choice between them would mean nothing.
    peak = pt.exp(log_peak)[:, None] + data["least_delay"][0]
    width = half_life + data["least_delay"][1]
    at_once = (1 - variant) * response.geometric_weights(lags, half_life)
    at_once += variant * response.binomial_weights(lags, half_life, lags[-1] + 1)
    delayed = (1 - variant) * response.delayed_weights(lags, width, peak)
    delayed += variant * response.weibull_weights(lags, peak + width, 1.3 + peak / width)
    return pm.Deterministic("weights", (1 - late) * at_once + late * delayed)


def _frequency_effects(data: Tensors, standard: Tensor) -> tuple[Tensor, Tensor]:
    """What a person reached is worth, in the history and in the experiments' rows."""
    shape = pt.exp(0.5 * standard @ data["curve_tie"] + np.array([[0.0], [0.5]]))
    pm.Deterministic("frequency_shape", shape)
    half, slope, column = shape[0][:, None, None], shape[1][:, None, None], data["row_column"]
    return (
        response.frequency_effect(data["frequency"], half, slope),
        response.frequency_effect(data["row_frequency"], half[column], slope[column]),
    )


def _returns(data: Tensors, level: Tensor, log_spread: Tensor, shape: tuple) -> Tensor:
    """Returns are pooled around a common level, with tails that let one channel be near zero."""
    centre = data["return_centre"] + data["pooled"] * level
    spread = data["return_spread"] * pt.exp(data["pooled"] * log_spread)
    # Sampled as a log near zero and plainly above it, where the data constrains sums of returns.
    raw = pm.Flat("raw_returns", shape=shape)
    log_relative = pt.log(pt.softplus(raw))
    log_returns = data["return_centre"] + np.log(0.5) + log_relative
    # A logistic density whose two tails fall at their own rates.
    distance, low, high = (log_returns - centre) / spread, data["low_tail"], data["high_tail"]
    prior = low * distance - (low + high) * pt.softplus(distance + pt.log(low / high))
    prior -= pt.log(spread)
    pm.Potential("return_prior", (prior - pt.softplus(-raw) - log_relative).sum())
    returns = pt.exp(log_returns)
    beliefs = data["belief_rows"] @ returns - data["belief_means"]
    pm.Potential("beliefs", -0.5 * (beliefs**2).sum())
    return pm.Deterministic("returns", returns)


def _geo_offsets(data: Tensors, standard_spread: Tensor, shape: tuple) -> Tensor:
    """Each geo's departure from the common coefficient: normal, summing to zero.

    Non-centred, and rescaled by how much the data can say: that keeps the sampler's steps long
    both when the geos are barely told apart and when each is measured sharply.
    """
    spread = pt.exp(data["spread_mean"] + data["spread_sd"] * standard_spread)
    stretch = pt.sqrt(1 + spread**2 * data["information"])
    raw = pm.Flat("offsets", shape=shape)
    geos = raw.shape[1]
    mean = raw.sum(axis=1) / geos
    centred = (raw - mean[:, None]) / stretch[:, None]
    squares = (centred**2).sum() + geos * (mean**2).sum()
    pm.Potential("pooling", -0.5 * squares - (geos - 1) * pt.log(stretch).sum())
    pm.Deterministic("geo_spread", spread)
    return pm.Deterministic("geo_offsets", centred * spread[:, None])


def _hidden_demand(size: Tensor, slowness: Tensor) -> Tensor:
    """Non-negative credit to the baseline for smoothed spend: near zero, with a heavy tail."""
    size, slowness = pt.softplus(size), pt.sigmoid(slowness)
    return pm.Deterministic("hidden", pt.concatenate([size * (1 - slowness), size * slowness]))
