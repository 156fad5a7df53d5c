"""Trimmed Match: the return at which the trimmed mean of the pairs' residuals is zero."""

from dataclasses import dataclass

import numpy as np

from measurement.errors import InputError
from measurement.estimate import Array, Estimate, Mask, Positions
from measurement.geo.inference import invert

LEAST_PAIRS = 3


def nearest_pairs(history: Array, treated: Mask) -> Positions:
    """(pair, 2): each treated geo and the control that it tracked best, none used twice."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    own, other = np.flatnonzero(treated), np.flatnonzero(~treated)
    if len(other) < len(own):
        raise InputError("trimmed_match needs a control for each treated geo. Use method auto.")
    rows, columns = linear_sum_assignment(cdist(history[own], history[other]))
    return np.column_stack([own[rows], other[columns]])


@dataclass(frozen=True, eq=False)
class TrimmedMatch:
    """Treated less control, for each pair. `trim` pairs are dropped from each end."""

    kpi: Array
    spend: Array
    trim: int

    @classmethod
    def fit(cls, kpi: Array, spend: Array, max_trim_rate: float) -> "TrimmedMatch":
        """With the least trim whose standard error is about as small as any."""
        pairs = len(kpi)
        if pairs < LEAST_PAIRS or not spend.sum():
            raise InputError(
                f"trimmed_match needs at least {LEAST_PAIRS} pairs, and spend that differs within "
                "them. Use method auto."
            )
        most = min(int(max_trim_rate * pairs), (pairs - LEAST_PAIRS) // 2)
        fits = [cls(kpi, spend, trim) for trim in range(most + 1)]
        errors = np.array([fit.standard_error() for fit in fits])
        return fits[int(np.argmax(errors <= errors.min() * (1 + 0.25 / np.sqrt(pairs))))]

    def kept(self, iroas: float) -> Positions:
        return np.argsort(self.kpi - iroas * self.spend)[self.trim : len(self.kpi) - self.trim]

    def iroas(self) -> float:
        """NaN if the pairs' spend differs in both directions so much that no root is bracketed."""
        from scipy.optimize import brentq

        if not self.trim:
            return float(self.kpi.sum() / self.spend.sum())
        far = 1e3 * np.abs(self.kpi).max() / np.abs(self.spend).mean() + 1e-12
        if self._trimmed(-far)[0] * self._trimmed(far)[0] >= 0:
            return np.nan
        kept = self.kept(brentq(lambda r: self._trimmed(r)[0], -far, far, maxiter=500))
        return float(self.kpi[kept].sum() / self.spend[kept].sum())

    def standard_error(self) -> float:
        iroas = self.iroas()
        if np.isnan(iroas):
            return np.inf
        spread = self._trimmed(iroas)[1] * np.sqrt(len(self.kpi))
        return float(spread / abs(self.spend[self.kept(iroas)].sum()))

    def p_value(self, iroas: float, normal: bool) -> float:
        """From the studentised trimmed mean."""
        from scipy.special import stdtr

        mean, spread = self._trimmed(iroas)
        kept = len(self.kpi) - 2 * self.trim
        error = spread * np.sqrt(len(self.kpi) / kept / (kept - 1))
        return float(2 * stdtr(np.inf if normal else kept - 1, -abs(mean) / (error + 1e-300)))

    def incremental(self, alpha: float, normal: bool) -> tuple[Estimate, float]:
        """The paper refers to the `normal` distribution, which is too narrow for few pairs."""
        total = float(self.spend.sum())
        scale = self.standard_error() * abs(total)
        return invert(
            lambda kpi: self.p_value(kpi / total, normal), self.iroas() * total, scale, alpha
        )

    def _trimmed(self, iroas: float) -> tuple[float, float]:
        """The residuals' trimmed mean, and their winsorised spread around it."""
        residual = self.kpi - iroas * self.spend
        kept = residual[self.kept(iroas)]
        mean = kept.mean()
        return mean, np.sqrt(np.mean((residual.clip(kept[0], kept[-1]) - mean) ** 2))
