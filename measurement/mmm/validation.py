"""The model against what it has not seen: its priors before the data, and later dates after it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from measurement.check import Check
from measurement.config.model import ModelSettings
from measurement.dataset import Dataset
from measurement.errors import InputError
from measurement.estimate import Estimate
from measurement.mmm.fit import fit_mmm
from measurement.mmm.future import Future
from measurement.model import tables
from measurement.model.panel import Panel
from measurement.model.posterior import Model
from measurement.model.scope import Evidence, Scope, as_evidence, national_data
from measurement.progress import log
from measurement.threads import on_one_thread

BACKTEST_WEEKS = 8
MOST_IMPOSSIBLE = 0.25


@dataclass(frozen=True, eq=False)
class PriorCheck:
    channels: pd.DataFrame  # ROAS, contribution and half-life under the priors alone
    media_share: Estimate  # of the KPI, for all paid media
    check: Check


@dataclass(frozen=True, eq=False)
class Backtest:
    forecasts: pd.DataFrame  # origin, date, actual, kpi, lower, upper, naive
    roas: pd.DataFrame  # by origin and channel: how the answers moved as data arrived
    error: float  # sum of absolute errors over the sum of the absolute KPI
    naive_error: float  # the same for the mean of the periods just before each origin
    coverage: float
    converged: bool


@on_one_thread
def prior_predictive(
    data: Dataset, *, seed: int = 0, settings: ModelSettings | None = None, **overrides: Any
) -> PriorCheck:
    """What the priors alone imply for this brand's spend."""
    settings = (settings or ModelSettings()).override(overrides)
    scope = Scope.of(data, settings)
    media, kpi = scope.media.national(), scope.kpi.sum(axis=0, keepdims=True)
    media = replace(media, usual_frequency=np.full(len(media.names), np.nan))
    panel = Panel(kpi, media, [], data.period, scope.mean_value)
    draws = Model(panel, settings, uses_history=False).sample(seed)
    effects = draws.effects(media, ("all",))
    lost, spend = effects.lost_in_all(), media.spend[: media.paid].sum(axis=(1, 2))
    table = tables.returns_table(
        scope.data.channels, spend, lost, settings.level, scope.outcome_value
    )
    halves = tables.half_life_weeks(effects.curves.weights[:, : media.paid], data.period.days)
    share = lost[0].sum(axis=1) / kpi.sum()
    impossible = (share > 1).mean()
    message = (
        f"The priors give a {impossible:.0%} chance that media brings more than the whole KPI."
    )
    return PriorCheck(
        channels=table.assign(**tables.summary("half_life_weeks", halves, settings.level)),
        media_share=Estimate.from_draws(share, settings.level),
        check=Check("prior_predictive", bool(impossible <= MOST_IMPOSSIBLE), message),
    )


def backtest(
    data: Dataset,
    evidence: Sequence[Evidence] = (),
    *,
    folds: int = 3,
    horizon: int | None = None,
    seed: int = 0,
    settings: ModelSettings | None = None,
    **overrides: Any,
) -> Backtest:
    """Refit up to each of `folds` origins, and forecast the next `horizon` periods (8 weeks)."""
    settings = (settings or ModelSettings()).override(overrides)
    horizon = max(data.period.in_weeks(BACKTEST_WEEKS), 1) if horizon is None else horizon
    if min(folds, horizon) < 1 or 2 * folds * horizon > len(data.dates):
        raise InputError(
            f"{folds} folds of {horizon} periods do not fit: both must be at least 1, and together "
            f"take at most half of the {len(data.dates)} periods."
        )
    evidence, data = as_evidence(evidence), Scope.of(data, settings).data
    forecasts, roas, converged = [], {}, True
    for first in range(len(data.dates) - folds * horizon, len(data.dates), horizon):
        origin = data.dates[first]
        log.info("Backtest: forecasting from %s.", origin.date())
        before = data.between(end=data.dates[first - 1])
        known = [piece for piece in evidence if piece.last_day < origin.date()]
        fit = fit_mmm(before, known, seed=seed, settings=settings)
        later = data.between(origin, data.dates[first + horizon - 1])
        later = national_data(later) if len(fit.data.geos) == 1 else later
        forecast = fit.predict(Future.from_data(fit.data, later)).reset_index()
        naive = before.kpi.sum(axis=0)[-horizon:].mean()
        forecasts.append(forecast.assign(origin=origin, actual=later.kpi.sum(axis=0), naive=naive))
        roas[origin], converged = fit.channels["roas"], converged and fit.passed
    table = pd.concat(forecasts, ignore_index=True)
    scale = table["actual"].abs().sum() or np.nan
    return Backtest(
        forecasts=table[["origin", "date", "actual", "kpi", "lower", "upper", "naive"]],
        roas=pd.DataFrame(roas).T.rename_axis("origin"),
        error=float((table["kpi"] - table["actual"]).abs().sum() / scale),
        naive_error=float((table["naive"] - table["actual"]).abs().sum() / scale),
        coverage=float(table["actual"].between(table["lower"], table["upper"]).mean()),
        converged=converged,
    )
