"""A piece of evidence as the model sees it: the effect of one spend history against another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from measurement.estimate import Array, Positions
from measurement.model.media import Media

# SD between geos of log effectiveness, where the model does not learn it.
UNMODELLED_GEO_SPREAD = 0.25
LEAST_HISTORY_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Contrast:
    """Drivers are (channel, geo, lead-in + period) and the periods may run past the data."""

    id: str
    channels: Positions
    geos: Positions
    shares: Array  # each of those geos' share of the country
    atypicality: float  # variance of their mean against the country's, per unit of geo variance
    periods: Positions
    actual: Array
    otherwise: Array
    frequency: Array  # in both histories, relative to the usual
    spend_otherwise: Array  # (channel, geo, period within the data)
    spend_change: float
    gaps: Array  # one per period, or one for them all
    covariance: Array
    age_years: float
    is_own_test: bool
    own_slack: float = 0.0  # variance of a factor by which this measurement alone may be off
    doubts: tuple[str, ...] = ()  # warnings about how the test ran
    lift_in_data: Array | None = None  # by period, where the data shows the change of spend

    @property
    def measured_return(self) -> float:
        return float(self.gaps.sum() / self.spend_change)

    @property
    def cooldown(self) -> int:
        """How many periods were measured after spend last differed by much."""
        change = np.abs(self.actual - self.otherwise).sum(axis=(0, 1))
        return int(np.argmax(change[::-1] >= 0.3 * change.max()))

    def whitened(self, gaps: Array) -> Array:
        """Gaps (..., gap) on the scale where the measurement's errors are standard normal."""
        return np.linalg.solve(np.linalg.cholesky(self.covariance), gaps.T).T

    @property
    def measured_se(self) -> float:
        return float(np.sqrt(self.covariance.sum()) / abs(self.spend_change))


def without_tests(
    kpi: Array, media: Media, contrasts: Sequence[Contrast]
) -> tuple[Array, Media, tuple[int, ...]]:
    """The history as if the geo tests had not run, so that none of them counts twice.

    The treated geos get their counterfactual spend and, between them, their counterfactual KPI.
    Also gives the channels that hardly ran outside tests. They keep their spend, as their scale.
    """
    kpi, spend = kpi.copy(), media.spend.copy()
    for contrast in contrasts:
        if (lift := contrast.lift_in_data) is not None:
            size, place = contrast.shares, (contrast.geos, contrast.periods[: len(lift)])
            kpi[np.ix_(*place)] -= np.outer(size / size.sum(), lift)
            spend[np.ix_(contrast.channels, *place)] = contrast.spend_otherwise
    is_unseen = spend.sum(axis=(1, 2)) < LEAST_HISTORY_SHARE * media.spend.sum(axis=(1, 2))
    spend[is_unseen] = media.spend[is_unseen]
    return kpi, media.with_spend(spend), tuple(np.flatnonzero(is_unseen).tolist())


def slack_variances(contrasts: Sequence[Contrast], media: Media, yearly_drift: float) -> Array:
    """For each contrast, the variance of the factor between its effect and the model's.

    Effectiveness may have drifted since, and the tested geos may differ from the rest.
    """
    variances = []
    for contrast in contrasts:
        is_tracked = all(media.settings[c].time_varying for c in contrast.channels)
        variance = contrast.own_slack + (not is_tracked) * yearly_drift**2 * contrast.age_years
        if len(media.size) == 1:
            # Tests of the same geos share this error, so together they must not average it away.
            repeats = sum(
                np.isin(contrast.geos, other.geos).mean()
                for other in contrasts
                if np.intersect1d(other.channels, contrast.channels).size
            )
            variance += UNMODELLED_GEO_SPREAD**2 * contrast.atypicality * repeats
        # No factor explains a result of the wrong sign, and a negative one must not be allowed to.
        variances.append(variance * (contrast.measured_return > 0))
    return np.array(variances)
