"""Sampling the model: a short trial, then the draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from measurement.config.model import ModelSettings
from measurement.model.contrast import Contrast
from measurement.model.draws import Draws, Values
from measurement.model.panel import Panel
from measurement.model.priors import Knowledge
from measurement.model.shapes import choose_timing, shape_weights

if TYPE_CHECKING:
    from measurement.sampling.nuts import Pilot
    from measurement.sampling.program import Program

_SINGLE_GEOS = ("offsets", "noise_offsets")


@dataclass(frozen=True, eq=False)
class Model:
    """Numba and nutpie are imported on use, since reading a stored fit should not wait for them."""

    panel: Panel
    settings: ModelSettings
    contrasts: Sequence[Contrast] = ()
    knowledge: Knowledge = Knowledge()  # noqa: RUF009 (it is frozen)
    uses_history: bool = True

    def program(self) -> "Program":
        from measurement.model.setup import build_program

        return build_program(
            self.panel, self.settings, self.knowledge, self.contrasts, self.uses_history
        )

    def explore(self, seed: int) -> tuple["Pilot", Values]:
        """A short warm-up: enough to choose among variants of the model, not to report from."""
        from measurement.sampling.nuts import explore

        program = self.program()
        pilot = explore(program, self.settings.sampler, np.random.default_rng([seed, 0]))
        return pilot, Values(self.panel, program.report(pilot.positions))

    def sample(self, seed: int, explored: tuple["Pilot", Values] | None = None) -> Draws:
        from measurement.sampling.nuts import sample

        pilot, rough = explored or self.explore(seed)
        blends = shape_weights(rough.values["curve_values"])
        chosen = choose_timing(blends)
        program = replace(self, knowledge=self.knowledge.also(chosen)).program()
        returns = np.flatnonzero(program.places(["raw_returns"]))[: self.panel.media.paid]
        rng, shared = np.random.default_rng([seed, 1]), ~program.places(_SINGLE_GEOS)
        trace = sample(program, pilot, self.settings.sampler, rng, returns, shared)
        positions = trace.positions.reshape(-1, len(program.start))
        values = program.report(positions)
        if self.panel.geos > 1:
            values["control_means"] = program.free(positions)["control_means"]
        shapes = shape_weights(values["curve_values"]).mean(axis=0)
        shapes[list(chosen)] = blends.mean(axis=0)[list(chosen)]
        return Draws(self.panel, values, shapes, trace.diverging, trace.diagnostics)
