"""What the tests cover, whether the curves fit them, and what to test next."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from measurement.check import Check
from measurement.estimate import Array
from measurement.model.contrast import Contrast
from measurement.model.effects import Effects
from measurement.model.media import Media
from measurement.period import Period

LOOSE_RETURN = 0.5  # interval width, as a share of the estimate
# Width of the 90% interval of marginal over average ROAS: half of the prior's.
LOOSE_BEND = 0.17
MISSED_EFFECT = 0.1
MISFIT_P = 0.005


def tested_range(media: Media, contrasts: Sequence[Contrast]) -> Array:
    """(channel, 2): the least and most national spend per period that matches a tested level."""
    levels: list[list[float]] = [[] for _ in media.names]
    for contrast in contrasts:
        periods = contrast.periods[: contrast.spend_otherwise.shape[-1]]
        actual = media.spend[np.ix_(contrast.channels, contrast.geos, periods)].sum(axis=1)
        otherwise = contrast.spend_otherwise.sum(axis=1)
        for channel, pair in zip(contrast.channels, np.stack([actual, otherwise], 1), strict=True):
            change = np.abs(pair[0] - pair[1])
            levels[channel] += [
                *pair[:, change >= 0.3 * change.max()].ravel() / contrast.shares.sum()
            ]
    return np.array([[max(min(seen), 0), max(seen)] for seen in levels])


def misfit_check(contrasts: Sequence[Contrast], predicted: Sequence[Array]) -> Check:
    """Each test's gaps against the fitted shape, at whatever overall size suits that test."""
    poor = []
    for contrast, draws in zip(contrasts, predicted, strict=True):
        if len(contrast.gaps) > 1:
            shape, gaps = contrast.whitened(np.array([draws.mean(axis=0), contrast.gaps]))
            miss = gaps - shape * (shape @ gaps) / (shape @ shape)
            if chdtrc(len(gaps) - 1, miss @ miss) < MISFIT_P:
                poor.append(contrast.id)
    message = (
        f"The gap of {', '.join(poor)} does not open and close as any fitted curve would. "
        "Look for another event in those geos, or wrong test dates."
    )
    return Check("gap_fit", not poor, message if poor else "The curves follow every test's gap.")


def advise(
    effects: Effects,
    contrasts: Sequence[Contrast],
    channels: pd.DataFrame,
    tested_spend: Array,
    period: Period,
) -> tuple[str, ...]:
    advice = []
    for position, (name, row) in enumerate(channels.iterrows()):
        own = [contrast for contrast in contrasts if position in contrast.channels]
        steps = [
            _on_precision(row),
            _on_saturation(effects, position, tested_spend[position], period),
            _on_cooldown(effects, position, own, period),
        ]
        advice += [f"{name}: {step}" for step in steps if step] or [
            f"{name}: return, saturation and carry-over are pinned down. Test again in a year."
        ]
    return tuple(advice)


def _on_precision(row: pd.Series) -> str | None:
    width = (row["roas_upper"] - row["roas_lower"]) / row["roas"]
    if width <= LOOSE_RETURN:
        return None
    return (
        f"ROAS is known to ±{width / 2:.0%}. About {(width / LOOSE_RETURN) ** 2:.1f} times as much "
        f"testing in all (more geos, or more weeks) would bring that to ±{LOOSE_RETURN / 2:.0%}."
    )


def _on_saturation(effects: Effects, channel: int, tested: Array, period: Period) -> str | None:
    bend = effects.curves.bend[:, channel]
    lower, upper = np.quantile(1 / (1 + bend), [0.05, 0.95])
    if upper - lower <= LOOSE_BEND:
        return None
    spend = effects.media.spend[channel].sum(axis=0)
    usual = spend[spend > 0].mean()
    if tested[0] > 0.2 * usual:
        test = "A go-dark"
    elif tested[1] < 1.8 * usual:
        test = f"A heavy-up to twice the usual spend ({2 * usual:,.0f} a {period.name} nationally)"
    else:
        test = f"A test at half the usual spend ({usual / 2:,.0f} a {period.name} nationally)"
    return (
        f"saturation is loose: the next unit of spend returns {lower:.0%} to {upper:.0%} of the "
        f"average. {test} would add the spend level that is missing."
    )


def _on_cooldown(
    effects: Effects, channel: int, contrasts: Sequence[Contrast], period: Period
) -> str | None:
    to_come = 1 - np.quantile(effects.curves.weights[:, channel].cumsum(axis=1), 0.1, axis=0)
    needed = int((to_come > MISSED_EFFECT).sum())
    longest = max(contrast.cooldown for contrast in contrasts)
    if longest >= needed:
        return None
    return (
        f"carry-over may outlast the longest cooldown so far ({longest} {period.name}s). "
        f"Give the next test a cooldown of {needed} {period.name}s."
    )
