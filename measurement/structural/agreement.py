"""Whether the tests ran cleanly, and agree with each other."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from measurement.check import Check
from measurement.estimate import Array
from measurement.model.contrast import Contrast
from measurement.model.effects import Effects

CONTRADICTION_Z = 3.0


def expected_returns(effects: Effects, contrast: Contrast) -> Array:
    """(draw,): the model's return on the test's own change of spend, in its geos and dates."""
    return effects.predicted(contrast).sum(axis=1) / contrast.spend_change


def tests_clean(contrasts: Sequence[Contrast]) -> Check:
    doubts = " ".join(f"{c.id}: {doubt}" for c in contrasts for doubt in c.doubts)
    return Check("tests_clean", not doubts, doubts or "Nothing else set the tests' groups apart.")


def reconcile(
    effects: Effects, contrasts: Sequence[Contrast], slack: Array
) -> tuple[list[Contrast], Check]:
    """Tests of the same channels that contradict each other, widened until they no longer do.

    Left as they are, two precise and opposed tests would give a precise answer between them.
    """
    expected = [expected_returns(effects, contrast) for contrast in contrasts]
    widening, messages = np.ones(len(contrasts)), []
    for first, second in combinations(range(len(contrasts)), 2):
        one, other = contrasts[first], contrasts[second]
        if set(one.channels) != set(other.channels):
            continue
        ratio = expected[first] / expected[second]  # the two tested different levels and dates
        translated = ratio * other.measured_return
        noise = one.measured_se**2 + (ratio.mean() * other.measured_se) ** 2
        drift = slack[first] * one.measured_return**2 + slack[second] * translated.mean() ** 2
        difference = one.measured_return - translated.mean()
        if abs(difference) > CONTRADICTION_Z * np.sqrt(noise + drift + translated.var()):
            widening[[first, second]] = np.maximum(widening[[first, second]], difference**2 / noise)
            messages.append(
                f"{one.id} ({one.measured_return:.3g}) and {other.id} ({other.measured_return:.3g})"
                " contradict each other, so both count less. Check what changed between them."
            )
    widened = [
        replace(contrast, covariance=factor * contrast.covariance)
        for contrast, factor in zip(contrasts, widening, strict=True)
    ]
    return widened, Check("tests_agree", not messages, " ".join(messages) or "No tests contradict.")
