"""Model against experiment, and experiment against experiment."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from measurement.check import Check
from measurement.estimate import Array
from measurement.model.contrast import Contrast
from measurement.model.effects import Effects
from measurement.model.scope import Evidence

NEGLIGIBLE = 0.1  # a difference within this share of the experiment's answer needs no action
WARNING_Z, CONFLICT_Z = 3.0, 5.0
COLUMNS = (
    *("channels", "use", "status", "reason", "model", "model_se", "experiment", "experiment_se"),
    *("calibrated", "calibrated_se", "z", "verdict", "advice"),
)
_OVERRATED = (
    "The history credits this channel with more than the test found, so its spend probably "
    "follows unlogged demand. Look for missing price, promotion, launch, distribution, "
    "competitor or category-search data, and add it as controls or events."
)
_UNDERRATED = (
    "The history credits this channel with less than the test found. Look for spend that rises "
    "when sales are weak, spend missing from the data, or carry-over longer than max_lag_weeks."
)


def expected_returns(effects: Effects, contrast: Contrast) -> Array:
    """(draw,): the model's return on the test's own change of spend, in its geos and dates."""
    return effects.predicted(contrast).sum(axis=1) / contrast.spend_change


def calibration_table(
    found: Sequence[tuple[Evidence, Contrast | str]], alone: Effects, calibrated: Effects
) -> pd.DataFrame:
    rows = [
        {
            "channels": ", ".join(piece.channels),
            "use": piece.use,
            **_row(piece, contrast, alone, calibrated),
        }
        for piece, contrast in found
    ]
    index = pd.Index([piece.id for piece, _ in found], name="id", dtype=str)
    return pd.DataFrame(rows, index=index, columns=list(COLUMNS))


def _row(piece: Evidence, contrast: Contrast | str, alone: Effects, calibrated: Effects) -> dict:
    if isinstance(contrast, str):
        return {"status": "left out", "reason": contrast, "verdict": "", "advice": ""}
    before, after = expected_returns(alone, contrast), expected_returns(calibrated, contrast)
    # A test kept for validation judges the final model; the others must not judge themselves.
    judged = after if piece.use == "validation" else before
    difference = judged.mean() - contrast.measured_return
    z = difference / np.hypot(judged.std(), contrast.measured_se)
    verdict = (
        "conflict" if abs(z) > CONFLICT_Z else "warning" if abs(z) >= WARNING_Z else "compatible"
    )
    if abs(difference) <= NEGLIGIBLE * abs(contrast.measured_return):
        verdict = "compatible"
    return {
        "status": "used" if piece.use == "calibration" else "validation",
        "reason": "",
        "model": before.mean(),
        "model_se": before.std(),
        "experiment": contrast.measured_return,
        "experiment_se": contrast.measured_se,
        "calibrated": after.mean(),
        "calibrated_se": after.std(),
        "z": z,
        "verdict": verdict,
        "advice": "" if verdict == "compatible" else _OVERRATED if z > 0 else _UNDERRATED,
    }


def calibration_checks(table: pd.DataFrame) -> list[Check]:
    left_out = table[table["status"] == "left out"]
    apart = table[table["verdict"].isin(["warning", "conflict"])]
    reasons = " ".join(f"{name} was left out: {why}" for name, why in left_out["reason"].items())
    clashes = " ".join(
        f"{name}: the history says {row['model']:.3g}, the test {row['experiment']:.3g} "
        f"(z = {row['z']:.1f})."
        for name, row in apart.iterrows()
    )
    checks = [
        Check("evidence_used", left_out.empty, reasons or "All evidence could be used."),
        Check(
            "model_agrees_with_tests",
            apart.empty,
            " ".join([clashes, *apart["advice"].unique()])
            if clashes
            else "History and tests agree.",
        ),
    ]
    if not (held := table[table["status"] == "validation"]).empty:
        error = (held["calibrated"] / held["experiment"] - 1).abs().mean()
        message = f"The model misses the tests kept for validation by {error:.0%} on average."
        checks.append(Check("validation", bool((held["verdict"] == "compatible").all()), message))
    return checks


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
        if abs(difference) > WARNING_Z * np.sqrt(noise + drift + translated.var()):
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
