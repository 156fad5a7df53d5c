"""Whether the draws can be trusted to describe the posterior."""

from dataclasses import dataclass

import numpy as np

from measurement.check import Check
from measurement.config.model import SamplerSettings
from measurement.estimate import Array


@dataclass(frozen=True)
class Diagnostics:
    """`min_ess` is of the channels' returns; `max_rhat` of all parameters but single geos' own."""

    max_rhat: float
    min_ess: float
    divergences: int
    draws: int
    attempts: int
    gradients: int

    def checks(self, bar: SamplerSettings) -> tuple[Check, ...]:
        allowed = int(bar.max_divergent_share * self.draws)
        return (
            Check(
                "r_hat",
                self.max_rhat <= bar.max_rhat,
                f"Separate runs of the sampler must agree: R-hat is {self.max_rhat:.3f}, "
                f"and may be at most {bar.max_rhat:g}.",
                blocking=True,
            ),
            Check(
                "ess",
                self.min_ess >= bar.min_ess,
                f"Each channel's return rests on at least {self.min_ess:.0f} effective draws, "
                f"and needs {bar.min_ess:.0f}.",
                blocking=True,
            ),
            Check(
                "divergences",
                self.divergences <= allowed,
                f"The sampler stumbled in {self.divergences} of {self.draws} draws, "
                f"and may in at most {allowed}.",
                blocking=True,
            ),
        )


def effective_sizes(draws: Array) -> Array:
    """Bulk ESS of each column of (chain, draw, quantity)."""
    import arviz

    return np.array([float(arviz.ess(draws[..., column])) for column in range(draws.shape[-1])])


def r_hats(draws: Array) -> Array:
    """Rank-normalised split R-hat of each column of (chain, draw, quantity)."""
    import arviz

    return np.array([float(arviz.rhat(draws[..., column])) for column in range(draws.shape[-1])])
