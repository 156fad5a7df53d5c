"""The structural fit: the MMM's own curves, fitted to the tests' gap series and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from measurement.check import Check
from measurement.config.model import ModelSettings
from measurement.curves import Curves
from measurement.dataset import Dataset
from measurement.errors import InputError
from measurement.estimate import Array
from measurement.model import tables
from measurement.model.contrast import Contrast, slack_variances
from measurement.model.draws import Draws
from measurement.model.effects import Effects
from measurement.model.panel import Panel
from measurement.model.posterior import Model
from measurement.model.scope import Evidence, Scope, as_evidence
from measurement.progress import log
from measurement.sampling.diagnostics import Diagnostics
from measurement.structural.advice import advise, misfit_check, tested_range
from measurement.structural.agreement import reconcile, tests_clean
from measurement.threads import on_one_thread

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class StructuralFit:
    channels: pd.DataFrame  # the tested channels; ROAS is over the whole history
    posterior: "xr.Dataset"
    gaps: pd.DataFrame  # experiment, date, observed, se, fitted, lower, upper
    readings: pd.DataFrame  # each test's one-number return beside the fit's
    advice: tuple[str, ...]  # which further test would pin down what is loose
    checks: tuple[Check, ...]
    diagnostics: Diagnostics
    effects: Effects
    tested_spend: Array  # (channel, 2): national spend per period that the tests span
    settings: ModelSettings
    seed: int

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks if check.blocking)

    @property
    def curves(self) -> Curves:
        return self.effects.curves

    def response_curves(self) -> pd.DataFrame:
        """Steady KPI against spend per period; `seen` marks the tested range."""
        return tables.response_table(self.effects, self.tested_spend, self.settings.level)

    def carryover_curves(self) -> pd.DataFrame:
        return tables.carryover_table(self.effects, self.settings.level)


@on_one_thread
def fit_structural(
    data: Dataset,
    tests: Sequence[Evidence],
    *,
    others: Sequence[Evidence] = (),
    seed: int = 0,
    settings: ModelSettings | None = None,
    **overrides: Any,
) -> StructuralFit:
    """Fit the tested channels to all `tests` together. `others` only stay out of the controls."""
    settings = (settings or ModelSettings()).override(overrides)
    scope = Scope.of(data, settings)
    found = scope.contrasts(as_evidence(tests), as_evidence(others))
    left_out = [f"{test.id}: {reason}" for test, reason in found if isinstance(reason, str)]
    contrasts = [contrast for _, contrast in found if isinstance(contrast, Contrast)]
    if not contrasts:
        raise InputError(" ".join(["No test can be used for a structural fit.", *left_out]))
    log.info("Fitting the gap series of %s.", ", ".join(contrast.id for contrast in contrasts))
    draws, effects, numbered = sample_tests(scope, contrasts, settings, seed)
    slack = slack_variances(numbered, draws.panel.media, settings.yearly_drift)
    widened, agreement = reconcile(effects, numbered, slack)
    if not agreement.passed:
        pairs = zip(contrasts, widened, strict=True)
        contrasts = [replace(given, covariance=wide.covariance) for given, wide in pairs]
        draws, effects, _ = sample_tests(scope, contrasts, settings, seed)
    used = Check("tests_used", not left_out, " ".join(left_out) or "Every test was used.")
    checks = (agreement, tests_clean(contrasts), used)
    return _summarise(scope, draws, effects, numbered, settings, seed, checks)


def sample_tests(
    scope: Scope, contrasts: Sequence[Contrast], settings: ModelSettings, seed: int
) -> tuple[Draws, Effects, list[Contrast]]:
    """The posterior of the tested channels alone, and the contrasts numbered to match."""
    tested = np.unique(np.concatenate([contrast.channels for contrast in contrasts]))
    media = scope.media.only(tested)
    # A few tests cannot tell how effectiveness moved between them, nor what frequency does.
    fixed = tuple(chosen.override({"time_varying": False}) for chosen in media.settings)
    media = replace(media, settings=fixed, usual_frequency=np.full(len(tested), np.nan))
    contrasts = [replace(c, channels=np.searchsorted(tested, c.channels)) for c in contrasts]
    kpi = scope.kpi.sum(axis=0, keepdims=True)
    panel = Panel(kpi, media.national(), [], scope.data.period, scope.mean_value)
    draws = Model(panel, settings, contrasts, uses_history=False).sample(seed)
    return draws, draws.effects(media, scope.data.geos), contrasts


def _summarise(
    scope: Scope,
    draws: Draws,
    effects: Effects,
    contrasts: list[Contrast],
    settings: ModelSettings,
    seed: int,
    on_tests: Sequence[Check],
) -> StructuralFit:
    level, media = settings.level, effects.media
    lost = effects.lost_in_all()
    spend = media.spend.sum(axis=(1, 2))
    channels = tables.returns_table(media.names, spend, lost, level, scope.outcome_value)
    channels = channels.assign(**tables.carryover_columns(draws, effects), evidence="experiment")
    predicted = [effects.predicted(contrast) for contrast in contrasts]
    posterior = tables.posterior_dataset(draws, effects, lost)
    checks = (
        *draws.diagnostics.checks(settings.sampler),
        misfit_check(contrasts, predicted),
        *on_tests,
    )
    tested_spend = tested_range(media, contrasts)
    return StructuralFit(
        channels=channels,
        posterior=posterior,
        gaps=_gaps(scope.data, contrasts, predicted, level),
        readings=_readings(contrasts, predicted, level),
        advice=advise(effects, contrasts, channels, tested_spend, scope.data.period),
        checks=checks,
        diagnostics=draws.diagnostics,
        effects=effects,
        tested_spend=tested_spend,
        settings=settings,
        seed=seed,
    )


def _gaps(
    data: Dataset, contrasts: list[Contrast], predicted: list[Array], level: float
) -> pd.DataFrame:
    frames = [
        pd.DataFrame(
            {
                "experiment": contrast.id,
                "date": data.dates[contrast.periods[: len(contrast.gaps)]],
                "observed": contrast.gaps,
                "se": np.sqrt(np.diag(contrast.covariance)),
                **tables.band("fitted", gaps, level),
            }
        )
        for contrast, gaps in zip(contrasts, predicted, strict=True)
    ]
    return pd.concat(frames, ignore_index=True)


def _readings(contrasts: list[Contrast], predicted: list[Array], level: float) -> pd.DataFrame:
    measured = np.array([contrast.measured_return for contrast in contrasts])
    reach = NormalDist().inv_cdf((1 + level) / 2) * np.array([c.measured_se for c in contrasts])
    change = np.array([contrast.spend_change for contrast in contrasts])
    fitted = np.column_stack([gaps.sum(axis=1) for gaps in predicted]) / change
    return pd.DataFrame(
        {
            "spend_change": change,
            "iroas": measured,
            "iroas_lower": measured - reach,
            "iroas_upper": measured + reach,
            **tables.summary("fitted", fitted, level),
        },
        index=pd.Index([contrast.id for contrast in contrasts], name="experiment"),
    )
