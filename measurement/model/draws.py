"""Draws of the model, and their effects in users' units."""

from dataclasses import dataclass

import numpy as np

from measurement.curves import Curves
from measurement.estimate import Array
from measurement.model.effects import Effects
from measurement.model.media import Media
from measurement.model.panel import Panel
from measurement.model.priors import CURVE_ROWS
from measurement.sampling.diagnostics import Diagnostics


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
        count = len(media.names)
        beta = self.values["beta"][:, :count].transpose(0, 2, 1)
        if self.panel.geos == 1:
            beta = beta * media.size[:, None]
        effectiveness = self.values.get("effectiveness")
        if effectiveness is not None:
            today = effectiveness[:, :count, -1:]
            beta, effectiveness = beta * today.mT, effectiveness[:, :count] / today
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
