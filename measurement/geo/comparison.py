"""Which inference suits a test, and running it."""

from dataclasses import dataclass, replace

import numpy as np

from measurement.config.geo import ReadSettings
from measurement.errors import InputError
from measurement.estimate import Array, Mask
from measurement.geo import classical, placebos
from measurement.geo.estimators import SYNTHETIC, Estimator, Fit, Panel
from measurement.geo.inference import (
    ROUNDING,
    Inferred,
    Placebos,
    enough_placebos,
    invert,
    rank_test,
    t_test,
    with_total,
)
from measurement.geo.noise import covariances
from measurement.geo.uncertainty import ridge_errors, series_errors

ENOUGH = 100  # placebos from other geos, beyond which earlier windows are not needed
SYNTHETIC_WORK = 10_000  # placebos times geos


@dataclass(frozen=True, eq=False)
class Comparison:
    """`drawn` is the randomisation, own assignment first. `sums` are those of the effect."""

    panel: Panel
    treated: Mask
    drawn: Mask | None
    sums: Array
    settings: ReadSettings
    seed: int

    def infer(self, estimator: Estimator) -> tuple[str, Inferred]:
        wanted = self.settings.inference
        if wanted != "auto":
            return wanted, getattr(self, wanted)(estimator)
        if self.drawn is not None and enough_placebos(len(self.drawn), self.settings.alpha):
            return "randomisation", self.randomisation(estimator)
        if len(self.treated) >= placebos.LEAST_GEOS:
            inferred = self.placebo(estimator)
            if enough_placebos(inferred.placebos + 1, self.settings.alpha):
                return "placebo", inferred
        return "model", self.model(estimator)

    def randomisation(self, estimator: Estimator) -> Inferred:
        if self.drawn is None:
            raise InputError("The test's geos were not drawn at random here. Use inference auto.")
        return self._ranked(placebos.randomised(estimator, self.panel, self.drawn))

    def placebo(self, estimator: Estimator) -> Inferred:
        count = self.settings.placebos
        if estimator.method in SYNTHETIC:  # each placebo is a quadratic programme
            count = min(count, max(100, SYNTHETIC_WORK // len(self.treated)))
        sets = placebos.similar_sets(self.panel, self.treated, count, self.seed)
        return self._ranked(placebos.hand_picked(estimator, self.panel, sets, min(count, ENOUGH)))

    def model(self, estimator: Estimator, fit: Fit | None = None) -> Inferred:
        """From how the gap between the groups wandered before the test."""
        ridge, control = self.panel.ridge, ~self.treated
        fit = fit or estimator.fit(self.panel, self.treated[None])
        if estimator.method == "ridge":
            errors = ridge_errors(ridge, self.treated)
        else:
            gaps = fit.contrasts[0] @ ridge.history
            errors = series_errors(covariances(ridge.timeline), gaps, fit.offsets[0])[1]
        errors = errors.grown(ridge.history[control], self.panel.future[control])
        scale = errors.scale(self.sums) + ROUNDING * np.abs(self.panel.future).sum()
        value = self.sums @ fit.effects(self.panel)[0]
        return t_test(value, scale, errors.freedom, self.settings.alpha)

    def classical(self, estimator: Estimator) -> Inferred:
        if estimator.method == "tbr":
            return classical.classical_tbr(self.panel, self.treated, self.sums, self.settings.alpha)
        if estimator.method != "gbr":
            raise InputError("Only tbr, gbr and trimmed_match have a classical interval.")
        dose = estimator.dose
        dose = self.treated * self.panel.history.sum(axis=1) if dose is None else dose
        return classical.classical_gbr(self.panel, dose, self.sums, self.settings.alpha)

    def conformal(self, estimator: Estimator) -> Inferred:
        if estimator.method == "gbr":
            raise InputError("gbr has no series before the test, so no conformal inference.")
        bands = self.model(estimator)
        test, around = classical.Conformal(estimator, self.panel, self.treated), bands.estimate()
        total = invert(test.p_value, around.value, around.se, self.settings.alpha)
        runs = self.panel.history.shape[1] + self.panel.future.shape[1]
        return replace(with_total(bands, self.sums, *total), placebos=runs - 1)

    def _ranked(self, found: Placebos) -> Inferred:
        if len(found.spread) < 2:
            raise InputError(
                "There are no other geos or dates to compare with. Use inference auto."
            )
        volume = float(np.abs(self.panel.future[self.treated]).sum())
        return rank_test(found, self.sums, self.settings.alpha, volume)
