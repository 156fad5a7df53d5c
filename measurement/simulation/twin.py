"""Brands with the user's own spend, calendar and noise, and a known truth in place of theirs."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from measurement.dataset import Dataset
from measurement.estimate import Array
from measurement.experiment import Experiment, LiftStudy
from measurement.period import DAYS_PER_YEAR
from measurement.response import lagged
from measurement.simulation.brand import Brand
from measurement.simulation.recipes import (
    CARRY_WEEKS,
    HALF_RANGE,
    RECIPES,
    ROAS_RANGE,
    carry_weights,
)
from measurement.simulation.truth import Effect

HARMONICS = 3
# The regression that takes the real media out of the KPI mixes carry-overs with these peaks, in
# weeks, each as a line and as a square root: as many of them as leave it PERIODS_PER_TERM.
PEAKS = np.array([0, 2, 1, 4])
PERIODS_PER_TERM = 4


def _weeks_back(data: Dataset) -> Array:
    return np.arange(max(1, data.period.in_weeks(CARRY_WEEKS))) * data.period.days / 7


def _lead_in(spend: Array, lags: int) -> Array:
    return np.repeat(spend[..., :lags].mean(axis=-1, keepdims=True), lags, axis=-1)


def _known_drivers(data: Dataset, geo: int) -> Array:
    """(time, term): trend, seasons, events, controls and organic activity."""
    years = (data.dates - data.dates[0]).days.to_numpy() / DAYS_PER_YEAR
    angles = 2 * np.pi * np.arange(1, HARMONICS + 1)[:, None] * years
    terms = [np.ones(len(years)), years, *np.sin(angles), *np.cos(angles)]
    terms += [data.dates.dayofweek == day for day in range(6) if data.period.days == 1]
    events = [event for event in data.events if event.geo in (None, data.geos[geo])]
    for name in sorted({event.name for event in events}):
        terms.append(np.any([data.window(e.start, e.end) for e in events if e.name == name], 0))
    terms += [values[geo] for values in (*data.controls.values(), *data.organic.values())]
    return np.column_stack(terms).astype(float)


def split_baseline(data: Dataset) -> tuple[Array, Array]:
    """The KPI's pattern and its noise, both (geo, time), with the real media regressed out."""
    shapes = max(1, len(data.dates) // (2 * PERIODS_PER_TERM * len(data.channels)))
    weights = 0.5 ** np.abs(_weeks_back(data)[:, None] - PEAKS[:shapes])
    spend = np.moveaxis(data.total_spend, 1, 2)
    carried = lagged(np.dstack([_lead_in(spend, len(weights))[..., 1:], spend]), len(weights))
    pattern, noise = np.empty_like(data.kpi), np.empty_like(data.kpi)
    for geo, kpi in enumerate(data.kpi):
        known = _known_drivers(data, geo)
        levels = carried[geo] @ weights
        terms = np.hstack([known, *levels, *np.sqrt(np.maximum(levels, 0))])
        terms /= np.maximum(np.abs(terms).max(axis=0), np.finfo(float).tiny)
        slopes, _, rank, _ = np.linalg.lstsq(terms, kpi)
        pattern[geo] = terms[:, : known.shape[1]] @ slopes[: known.shape[1]]
        noise[geo] = (kpi - terms @ slopes) * np.sqrt(len(kpi) / max(len(kpi) - rank, 1))
    return pattern, noise


def _reshuffled(noise: Array, rng: np.random.Generator) -> Array:
    """New noise with the same persistence and the same ties between geos: only phases change."""
    spectrum = np.fft.rfft(noise)
    phases = np.exp(2j * np.pi * rng.random(spectrum.shape[1]))
    return np.fft.irfft(spectrum * phases, noise.shape[1])


def _effect(data: Dataset, spend: Array, roas: float, rng: np.random.Generator) -> Effect:
    recipe = list(RECIPES.values())[rng.integers(len(RECIPES))]
    weights = carry_weights(rng, recipe, _weeks_back(data))
    national = spend.sum(axis=0)
    # From its launch on, or a young channel would be saturated from its first week.
    usual = national[np.argmax(national > 0) :].mean()
    where = data.size * spend.any(axis=1)
    effect = Effect(
        weights=weights,
        curve="hill",
        half=rng.uniform(*HALF_RANGE) * usual * data.size / (where.sum() or 1)
        if usual
        else data.size,
        beta=data.size * rng.lognormal(0, 0.25, len(data.geos)),
        strength=np.ones(1),
        earlier=_lead_in(spend, len(weights)),
    )
    true_roas = roas * rng.uniform(*ROAS_RANGE) / fmean(ROAS_RANGE)
    return effect.with_roas(spend, true_roas) if usual else effect


def _restated(study: LiftStudy, brand: Brand, value: float, rng: np.random.Generator) -> LiftStudy:
    """The same study, as precise, of the simulated truth."""
    data = brand.data
    spend, scope = np.maximum(data.total_spend, 0), np.zeros(data.spend.shape)
    geos = data.geo_positions(study.geos if study.geos and len(data.geos) > 1 else data.geos)
    window = np.flatnonzero(data.window(study.start, study.end)).tolist()
    scope[np.ix_(geos, window, data.channel_positions(study.channels))] = 1
    saved = spend * scope
    if study.spend_change is not None and scope.any():
        shape = scope * spend.mean(axis=1, keepdims=True)
        saved = np.minimum(study.spend_change * shape / (shape.sum() or 1), spend)
    if not saved.any():
        return study
    lost = np.sum([e.lost(spend[..., m], saved[..., m]) for m, e in enumerate(brand.effects)], 0)
    until = data.window(None, study.cooldown_end).sum() if study.cooldown_end else None
    truth = lost[:until].sum() / (saved.sum() if study.measure == "roas" else value)
    name = study.measure
    result = truth + rng.normal(0, study.se)
    return study.override({name: result, f"{name}_se": study.se, f"{name}_interval": None})


def twin_brand(
    data: Dataset,
    evidence: tuple[Experiment | LiftStudy, ...],
    roas: float,
    value: Array,
    rng: np.random.Generator,
) -> Brand:
    """True returns scatter around `roas`, in units of which an outcome is worth `value` (geo,).

    Geo tests need no restating: their changes are in the spend, and so in the simulated KPI.
    """
    spend = np.maximum(data.total_spend, 0)
    effects = tuple(_effect(data, spend[..., m], roas, rng) for m in range(len(data.channels)))
    brand = Brand(data, effects, spend)
    pattern, noise = split_baseline(data)
    kpi = pattern + _reshuffled(noise, rng) + brand.media(spend).sum(axis=2) / value[:, None]
    kpi += (data.kpi - kpi).mean(axis=1, keepdims=True)
    restated = tuple(
        _restated(one, brand, float(value.mean()), rng) if isinstance(one, LiftStudy) else one
        for one in evidence
    )
    return replace(brand, data=replace(data, kpi=kpi), experiments=restated)
