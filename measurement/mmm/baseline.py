"""The baseline, drawn exactly after sampling, since the sampler integrated it out."""

from dataclasses import dataclass, replace

import numpy as np

from measurement.estimate import Array
from measurement.model.baseline import Term
from measurement.model.draws import Draws
from measurement.model.effects import Effects

KEPT_DRAWS = 300
PARTS = ("trend", "seasonality", "events", "controls")


@dataclass(frozen=True, eq=False)
class Baseline:
    """National totals in the units of ROAS's numerator, for a thinned set of draws."""

    draws: np.ndarray  # which of the posterior's draws
    coefficients: Array  # (draw, term, geo), in KPI per unit of the term
    parts: dict[str, Array]  # (draw, time): `PARTS` and "unlogged_demand"
    trend_spectrum: Array  # (draw, frequency)
    noise_sd: Array  # (draw,)
    surprises: Array  # (time,): residuals scaled to be independent and standard normal

    @property
    def total(self) -> Array:
        return np.sum(list(self.parts.values()), axis=0)

    def ahead(self, terms: list[Term], recent: int, rng: np.random.Generator) -> Array:
        """(draw, time): the baseline and noise on the dates of `terms`, which follow the data.

        The trend carries on from its last value, wandering as far as it has over such spans.
        """
        known = term_parts(terms, self.coefficients)
        horizon = np.arange(1, known["trend"].shape[1] + 1)
        waves = self.trend_spectrum.shape[1]
        angles = np.pi * np.outer(np.arange(waves), np.minimum(horizon, waves)) / waves
        wander = self.trend_spectrum @ (2 - 2 * np.cos(angles)) / waves
        level = self.parts["trend"][:, -1] + self.parts["unlogged_demand"][:, -recent:].mean(axis=1)
        spread = np.sqrt(wander + self.noise_sd[:, None] ** 2)
        expected = level[:, None] + sum(known[part] for part in PARTS[1:])
        return expected + spread * rng.standard_normal(spread.shape)


def term_parts(terms: list[Term], coefficients: Array) -> dict[str, Array]:
    parts = {part: np.zeros((len(coefficients), terms[0].values.shape[-1])) for part in PARTS}
    for term, by_geo in zip(terms, coefficients.transpose(1, 0, 2), strict=True):
        is_shared = term.values.ndim == 1
        parts[term.part] += (
            np.outer(by_geo.sum(1), term.values) if is_shared else by_geo @ term.values
        )
    return parts


def draw_baseline(draws: Draws, effects: Effects, rng: np.random.Generator) -> Baseline:
    panel = draws.panel
    kept = np.unique(np.linspace(0, draws.diverging.size - 1, KEPT_DRAWS).astype(int))
    values = {name: values[kept] for name, values in draws.values.items()}
    linear, waves, whitened = _conditional(panel.linear_terms, values, rng)
    coefficients = _coefficients(draws, values, linear) * panel.level
    parts = term_parts(panel.terms, coefficients)

    periods, fitted, total = panel.kpi.shape[1], panel.fitted_periods, panel.level.sum()
    basis = panel.cosines[-fitted:].T

    def whole(series: Array) -> Array:
        return np.pad(series[:, -fitted:], [(0, 0), (periods - fitted, 0)], mode="edge")

    # What the history's media terms explain beyond the channels' true effect is demand.
    media = replace(effects.take(kept), media=panel.media).contributions()
    media = np.delete(media, list(panel.unseen), axis=2).sum(axis=2)
    regional = np.zeros_like(media)
    if panel.regional_terms:
        regional = values["control_means"] @ (panel.level @ panel.stacked(panel.regional_terms))
    parts["unlogged_demand"] = whole(
        values["explained"][:, -fitted:] - (media + regional)[:, -fitted:]
    )
    parts["unlogged_demand"] -= parts["unlogged_demand"].mean(axis=1, keepdims=True)
    parts["trend"] += total * whole(waves @ basis)
    left = panel.kpi.sum(axis=0) - media - sum(parts.values())
    parts["trend"] += left[:, -fitted:].mean(axis=1, keepdims=True)
    return Baseline(
        draws=kept,
        coefficients=coefficients,
        parts=parts,
        trend_spectrum=total**2 * values["trend"],
        noise_sd=total * np.sqrt(values["noise"].mean(axis=1)),
        surprises=whitened.mean(axis=0) @ basis,
    )


def _conditional(
    design: Array, values: dict[str, Array], rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The linear terms given the rest, then the trend's waves given those, and what is left."""
    variance = values["trend"] + values["noise"]
    linear = np.empty((len(variance), len(design)))
    for draw, (rotated, prior) in enumerate(zip(values["rotated"], values["prior"], strict=True)):
        weighted = design / variance[draw]
        precision = weighted @ design.T + np.diag(prior)
        jolt = np.linalg.cholesky(precision) @ rng.standard_normal(len(design))
        linear[draw] = np.linalg.solve(precision, weighted @ rotated + jolt)
    left = values["rotated"] - linear @ design
    share = values["trend"] / variance
    waves = share * left + np.sqrt(share * values["noise"]) * rng.standard_normal(left.shape)
    return linear, waves, left / np.sqrt(variance)


def _coefficients(draws: Draws, values: dict[str, Array], linear: Array) -> Array:
    """(draw, term, geo), relative to each geo's level."""
    panel = draws.panel
    coefficients = np.zeros((len(linear), len(panel.terms), panel.geos))
    is_shared = np.array([term.values.ndim == 1 for term in panel.terms])
    coefficients[:, is_shared] = linear[..., None]
    if panel.geos > 1:
        coefficients[:, ~is_shared] = values["control_means"][..., None]
        varies = [term.varies_by_geo for term in panel.terms]
        coefficients[:, varies] += values["geo_offsets"][:, len(panel.media.names) : -1]
    return coefficients
