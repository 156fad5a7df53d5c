"""The history, laid out as the arrays that the graph reads."""

import numpy as np

from measurement.estimate import Array
from measurement.model.panel import Panel
from measurement.period import DAYS_PER_YEAR
from measurement.response import adstock, geometric_weights, lagged

# The trend's size is stated at this wavelength, where the data usually pins it down best.
TREND_WEEKS = 40
USUAL_HALF_LIFE_DAYS = 5
DRIFT_PER_YEAR = 0.25  # SD of a time-varying channel's log effectiveness after a year
GEO_SPREAD = (0.3, 0.6)  # median, SD of the log
CONTROL_SPREAD = (0.15, 1.0)
# With geos, work on these takes most of the time. Single precision halves it, and its rounding is
# thousands of times smaller than any KPI's noise.
SINGLE_PRECISION = ("kpi", "driver", "frequency", "sampled_terms", "geo_terms", "cosines")


def history_inputs(panel: Panel, columns: np.ndarray, learn_trend: bool) -> dict[str, Array]:
    media, fitted = panel.media, panel.fitted_periods

    def led_in(values: Array) -> Array:
        return media.padded(values[columns], media.lags - 1)

    demand = np.zeros((2, len(columns), *panel.kpi.shape))
    demand[:, : len(media.names)] = panel.demand_terms
    sampled = [*demand.reshape(-1, *panel.kpi.shape), *panel.stacked(panel.regional_terms)]
    roughness = 2 - 2 * np.cos(np.pi * np.arange(fitted) / fitted)
    reference = 2 - 2 * np.cos(min(2 * np.pi * panel.period.days / (7 * TREND_WEEKS), 1.0))
    shared = panel.shared_terms
    arrays = {
        "kpi": panel.relative,
        "kpi_level": panel.level,
        "size": media.size,
        "spend": _arrived(panel, led_in(media.spend).clip(0).sum(axis=1)),
        "driver": led_in(media.driver),
        "lags": np.arange(media.lags, dtype=float),
        "sampled_terms": np.reshape(sampled, (len(sampled), -1)),
        "cosines": panel.cosines,
        "roughness": roughness,
        "log_roughness": np.log(np.maximum(roughness, roughness[1]) / reference),
        "is_wave": (roughness > 0).astype(float),
        "learns_trend": np.array([float(learn_trend)]),
        "linear_terms": panel.linear_terms,
        "identity": np.eye(len(shared)),
        "is_seasonal": np.array([term.learns_scale for term in shared], float),
    }
    if media.has_frequency.any():
        arrays["frequency"] = led_in(media.frequency)
    if any(settings.time_varying for settings in media.settings):
        arrays["varies"] = np.array([media.settings[c].time_varying for c in columns], float)
        arrays["drift_basis"] = drift_basis(panel)
    if panel.geos > 1:
        arrays |= _geo_inputs(panel) | {
            "geo_terms": panel.stacked(panel.pooled_terms),
            "column_channel": columns,
        }
        arrays |= {
            name: arrays[name].astype(np.float32) for name in SINGLE_PRECISION if name in arrays
        }
    return arrays


def _arrived(panel: Panel, spend: Array) -> Array:
    """The spend whose effect falls within the data, under a usual carry-over.

    Returns are sampled per unit of this, so that priors on them hold for a channel just launched.
    """
    count = panel.media.lags
    weights = geometric_weights(np.arange(count), USUAL_HALF_LIFE_DAYS / panel.period.days)
    return adstock(lagged(spend, count), weights).sum(axis=1)


def drift_basis(panel: Panel) -> Array:
    """(wave, time): the slowest waves of a random walk, about three for each year."""
    periods = panel.kpi.shape[1]
    years = periods * panel.period.days / DAYS_PER_YEAR
    waves = np.pi * np.arange(1, max(2, round(3 * years)) + 1)[:, None]
    return DRIFT_PER_YEAR * np.sqrt(2 * years) * np.cos(waves * np.linspace(0, 1, periods)) / waves


def _geo_inputs(panel: Panel) -> dict[str, Array]:
    channels, pooled = len(panel.media.names), len(panel.pooled_terms)
    log_size = np.log(panel.level)
    return {
        "spread_mean": np.log([GEO_SPREAD[0]] * channels + [CONTROL_SPREAD[0]] * pooled),
        "spread_sd": np.array([GEO_SPREAD[1]] * channels + [CONTROL_SPREAD[1]] * pooled),
        "geo_term_row": channels + np.arange(pooled),
        "information": _information(panel),
        "expected_log_precision": 0.5 * (log_size - log_size.mean()),
    }


def _information(panel: Panel) -> Array:
    """Roughly how sharply one geo's data measures its own offsets, from a quick regression.

    It only rescales parameters for the sampler: the posterior does not depend on it.
    """
    channels = len(panel.media.names)
    per_head = panel.media.size / panel.level
    driver = panel.media.driver / (1 + panel.media.driver) * per_head[:, None]
    steps = np.diff(np.concatenate([driver, panel.stacked(panel.pooled_terms)]), axis=2)
    design = steps.reshape(len(steps), -1).T
    target = np.diff(panel.relative, axis=1).ravel()
    norms = np.sqrt((design**2).sum(axis=0)) + 1e-300
    effects = np.linalg.lstsq(design[:, :-1] / norms[:-1], target)[0] / norms[:-1]
    left = (target - design[:, :-1] @ effects).reshape(panel.geos, -1)
    variance = max(np.median((left - left.mean(axis=0)).var(axis=1)), 1e-12)
    unit = np.append(effects[:channels], np.ones(len(steps) - channels))
    return (unit * norms) ** 2 / panel.geos / variance
