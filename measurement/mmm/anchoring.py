"""The default calibration: trust the history as far as the experiments let us.

Where a channel's experiments agree with the history, both enter at face value. Where they do not,
the history is given a twin of the channel to explain, and the experiments keep the channel itself.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from measurement.estimate import Array
from measurement.mmm.linearised import Linearised, orthonormal
from measurement.model.contrast import Contrast
from measurement.model.draws import Draws
from measurement.model.effects import Effects
from measurement.model.priors import CERTAIN, PRIOR_DOUBT, Knowledge, Twin

BIAS_SCALE = 0.7  # how far a history may mislead, relative to the larger of the two answers
LEAST_DOUBT = 0.05
SMOOTHED_ROWS = 7
# A chance likeness to the unlogged demand misleads the fit and its correction in the same
# direction, so the correction's own standard error understates what is left.
SPILL_ERROR = 2.0


def anchor(
    alone: Draws, effects: Effects, contrasts: Sequence[Contrast], slack: Array
) -> Knowledge:
    predicted = [effects.predicted(contrast) for contrast in contrasts]
    conflicts = {}
    for channel in np.unique(np.concatenate([contrast.channels for contrast in contrasts])):
        own = [n for n, contrast in enumerate(contrasts) if channel in contrast.channels]
        sizes = np.array([_relative_size(contrasts[n], predicted[n], slack[n]) for n in own])
        doubt, bias = _conflict(*sizes.T)
        if doubt > LEAST_DOUBT and channel not in alone.panel.unseen:
            # The twin also takes over what the model alone put down to unlogged demand.
            bias *= alone.values["returns"][:, channel].mean()
            conflicts[int(channel)] = doubt, bias + alone.hidden_returns[:, channel].mean()
    if not conflicts:
        return Knowledge()

    model = Linearised(alone)
    responses, others = model.media() / alone.values["returns"].mean(axis=0)[:, None], model.terms()
    twins = []
    for channel, (doubt, bias) in conflicts.items():
        spill, covariance = _spill(responses, others, channel, alone.panel.media.spend)
        is_untouched = np.isin(np.arange(len(spill)), list(conflicts), invert=True)
        error = SPILL_ERROR * bias * is_untouched
        twins.append(
            Twin(
                channel=channel,
                likeness=min(1 - doubt, 0.9),
                bias_sd=bias * np.sqrt(doubt / (1.02 - doubt)),
                spill=spill * is_untouched,
                spill_doubt=doubt * covariance * np.outer(error, error),
            )
        )
    return Knowledge(
        tuple(twins), curves={channel: {"demand": (-CERTAIN, 0)} for channel in conflicts}
    )


def _relative_size(contrast: Contrast, predicted: Array, slack: float) -> tuple[float, ...]:
    """The measured effect as a multiple of the expected one; its variance; the model's own."""
    whitened = contrast.whitened(predicted)
    shape = whitened.mean(axis=0)
    power = max(shape @ shape, 1e-12)
    size = shape @ contrast.whitened(contrast.gaps) / power
    return size, 1 / power + slack * size**2, (whitened @ shape / power).var()


def _conflict(sizes: Array, variances: Array, model_variances: Array) -> tuple[float, float]:
    """How much the tests raise the chance that history misleads, and by how much it then does."""
    weights = 1 / variances
    size, error = np.average(sizes, weights=weights), 1 / weights.sum()
    sound = error + np.average(model_variances, weights=weights)
    bias = (BIAS_SCALE * max(1, size - 2 * np.sqrt(error))) ** 2
    miss = (1 - size) ** 2
    log_factor = 0.5 * (miss / sound - miss / (sound + bias) - np.log1p(bias / sound))
    chance = 1 / (1 + (1 - PRIOR_DOUBT) / PRIOR_DOUBT * np.exp(-log_factor))
    share = bias / (sound + bias)
    return (chance - PRIOR_DOUBT) / (1 - PRIOR_DOUBT), np.sqrt(share**2 * miss + share * sound)


def _spill(responses: Array, terms: Array, channel: int, spend: Array) -> tuple[Array, Array]:
    """The regression of one channel's response on the others', with its covariance.

    A history that overrates the channel underrates the others by this much for each unit.
    """
    count = len(responses)
    spill, covariance = np.zeros(count), np.zeros((count, count))
    if count == 1:
        return spill, covariance
    basis, rest = orthonormal(terms), np.arange(count) != channel
    own = responses - responses @ basis.T @ basis
    target, design = own[channel], own[rest]
    # No channel can stand in for much more of another than their sizes allow.
    totals = spend.clip(0).sum(axis=(1, 2))
    ridge = np.diag((target**2).mean() * (totals[rest] / totals[channel]) ** 2)
    inverse = np.linalg.inv(design @ design.T + ridge)
    estimate = inverse @ design @ target
    # Spend persists, so what is left of it is larger at some frequencies than at others.
    left = uniform_filter1d((target - estimate @ design) ** 2, SMOOTHED_ROWS)
    left *= len(left) / max(len(left) - len(basis) - count, 1)
    sandwich = inverse @ ((design * left) @ design.T + ridge * left.mean()) @ inverse
    # Channels that only seem to move together, by chance, should hardly be corrected.
    strength = estimate @ np.linalg.solve(sandwich, estimate)
    kept = strength**2 / (strength**2 + (count - 1) ** 2)
    spill[rest], covariance[np.ix_(rest, rest)] = kept * estimate, max(kept, 0.5) * sandwich
    return spill, covariance
