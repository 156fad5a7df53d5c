"""A fitted model as a plain regression with independent, equal errors, for quick what-ifs."""

from dataclasses import dataclass, replace

import numpy as np

from measurement.curves import Curves
from measurement.estimate import Array
from measurement.model.draws import Values

AVERAGED_DRAWS = 16
NUDGE = 0.05


@dataclass(frozen=True, eq=False)
class Linearised:
    fitted: Values

    def whiten(self, series: Array) -> Array:
        """(..., geo, time) relative to each geo's level becomes (..., row); national rows lead."""
        panel, values = self.fitted.panel, self.fitted.values
        rotated = series @ panel.cosines
        if panel.geos == 1:
            return rotated[..., 0, :] / self.national_sd
        precision = values["precision"].mean(axis=0)
        national = precision @ rotated / precision.sum()
        scale = np.sqrt(precision[:, None] / values["local_variance"].mean(axis=0))
        local = ((rotated - national[..., None, :]) * scale)[..., 1:]
        rows = local.reshape(*local.shape[:-2], local.shape[-2] * local.shape[-1])
        return np.concatenate([national / self.national_sd, rows], axis=-1)

    @property
    def national_sd(self) -> Array:
        """(frequency,): of trend and noise together."""
        return np.sqrt((self.fitted.values["trend"] + self.fitted.values["noise"]).mean(axis=0))

    def kpi(self) -> Array:
        """(row,): less what each geo's own coefficients on the baseline's terms explain."""
        panel = self.fitted.panel
        if panel.geos == 1:
            return self.whiten(panel.relative)
        offsets = self.fitted.values["geo_offsets"].mean(axis=0)[len(panel.media.names) :]
        own = np.einsum("kg,kgt->gt", offsets, panel.stacked(panel.pooled_terms))
        return self.whiten(panel.relative - own)

    def terms(self) -> Array:
        """(term, row): the baseline's regressors."""
        return self.whiten(self.fitted.panel.stacked(self.fitted.panel.terms))

    def media(self, nudged: str | None = None) -> Array:
        """(channel, row): each channel's contribution, with one parameter slightly raised."""
        panel = self.fitted.panel
        effects = self.fitted.effects(panel.media, ("",) * panel.geos)
        effects = effects.take(np.linspace(0, effects.curves.draws - 1, AVERAGED_DRAWS).astype(int))
        if nudged:
            effects = replace(effects, curves=_nudged(effects.curves, nudged))
        channels, geos = range(len(panel.media.names)), range(panel.geos)
        series = np.array([[effects.series(c, g).mean(axis=1) for g in geos] for c in channels])
        return self.whiten(series / panel.level[:, None])


def _nudged(curves: Curves, parameter: str) -> Curves:
    if parameter == "weights":
        later = curves.weights * (1 + NUDGE) ** np.linspace(0, 6, curves.lags)
        return replace(curves, weights=later / later.sum(axis=-1, keepdims=True))
    return replace(curves, **{parameter: getattr(curves, parameter) * (1 + NUDGE)})


def orthonormal(rows: Array) -> Array:
    """Orthonormal rows with the same span. Rows that repeat others, or are zero, add nothing."""
    unit = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300)
    variances, vectors = np.linalg.eigh(unit @ unit.T)
    keep = variances > 1e-10
    return (vectors[:, keep] / np.sqrt(variances[keep])).T @ unit
