"""Inference on request: the papers' own intervals, and conformal inference."""

from dataclasses import dataclass, replace

import numpy as np

from measurement.estimate import Array, Mask
from measurement.geo.estimators import Estimator, Panel, gbr_design
from measurement.geo.inference import Inferred, t_test
from measurement.geo.synthetic import demeaned

SHUFFLES = 2000


def classical_tbr(panel: Panel, treated: Mask, sums: Array, alpha: float) -> Inferred:
    """Least squares with independent noise, which real panels do not have."""
    fit = Estimator("tbr").fit(panel, treated[None])
    before, during = ~treated @ panel.history, ~treated @ panel.future
    freedom = len(before) - 2
    variance = (demeaned(fit.contrasts[0] @ panel.history) ** 2).sum() / freedom
    leverage = sums.sum(axis=1) ** 2 / len(before)
    leverage += (sums @ (during - before.mean())) ** 2 / (demeaned(before) ** 2).sum()
    scale = np.sqrt(variance * ((sums**2).sum(axis=1) + leverage))
    return t_test(sums @ fit.effects(panel)[0], scale, freedom, alpha)


def classical_gbr(panel: Panel, dose: Array, sums: Array, alpha: float) -> Inferred:
    before = panel.history.sum(axis=1)
    design = gbr_design(before, dose / dose.sum() * before.sum())
    outcome, inverse = panel.future @ sums.T / before[:, None], np.linalg.pinv(design)
    freedom = len(before) - 3
    variance = ((outcome - design @ inverse @ outcome) ** 2).sum(axis=0) / freedom
    scale = np.sqrt(variance * (inverse[2] ** 2).sum())
    return t_test(inverse[2] @ outcome * before.sum(), scale * before.sum(), freedom, alpha)


@dataclass(frozen=True, eq=False)
class Conformal:
    """Take out an effect, refit on all dates, and ask whether the test's dates stand out."""

    estimator: Estimator
    panel: Panel
    treated: Mask

    def residuals(self, incremental: float) -> Array:
        panel, timeline = self.panel, self.panel.timeline
        whole = replace(
            timeline,
            past=np.concatenate([timeline.past, timeline.future]),
            future=timeline.future + np.ptp(timeline.future) + 1,
        )
        per_period = incremental * panel.shares(self.treated) / len(timeline.future)
        future = panel.future - per_period[:, None]
        refit = Panel(np.hstack([panel.history, future]), future, whole, panel.noise)
        residuals = self.estimator.fit(refit, self.treated[None]).contrasts[0] @ refit.history
        return demeaned(residuals) if self.estimator.fixed_effects else residuals

    def p_value(self, incremental: float) -> float:
        """The residuals' sum against that of every other run of dates, which keeps persistence."""
        residuals = self.residuals(incremental)
        dates = np.arange(len(residuals))
        runs = (dates[self.panel.history.shape[1] :] + dates[:, None]) % len(dates)
        sizes = np.abs(residuals[runs].sum(axis=1))
        return float((sizes >= sizes[0] * (1 - 1e-12)).mean())

    def shuffled_p_value(self, seed: int) -> float:
        """GeoLift's test: are the test's absolute residuals larger than those of shuffled dates?

        It also rejects when the test's dates are merely noisier, so it gives no interval.
        """
        sizes, periods = np.abs(self.residuals(0)), self.panel.future.shape[1]
        shuffled = np.random.default_rng(seed).permuted(np.tile(sizes, (SHUFFLES, 1)), axis=1)
        larger = shuffled[:, :periods].sum(axis=1) >= sizes[-periods:].sum()
        return float((1 + larger.sum()) / (1 + SHUFFLES))
