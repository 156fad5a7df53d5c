"""Priors, from users' terms and unit-free defaults to the arrays that the graph reads."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from measurement.config.model import Belief, ChannelSettings, ModelSettings
from measurement.estimate import Array
from measurement.model.panel import Panel
from measurement.response import LOG_2

Z_90 = 1.6448536269514722
LOGISTIC_90 = float(np.log(19))
CURVE_ROWS = ("half_life", "peak", "bend", "slope", "late", "variant", "demand", "slowness")
CERTAIN = 40.0  # a logit that leaves nothing to the other side
PRIOR_DOUBT = 0.3  # chance, before any test, that a channel's history misleads
_SHAPE_LOGITS = {
    "auto": ((-2.0, 3.5), (0.0, 1.5)),
    "none": ((-CERTAIN, 0), (-CERTAIN, 0)),
    "geometric": ((-CERTAIN, 0), (-CERTAIN, 0)),
    "binomial": ((-CERTAIN, 0), (CERTAIN, 0)),
    "delayed": ((CERTAIN, 0), (-CERTAIN, 0)),
    "weibull": ((CERTAIN, 0), (CERTAIN, 0)),
}
TESTED_HALF_LIFE_WEEKS = Belief(lower=0.15, upper=4)
LEAST_DELAY_WEEKS = (0.8, 0.6)  # of a delayed shape's peak, and of its half-width
PEAK_WEEKS = (1.0, 0.7)  # past the least: median, SD of the log
HALF_SATURATION = (1.4, 0.45)  # in usual active periods' spend
FREE_SLOPE_SD = 0.4  # of the log
DEMAND = (-4.0, 3.0)  # mean and SD, before a softplus, in guessed returns
DEMAND_SQUEEZE = 0.5  # or the sampler would stumble where the data cuts that long tail off
POOLED_SPREAD = 0.6  # logistic scale of log returns around their common level
POOLED_TAILS = (0.7, 2.0)  # rates at which that density falls towards zero, and upwards
ORGANIC_SPREAD = 0.8
TWIN_SPREAD = 1.0
LEVEL_SD = 1.2
TREND_SIZE = (-1.5, 1.6)  # log, relative to the KPI's usual step from one period to the next
PERSISTENCE = (0.15, 0.35)  # of noise, before a tanh
SMOOTHNESS = (1.6, 0.35)
RANDOM_WALK = (1.0, 0.0)


@dataclass(frozen=True, eq=False)
class Twin:
    """A channel whose history misleads. History then sees a twin, and experiments the channel."""

    channel: int
    likeness: float  # correlation of the twin's curve with the true one
    bias_sd: float  # how far the twin's return may be from the true one
    spill: Array  # (channel,): the return that others lose to each unit of the twin's excess
    spill_doubt: Array  # (channel, channel): covariance of what they lose in all


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What calibration adds to the priors."""

    twins: tuple[Twin, ...] = ()
    # (weights over channels, mean, SD): a normal belief about a weighted sum of returns.
    returns: tuple[tuple[Array, float, float], ...] = ()
    # Priors (mean, SD) that replace the usual ones, by column and then by name in `CURVE_ROWS`.
    curves: Mapping[int, Mapping[str, tuple[float, float]]] = field(default_factory=dict)

    def also(self, curves: Mapping[int, Mapping[str, tuple[float, float]]]) -> "Knowledge":
        merged = {
            n: {**self.curves.get(n, {}), **curves.get(n, {})} for n in {*self.curves, *curves}
        }
        return replace(self, curves=merged)

    def columns(self, channels: int) -> np.ndarray:
        """The channel behind each column of the model."""
        return np.array([*range(channels), *(twin.channel for twin in self.twins)])


def log_normal(belief: Belief, z: float = Z_90) -> tuple[float, float]:
    lower, upper = np.log(belief.lower), np.log(belief.upper)
    return (lower + upper) / 2, (upper - lower) / (2 * z)


def curve_priors(
    panel: Panel, knowledge: Knowledge, hidden_demand: bool, timed: Collection[int]
) -> dict[str, Array]:
    """`timed` are channels with evidence that stopped measuring at a known date."""
    media, periods_per_week = panel.media, 7 / panel.period.days
    columns = knowledge.columns(len(media.names))
    chosen = [media.settings[channel] for channel in columns]
    rows = [
        {
            **_curve_prior(settings, periods_per_week, columns[column] in timed),
            "demand": DEMAND if hidden_demand and column not in panel.unseen else (-CERTAIN, 0),
            **knowledge.curves.get(column, {}),
        }
        for column, settings in enumerate(chosen)
    ]
    mean, sd = np.array([[row[name] for name in CURVE_ROWS] for row in rows]).T
    tie = np.eye(len(columns))
    for column, twin in enumerate(knowledge.twins, len(media.names)):
        tie[[twin.channel, column], column] = twin.likeness, np.sqrt(1 - twin.likeness**2)
    return {
        "curve_mean": mean,
        "curve_sd": sd,
        "curve_tie": tie,
        "curve_squeeze": DEMAND_SQUEEZE * (np.array(CURVE_ROWS) == "demand")[:, None] * (sd > 0),
        "bends": np.array([settings.saturation != "none" for settings in chosen], float),
        "is_logistic": np.array([settings.saturation == "logistic" for settings in chosen], float),
        "least_delay": np.array(LEAST_DELAY_WEEKS) * max(periods_per_week, 0.8),
    }


def _curve_prior(
    settings: ChannelSettings, periods_per_week: float, is_timed: bool
) -> dict[str, tuple]:
    assert settings.half_life_weeks and settings.carryover and settings.slope
    belief = settings.half_life_weeks
    if is_timed and belief == ModelSettings().half_life_weeks:
        # A short test misses a long tail, so a prior against long tails would understate ROAS.
        belief = TESTED_HALF_LIFE_WEEKS
    late, variant = _SHAPE_LOGITS[settings.carryover]
    slope = (0.0, 0.0)
    if settings.saturation == "hill" and settings.slope != "auto":
        slope = (0.0, FREE_SLOPE_SD) if settings.slope == "free" else (np.log(settings.slope), 0.0)
    instant = (np.log(0.01), 0)
    carried = log_normal(_in_periods(belief, periods_per_week))
    return {
        "half_life": instant if settings.carryover == "none" else carried,
        "peak": (np.log(PEAK_WEEKS[0] * periods_per_week), PEAK_WEEKS[1]),
        "bend": (-np.log(HALF_SATURATION[0]), HALF_SATURATION[1]),
        "slope": slope,
        "late": late,
        "variant": variant,
        "slowness": (0.0, 1.5),
    }


def _in_periods(half_life_weeks: Belief, periods_per_week: float) -> Belief:
    """Longer periods keep the mean lag: spend late in a month still carries into the next."""
    weeks = np.array([half_life_weeks.lower, half_life_weeks.upper])
    lower, upper = weeks * periods_per_week
    if periods_per_week < 1:
        lower, upper = LOG_2 / np.log1p(np.expm1(LOG_2 / weeks) / periods_per_week)
    return Belief(lower=lower, upper=upper)


def return_priors(panel: Panel, knowledge: Knowledge) -> dict[str, Array]:
    media = panel.media
    count = len(media.names)
    columns = knowledge.columns(count)
    centre = np.log(panel.return_guess[columns])
    pooled = np.arange(len(columns)) < media.paid
    spread = np.where(pooled, POOLED_SPREAD, ORGANIC_SPREAD)
    for channel, settings in enumerate(media.settings[: media.paid]):
        if belief := settings.roas or settings.cost_per_outcome:
            middle, spread[channel] = log_normal(belief, LOGISTIC_90)
            centre[channel] = middle if settings.roas else np.log(panel.value) - middle
            pooled[channel] = False
    spread[count:] = TWIN_SPREAD

    unit = np.eye(len(columns))
    beliefs = [
        (unit[:count].T @ weights / sd, mean / sd) for weights, mean, sd in knowledge.returns
    ]
    apparent, doubt = unit.copy(), np.zeros_like(unit)
    for column, twin in enumerate(knowledge.twins, count):
        excess = unit[column] - unit[twin.channel]
        beliefs.append((excess / twin.bias_sd, 0.0))
        apparent[:count] -= np.outer(twin.spill, excess)
        doubt[:count, :count] += twin.spill_doubt
    apparent[[*(twin.channel for twin in knowledge.twins), *panel.unseen]] = 0
    doubt[list(panel.unseen)] = doubt[:, list(panel.unseen)] = 0
    variances, directions = np.linalg.eigh(doubt)
    matters = variances > 1e-10 * variances.max()
    return {
        "return_centre": centre,
        "return_spread": spread,
        "pooled": pooled.astype(float),
        "low_tail": np.where(pooled, POOLED_TAILS[0], 1.0),
        "high_tail": np.where(pooled, POOLED_TAILS[1], 1.0),
        "belief_rows": np.reshape([row for row, _ in beliefs], (len(beliefs), len(columns))),
        "belief_means": np.array([mean for _, mean in beliefs], float),
        "apparent": apparent,
        "apparent_doubt": directions[:, matters] * np.sqrt(variances[matters]),
    }


def scale_priors(panel: Panel) -> dict[str, Array]:
    """The level and spread of returns, the seasons' size, then national and local spectra."""
    rows = [
        (0.0, LEVEL_SD),
        (0.0, 0.35),
        (np.log(0.04), 0.9),
        *_spectrum_prior(panel.national, SMOOTHNESS),
    ]
    if panel.geos > 1:
        # With thousands of points, a geo trend free to be rough would trade places with the noise.
        rows += _spectrum_prior(panel.relative - panel.national, RANDOM_WALK)
    mean, sd = np.array(rows).T
    return {"scale_mean": mean, "scale_sd": sd}


def _spectrum_prior(series: Array, smoothness: tuple[float, float]) -> list[tuple[float, float]]:
    """Trend size, its smoothness (1 is a random walk), noise size and autocorrelation."""
    step = np.log(max(np.median(np.diff(series).std(axis=-1)), 1e-6))
    return [(step + TREND_SIZE[0], TREND_SIZE[1]), smoothness, (step - 0.8, 1.2), PERSISTENCE]
