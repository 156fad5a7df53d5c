"""The history as the likelihood sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.fft import dct
from scipy.ndimage import gaussian_filter1d

from measurement.estimate import Array
from measurement.model.baseline import Term
from measurement.model.media import Media
from measurement.period import Period

# Before seeing data, paid media is guessed to bring this share of the KPI, give or take a lot.
MEDIA_SHARE = 0.2
ORGANIC_SHARE = 0.02
# Smoothing (Gaussian SD) of spend that stands in for quick and for slow unlogged demand.
DEMAND_WEEKS = (1.5, 4.0)


@dataclass(frozen=True, eq=False)
class Panel:
    kpi: Array  # (geo, time), in the units of ROAS's numerator
    media: Media
    terms: list[Term]
    period: Period
    value: float  # what one outcome of the KPI is worth in those units
    unseen: tuple[int, ...] = ()  # channels whose effect is not in `kpi`, as they ran only in tests

    @property
    def geos(self) -> int:
        return len(self.kpi)

    @cached_property
    def level(self) -> Array:
        """Each geo's mean KPI, the unit in which its baseline and noise are measured."""
        level = np.abs(self.kpi).mean(axis=1)
        return np.maximum(level, 1e-9 * level.max())

    @cached_property
    def relative(self) -> Array:
        return self.kpi / self.level[:, None]

    @cached_property
    def national(self) -> Array:
        return self.kpi.sum(axis=0) / self.level.sum()

    @property
    def fitted_periods(self) -> int:
        """The first periods depend most on unknown earlier spend, so they are left out."""
        periods = self.kpi.shape[1]
        skipped = min(self.media.lags // 4, periods // 12)
        return periods - skipped

    @cached_property
    def cosines(self) -> Array:
        """(time, frequency), zero in skipped periods. It makes trend and noise diagonal."""
        basis = dct(np.eye(self.fitted_periods), norm="ortho", axis=1)
        return np.pad(basis, [(self.kpi.shape[1] - self.fitted_periods, 0), (0, 0)])

    @cached_property
    def return_guess(self) -> Array:
        """The centre of each channel's prior: KPI per unit of spend or of organic activity."""
        spend, total = self.media.spend.sum(axis=(1, 2)), np.abs(self.kpi).sum()
        paid = self.media.paid
        return np.append(
            np.full(paid, MEDIA_SHARE * total / self.media.budget),
            ORGANIC_SHARE * total / spend[paid:],
        )

    @cached_property
    def demand_terms(self) -> Array:
        """(speed, channel, geo, time): smoothed spend times the guessed return, centred."""
        money = self.media.spend * self.return_guess[:, None, None] / self.level[:, None]
        money = money - money.mean(axis=2, keepdims=True)
        widths = [max(weeks * 7 / self.period.days, 0.8) for weeks in DEMAND_WEEKS]
        return np.array([gaussian_filter1d(money, width, axis=2) for width in widths])

    @property
    def shared_terms(self) -> list[Term]:
        return [term for term in self.terms if term.values.ndim == 1]

    @cached_property
    def linear_terms(self) -> Array:
        """(term, frequency): the shared terms in the cosine basis."""
        values = [term.values for term in self.shared_terms]
        return np.reshape(values, (len(values), self.kpi.shape[1])) @ self.cosines

    @property
    def regional_terms(self) -> list[Term]:
        return [term for term in self.terms if term.values.ndim == 2]

    @property
    def pooled_terms(self) -> list[Term]:
        """Terms with a coefficient per geo. The last lets geos swing more or less than the rest."""
        swing = Term("swing", "trend", self.national - self.national.mean(), varies_by_geo=True)
        return [term for term in self.terms if term.varies_by_geo] + [swing]

    def stacked(self, terms: list[Term]) -> Array:
        """(term, geo, time)."""
        values = [np.broadcast_to(term.values, self.kpi.shape) for term in terms]
        return np.reshape(values, (len(terms), *self.kpi.shape))
