"""How likely the history and the experiments are, given what media explains.

In the cosine basis a random-walk trend and AR(1) noise are both diagonal. Across geos, each
frequency splits exactly into a precision-weighted national mean and departures from it.
"""

from collections.abc import Mapping

import pymc as pm
import pytensor.tensor as pt

from measurement.response import Tensor

Tensors = Mapping[str, Tensor]


def narrow(data: Tensors, values: Tensor) -> Tensor:
    """In the precision of the arrays by geo and time, which `inputs` chooses."""
    return values.astype(data["kpi"].dtype)


def history_likelihood(
    data: Tensors, shapes: Mapping[str, tuple], residual: Tensor, scales: Tensor, offsets: Tensor
) -> None:
    """`residual` is (geo, time); `offsets` is None for one geo."""
    trend, noise = _spectrum(data, *(scales[row] for row in range(3, 7)))
    if offsets is None:
        national = residual[0]
    else:
        own = pm.Normal(
            "noise_offsets", data["expected_log_precision"], 0.8, shape=shapes["noise_offsets"]
        )
        precision = pt.exp(own - own.sum() / own.shape[0])
        national = narrow(data, precision / precision.sum()) @ residual
        own_effects = narrow(data, offsets[data["geo_term_row"]])[:, :, None] * data["geo_terms"]
        local = residual - national - own_effects.sum(axis=0)
        variance = pt.add(*_spectrum(data, *(scales[row] for row in range(7, 11))))
        _local(local @ data["cosines"], precision, variance, data["is_wave"])
        pm.Deterministic("precision", precision)
        pm.Deterministic("local_variance", variance)
        noise += variance / precision.sum()
    rotated = (national @ data["cosines"]).astype("float64")
    _national(data, rotated, trend * data["learns_trend"][0], noise, scales[2])


def _spectrum(
    data: Tensors, log_trend: Tensor, order: Tensor, log_noise: Tensor, persistence: Tensor
) -> tuple[Tensor, Tensor]:
    """Variance by frequency of a trend of learned smoothness, and of AR(1) noise."""
    rho = pt.tanh(persistence)
    trend = data["is_wave"] * pt.exp(2 * log_trend - order * data["log_roughness"])
    return trend, pt.exp(2 * log_noise) / ((1 - rho) ** 2 + rho * data["roughness"])


def _local(rotated: Tensor, precision: Tensor, variance: Tensor, is_wave: Tensor) -> None:
    """Leaving out frequency 0 gives each geo a free level."""
    squares = (precision[:, None] * rotated**2).sum(axis=0) / variance
    volume = (precision.shape[0] - 1) * pt.log(variance) + pt.log(precision.sum())
    pm.Potential("local", -0.5 * (is_wave * (squares + volume)).sum())


def _national(
    data: Tensors, rotated: Tensor, trend: Tensor, noise: Tensor, log_season: Tensor
) -> None:
    """The trend and all linear terms are integrated out."""
    variance, design, identity = trend + noise, data["linear_terms"], data["identity"]
    prior = pt.exp(-2 * log_season * data["is_seasonal"])
    weighted = design / variance
    factor = pt.linalg.cholesky(weighted @ design.T + prior * identity, on_error="nan")
    explained = pt.linalg.solve_triangular(factor, weighted @ rotated, lower=True, b_ndim=1)
    squares = (rotated**2 / variance).sum() - (explained**2).sum()
    volume = pt.log(variance).sum() + pt.log((factor * identity).sum(axis=1) ** 2 / prior).sum()
    pm.Potential("national", -0.5 * (squares + volume))
    for name, value in {"rotated": rotated, "trend": trend, "noise": noise, "prior": prior}.items():
        pm.Deterministic(name, value)


def evidence_likelihood(data: Tensors, cells: Tensor) -> None:
    """Each experiment's gaps may be off by a common factor, which is integrated out."""
    gaps = pt.zeros_like(data["gaps"])[data["cell_gap"]].inc(cells * data["cell_sign"])
    predicted = data["whitening"] @ gaps
    miss = data["gaps"] - predicted
    stretch = 1 + data["slack"] * (data["membership"] * predicted**2).sum(axis=1)
    excused = data["slack"] * (data["membership"] * miss * predicted).sum(axis=1) ** 2 / stretch
    pm.Potential("evidence", -0.5 * ((miss**2).sum() + (pt.log(stretch) - excused).sum()))
