"""Fit the model alone, compare it with the evidence, then fit it calibrated."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from measurement.check import Check
from measurement.config.model import ModelSettings
from measurement.dataset import Dataset
from measurement.estimate import Array
from measurement.mmm import disagreement
from measurement.mmm.anchoring import anchor
from measurement.mmm.as_priors import as_priors
from measurement.mmm.baseline import draw_baseline
from measurement.mmm.health import health_checks, hidden_demand_share, prior_share
from measurement.mmm.history import History
from measurement.mmm.identification import identification_checks
from measurement.mmm.refinement import fit_refined, longer_carryover
from measurement.mmm.result import MMMFit
from measurement.model import tables
from measurement.model.contrast import Contrast, slack_variances
from measurement.model.draws import Draws
from measurement.model.effects import Effects
from measurement.model.posterior import Model
from measurement.model.priors import Knowledge
from measurement.model.scope import Evidence, Scope, as_evidence
from measurement.progress import log
from measurement.sampling.diagnostics import effective_sizes
from measurement.structural.agreement import reconcile, tests_clean
from measurement.structural.fit import sample_tests
from measurement.threads import on_one_thread


@on_one_thread
def fit_mmm(
    data: Dataset,
    evidence: Sequence[Evidence] = (),
    *,
    others: Sequence[Evidence] = (),
    seed: int = 0,
    settings: ModelSettings | None = None,
    **overrides: Any,
) -> MMMFit:
    """Fit the model, calibrated by `evidence`. Keywords override the model's settings.

    `others` are further tests on the calendar, which only stay out of the evidence's controls.
    """
    settings = asked = (settings or ModelSettings()).override(overrides)
    evidence, others = as_evidence(evidence), as_evidence(others)
    log.info("Fitting the model to the history alone.")
    scope, found, history, alone = _fit_alone(data, evidence, others, settings, seed)
    if longer := longer_carryover(alone, settings):
        settings = longer
        scope, found, history, alone = _fit_alone(data, evidence, others, settings, seed)
    used = [c for piece, c in found if isinstance(c, Contrast) and piece.use == "calibration"]
    checks, draws = identification_checks(history.panel, scope), alone
    effects = effects_alone = history.effects(alone)
    lost = lost_alone = effects.lost_in_all()
    by_tests = pd.DataFrame()
    if used:
        log.info("Calibrating it with %s.", ", ".join(contrast.id for contrast in used))
        draws, by_tests, agreement = _calibrate(scope, history, alone, used, settings, seed)
        effects = history.effects(draws)
        lost = effects.lost_in_all()
        checks += [agreement, tests_clean(used), _converged_alone(alone, settings)]

    log.info("Summarising and checking the fit.")
    calibration = disagreement.calibration_table(found, effects_alone, effects)
    if found:
        checks += disagreement.calibration_checks(calibration)
    posterior = tables.posterior_dataset(draws, effects, lost)
    channels = _channels(scope, draws, effects, lost, settings.level)
    channels["roas_mcse"] = channels["roas_sd"] / np.sqrt(effective_sizes(posterior["roas"].values))
    is_tested = channels.index.isin(by_tests.columns)
    channels["evidence"] = np.where(is_tested, "experiment", "observational")
    spend = channels["spend"].to_numpy()
    experiment = by_tests.reindex(columns=channels.index, index=by_tests.index if used else [0])
    comparison = {
        **tables.summary("uncalibrated", lost_alone[0] / spend, settings.level),
        **tables.summary("experiment", experiment.to_numpy(float), settings.level),
        **tables.summary("calibrated", lost[0] / spend, settings.level),
        "tested": is_tested,
    }
    fit = MMMFit(
        data=history.data,
        settings=asked,
        seed=seed,
        evidence=evidence,
        unit=scope.unit,
        value=history.value,
        outcome_value=scope.outcome_value,
        channels=channels,
        calibration=calibration,
        comparison=pd.DataFrame(comparison, index=channels.index),
        posterior=posterior,
        diverging=draws.diverging,
        diagnostics=draws.diagnostics,
        checks=(),
        effects=effects,
        baseline=draw_baseline(draws, effects, np.random.default_rng(seed)),
    )
    sampler = draws.diagnostics.checks(settings.sampler)
    return replace(fit, checks=(*sampler, *checks, *health_checks(fit)))


def _fit_alone(
    data: Dataset,
    evidence: Sequence[Evidence],
    others: Sequence[Evidence],
    settings: ModelSettings,
    seed: int,
) -> tuple[Scope, list[tuple[Evidence, Contrast | str]], History, Draws]:
    scope = Scope.of(data, settings)
    found = scope.contrasts(evidence, others)
    history = History.of(scope, settings, [c for _, c in found if isinstance(c, Contrast)])
    return scope, found, *fit_refined(history, settings, seed)


def _calibrate(
    scope: Scope,
    history: History,
    alone: Draws,
    used: list[Contrast],
    settings: ModelSettings,
    seed: int,
) -> tuple[Draws, pd.DataFrame, Check]:
    """The calibrated draws; ROAS draws by tested channel from the tests alone; their agreement."""
    panel, effects = history.panel, history.effects(alone)
    slack = slack_variances(used, panel.media, settings.yearly_drift)
    used, agreement = reconcile(effects, used, slack)
    tested, by_tests, _ = sample_tests(scope, used, settings, seed)
    spend = by_tests.media.spend.sum(axis=(1, 2))
    roas = pd.DataFrame(by_tests.lost_in_all()[0] / spend, columns=list(by_tests.media.names))
    if settings.calibration == "prior":
        own = [contrast for contrast in used if contrast.is_own_test]
        if 0 < len(own) < len(used):
            tested = sample_tests(scope, own, settings, seed)[0]
        knowledge = as_priors(effects, used, tested if own else None)
        return Model(panel, settings, (), knowledge).sample(seed), roas, agreement
    anchors = (
        anchor(alone, effects, used, slack) if settings.calibration == "anchored" else Knowledge()
    )
    return Model(panel, settings, used, anchors).sample(seed), roas, agreement


def _converged_alone(alone: Draws, settings: ModelSettings) -> Check:
    failed = [check for check in alone.diagnostics.checks(settings.sampler) if not check.passed]
    doubts = " ".join(check.message for check in failed)
    message = (
        f"The uncalibrated figures are rough. {doubts}"
        if failed
        else "The uncalibrated fit converged too."
    )
    return Check("uncalibrated_converged", not failed, message)


def _channels(
    scope: Scope, draws: Draws, effects: Effects, lost: tuple[Array, Array], level: float
) -> pd.DataFrame:
    media = effects.media
    names, spend = media.names[: media.paid], media.spend[: media.paid].sum(axis=(1, 2))
    table = tables.returns_table(names, spend, lost, level, scope.outcome_value).assign(
        **tables.carryover_columns(draws, effects),
        prior_share=prior_share(draws),
        hidden_demand=hidden_demand_share(draws),
    )
    if media.has_frequency.any():
        frequencies = tables.frequency_table(effects, level)
        table["best_frequency"] = frequencies[frequencies["best"]].set_index("channel")["frequency"]
    return table
