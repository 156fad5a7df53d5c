"""After fitting: whether the model describes the data, and what its answers rest on."""

import numpy as np
from scipy.special import chdtrc, ndtri, polygamma

from measurement.check import Check
from measurement.estimate import Array
from measurement.mmm.refinement import UNLOGGED
from measurement.mmm.result import MMMFit
from measurement.model.draws import Draws
from measurement.model.priors import Knowledge, return_priors

NEGATIVE_BASELINE_CHANCE = 0.2
LEAST_COVERAGE = 0.8  # as a share of the interval's level
RESIDUAL_P = 0.005
RESIDUAL_LAGS = 8
HIDDEN_DEMAND_SHARE = 0.3
MOSTLY_PRIOR = 0.7


def prior_share(draws: Draws) -> Array:
    """For each paid channel, the share of the prior's variance of log ROAS that remains."""
    paid = draws.panel.media.paid
    priors = return_priors(draws.panel, Knowledge())
    pooling = np.exp(priors["pooled"][:paid] * draws.values["scale_values"][:, 1:2])
    level = priors["pooled"][:paid] * draws.values["scale_values"][:, 0].var()
    tails = polygamma(1, [priors["low_tail"][:paid], priors["high_tail"][:paid]]).sum(axis=0)
    before = tails * (priors["return_spread"][:paid] * pooling).mean(axis=0) ** 2 + level
    return np.minimum(np.log(draws.values["returns"][:, :paid]).var(axis=0) / before, 1)


def hidden_demand_share(draws: Draws) -> Array:
    """For each paid channel, the share of its apparent return that went to unlogged demand."""
    paid = draws.panel.media.paid
    hidden = draws.hidden_returns[:, :paid]
    return np.median(hidden / (hidden + draws.values["returns"][:, :paid]), axis=0)


def health_checks(fit: MMMFit) -> list[Check]:
    channels = fit.channels
    chasing = channels["hidden_demand"][channels["hidden_demand"] > HIDDEN_DEMAND_SHARE]
    guessed = channels.index[channels["prior_share"] > MOSTLY_PRIOR]
    chased = ", ".join(f"{name} ({share:.0%})" for name, share in chasing.items())
    return [
        Check(
            "hidden_demand",
            chasing.empty,
            f"Part of the apparent return of {chased} was put down to unlogged demand: sales "
            "follow slow swings of its spend more than quick ones. Log launches, or test it."
            if chased
            else "Slow and quick swings of spend tell the same story. Only a test can show whether "
            "spend follows demand week by week.",
        ),
        Check(
            "learned_from_data",
            guessed.empty,
            f"The return of {', '.join(guessed)} is still mostly the prior's."
            if len(guessed)
            else "The data has informed every channel's return.",
        ),
        _unlogged_events(fit),
        _negative_baseline(fit),
        _predictive(fit),
        *_residuals(fit),
    ]


def _unlogged_events(fit: MMMFit) -> Check:
    found = sorted(event.name for event in fit.data.events if event.name.startswith(UNLOGGED))
    message = (
        f"The model allowed for {'; '.join(found)}, and gave media no credit for it. "
        "If you know what happened then, add it to the events."
    )
    return Check(
        "unlogged_events", not found, message if found else "No unlogged event stands out."
    )


def _negative_baseline(fit: MMMFit) -> Check:
    chance = (fit.baseline.total.sum(axis=1) < 0).mean()
    passed = bool(chance <= NEGATIVE_BASELINE_CHANCE)
    message = f"The chance that media is credited with more than the whole KPI is {chance:.0%}."
    return Check("negative_baseline", passed, message)


def _predictive(fit: MMMFit) -> Check:
    table = fit.decomposition()
    covered = table["kpi"].between(table["fitted_lower"], table["fitted_upper"]).mean()
    explained = 1 - (table["kpi"] - table["fitted"]).var() / table["kpi"].var()
    level = fit.settings.level
    return Check(
        "posterior_predictive",
        bool(covered >= LEAST_COVERAGE * level),
        f"The model's {level:.0%} bands hold {covered:.0%} of periods; R² is {explained:.2f}.",
    )


def _residuals(fit: MMMFit) -> list[Check]:
    surprises = fit.baseline.surprises
    surprises, count = surprises - surprises.mean(), len(surprises)
    lags = np.arange(1, min(RESIDUAL_LAGS, count // 4) + 1)
    correlations = np.array([surprises[lag:] @ surprises[:-lag] for lag in lags]) / (
        surprises @ surprises
    )
    p_value = chdtrc(len(lags), count * (count + 2) * (correlations**2 / (count - lags)).sum())
    is_random = bool(p_value >= RESIDUAL_P)
    is_wild = np.abs(surprises) > -ndtri(RESIDUAL_P / count / 2)
    wild = ", ".join(f"{day:%Y-%m-%d}" for day in fit.data.dates[-count:][is_wild][:8])
    pattern = "no pattern" if is_random else "a pattern: a driver or a season may be missing"
    return [
        Check(
            "residual_pattern",
            is_random,
            f"What the model leaves unexplained has {pattern} (Ljung-Box p = {p_value:.3f}).",
        ),
        Check(
            "residual_outliers",
            not wild,
            f"The KPI is far from the model on {wild}. Add what happened as events."
            if wild
            else "No period is far from the model.",
        ),
    ]
