"""Sampling the model, and its draws in users' units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from measurement.config.model import ModelSettings
from measurement.curves import Curves
from measurement.estimate import Array
from measurement.model.contrast import Contrast
from measurement.model.effects import Effects
from measurement.model.media import Media
from measurement.model.panel import Panel
from measurement.model.priors import CURVE_ROWS, Knowledge
from measurement.model.shapes import choose_timing, shape_weights
from measurement.sampling.diagnostics import Diagnostics

if TYPE_CHECKING:
    from measurement.sampling.nuts import Pilot
    from measurement.sampling.program import Program

_SINGLE_GEOS = ("offsets", "noise_offsets")


@dataclass(frozen=True, eq=False)
class Values:
    """The graph's variables by name, each (draw, ...)."""

    panel: Panel
    values: dict[str, Array]

    def curve(self, row: str) -> Array:
        """(draw, channel): one row of the curves' parameters, on its unconstrained scale."""
        return self.values["curve_values"][:, CURVE_ROWS.index(row), : len(self.panel.media.names)]

    @property
    def hidden_returns(self) -> Array:
        """(draw, channel): apparent return that the model put down to unlogged demand."""
        guess = self.panel.return_guess
        return self.values["hidden"].sum(axis=1)[:, : len(guess)] * guess

    def effects(self, media: Media, geos: tuple[str, ...]) -> Effects:
        """A national model serves regional `media` too, with the same curve per head."""
        count, periods = len(media.names), media.spend.shape[-1]
        beta = self.values["beta"][:, :count].transpose(0, 2, 1)
        if self.panel.geos == 1:
            beta = beta * media.size[:, None]
        effectiveness = self.values.get("effectiveness")
        if effectiveness is not None:
            effectiveness = media.padded(effectiveness[:, :count], periods)[..., -periods:]
            beta = beta * effectiveness[:, None, :, -1]
            effectiveness = effectiveness / effectiveness[..., -1:]
        curves = Curves(
            geos=geos,
            channels=media.names,
            weights=self.values["weights"][:, :count],
            bend=self.values["bend"][:, :count],
            slope=np.exp(self.curve("slope")),
            is_logistic=np.array([s.saturation == "logistic" for s in media.settings], float),
            beta=np.ascontiguousarray(beta),
            per_spend=media.per_spend.T,
        )
        return Effects(curves, media, effectiveness, self.values.get("frequency_shape"))


@dataclass(frozen=True, eq=False)
class Draws(Values):
    """The posterior, with the chains one after another."""

    shapes: Array  # (column, shape): the evidence for each shape of carry-over
    diverging: np.ndarray  # (chain, draw)
    diagnostics: Diagnostics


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
