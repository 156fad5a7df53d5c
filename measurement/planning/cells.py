"""The amounts that a plan decides: one per channel, or one per regional channel and geo."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from measurement.errors import InputError, find_names
from measurement.estimate import Array, Mask
from measurement.planning.basis import Basis


@dataclass(frozen=True, eq=False)
class Cells:
    basis: Basis
    owner: NDArray[np.intp]  # (geo, channel): the cell that pays for it
    share: Array  # (geo, channel): its part of that cell
    channel: NDArray[np.intp]  # (cell,)
    geo: NDArray[np.intp]  # (cell,): -1 where the cell spans all geos

    @classmethod
    def of(cls, basis: Basis) -> "Cells":
        geos, channels = basis.current.shape
        if basis.settings.moves_geos and geos == 1:
            raise InputError(
                "This fit is national, so it cannot plan by geo. Remove by_geo and the limits on "
                "geos, or fit regional data with geo_level on."
            )
        regional = ~basis.is_national & basis.settings.moves_geos
        geo = np.where(regional, np.arange(geos)[:, None], -1)
        keys, owner = np.unique(np.arange(channels) * (geos + 1) + geo + 1, return_inverse=True)
        share = np.where(regional, 1.0, basis.split)
        return cls(
            basis, owner.reshape(geo.shape), share, keys // (geos + 1), keys % (geos + 1) - 1
        )

    def spread(self, amounts: Array) -> Array:
        """(geo, channel) from (cell,)."""
        return amounts[self.owner] * self.share

    def gather(self, values: Array) -> Array:
        """(..., cell) from (..., geo, channel)."""
        by_channel = values.sum(axis=-2)[..., self.channel]
        return np.where(self.geo < 0, by_channel, values[..., self.geo, self.channel])

    def select(self, channels: tuple[str, ...] = (), geos: tuple[str, ...] = ()) -> Mask:
        """Cells of these channels in these geos. Naming geos leaves national channels out."""
        curves, chosen = self.basis.fit.curves, np.ones(len(self.channel), bool)
        if channels:
            chosen &= np.isin(self.channel, find_names(channels, curves.channels, "channel"))
        if geos:
            chosen &= np.isin(self.geo, find_names(geos, curves.geos, "geo"))
        return chosen
