"""Sampling the model, and its draws in users' units."""

from collections.abc import Sequence
from dataclasses import dataclass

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

_SINGLE_GEOS = ("offsets", "noise_offsets")


@dataclass(frozen=True, eq=False)
class Draws:
    """The graph's variables by name, each (draw, ...) with the chains one after another."""

    panel: Panel
    values: dict[str, Array]
    shapes: Array  # (column, shape): the evidence for each shape of carry-over
    diverging: np.ndarray  # (chain, draw)
    diagnostics: Diagnostics

    def curve(self, row: str) -> Array:
        """(draw, channel): one row of the curves' parameters, on its unconstrained scale."""
        return self.values["curve_values"][:, CURVE_ROWS.index(row), : len(self.panel.media.names)]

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


def sample_model(
    panel: Panel,
    settings: ModelSettings,
    seed: int,
    contrasts: Sequence[Contrast] = (),
    knowledge: Knowledge | None = None,
    uses_history: bool = True,
) -> Draws:
    # Numba and nutpie take seconds to import, which reading a stored fit should not pay.
    from measurement.model.setup import build_program
    from measurement.sampling.nuts import explore, sample

    rng, knowledge = np.random.default_rng(seed), knowledge or Knowledge()
    program = build_program(panel, settings, knowledge, contrasts, uses_history)
    pilot = explore(program, settings.sampler, rng)
    blends = shape_weights(program.report(pilot.positions)["curve_values"])
    chosen = choose_timing(blends)
    program = build_program(panel, settings, knowledge.also(chosen), contrasts, uses_history)
    returns = np.flatnonzero(program.places(["log_returns"]))[: panel.media.paid]
    trace = sample(program, pilot, settings.sampler, rng, returns, ~program.places(_SINGLE_GEOS))
    positions = trace.positions.reshape(-1, len(program.start))
    values = program.report(positions)
    if panel.geos > 1:
        values["control_means"] = program.free(positions)["control_means"]
    shapes = shape_weights(values["curve_values"]).mean(axis=0)
    shapes[list(chosen)] = blends.mean(axis=0)[list(chosen)]
    return Draws(panel, values, shapes, trace.diverging, trace.diagnostics)
