"""How far the history may mislead about a channel that no experiment has measured."""

import numpy as np
from scipy.special import expit, logit, ndtri

from measurement.estimate import Array
from measurement.model.priors import PRIOR_DOUBT

USUAL_SPREAD = 0.5  # SD of one channel's true log return about the others'


def normal_scores(count: int, rng: np.random.Generator) -> Array:
    """Evenly spread standard normals in random order, which are far steadier than a sample."""
    return rng.permutation(ndtri((np.arange(count) + 0.5) / count))


def excess_return(returns: Array, channel: int) -> float:
    """How far the channel's log return lies above the median of the others that have one."""
    others = np.delete(returns, channel)
    others = others[others > 0]
    return float(np.log(max(returns[channel] / np.median(others), 1))) if len(others) else 0.0


def doubt_factors(excess: float, doubt: float, draws: int, rng: np.random.Generator) -> Array:
    """(draw,): the true effect over the fitted one, which is 1 wherever the history is sound.

    Spend that follows demand inflates a return. So the further one stands out, the likelier it is
    to be wrong, and the further it then falls. A return that looks usual clears no channel.
    """
    sound, bias = USUAL_SPREAD**2, doubt**2 / PRIOR_DOUBT
    share = bias / (sound + bias)
    chance = expit(logit(PRIOR_DOUBT) + share * excess**2 / (2 * sound))
    misled = np.exp(np.sqrt(share * sound) * normal_scores(max(round(chance * draws), 1), rng))
    misled *= np.exp(-share * excess) / misled.mean()
    return rng.permutation(np.append(misled, np.ones(draws - len(misled))))
