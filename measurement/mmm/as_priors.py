"""Calibration the usual way: experiments become priors, which the history may then outvote."""

from collections.abc import Sequence

import numpy as np

from measurement.model.contrast import Contrast
from measurement.model.draws import Draws
from measurement.model.effects import Effects
from measurement.model.priors import Knowledge

_CURVE_ROWS = ("half_life", "peak", "bend", "slope", "late")


def as_priors(
    effects: Effects, contrasts: Sequence[Contrast], structural: Draws | None
) -> Knowledge:
    """`structural` is the fit of our own tests; lift studies follow Meridian's rule."""
    media = effects.media
    returns = [_study_prior(effects, c) for c in contrasts if not c.is_own_test]
    curves = {}
    if structural is not None:
        tested = [media.names.index(name) for name in structural.panel.media.names]
        draws = structural.values["returns"]
        # Along the principal axes, so that a test of two channels keeps what it says of their sum.
        for axis in np.linalg.eigh(np.atleast_2d(np.cov(draws.T)))[1].T:
            along = draws @ axis
            returns.append((axis @ np.eye(len(media.names))[tested], along.mean(), along.std()))
        for column, channel in enumerate(tested):
            rows = {row: structural.curve(row)[:, column] for row in _CURVE_ROWS}
            curves[channel] = {
                row: (values.mean(), values.std()) for row, values in rows.items() if np.ptp(values)
            }
    return Knowledge(returns=tuple(returns), curves=curves)


def _study_prior(effects: Effects, contrast: Contrast) -> tuple[np.ndarray, float, float]:
    """Wider for a study at another rate of spend, an old one, and one that missed carry-over."""
    spend = effects.media.spend.sum(axis=(1, 2))
    weights = np.zeros(len(spend))
    weights[contrast.channels] = spend[contrast.channels] / spend[contrast.channels].sum()
    length = contrast.spend_otherwise.shape[-1]
    arrived = (weights @ effects.curves.weights.mean(axis=0)).cumsum()
    caught = arrived[
        np.minimum(len(contrast.periods) - 1 - np.arange(length), len(arrived) - 1)
    ].mean()
    usual = spend[contrast.channels].sum() / effects.media.spend.shape[2]
    ratio = abs(contrast.spend_change) / contrast.shares.sum() / length / usual
    widening = (max(ratio, 1 / ratio) - 1) + (2**contrast.age_years - 1) + (1 - caught) / caught
    return weights, contrast.measured_return / caught, contrast.measured_se * np.sqrt(1 + widening)
