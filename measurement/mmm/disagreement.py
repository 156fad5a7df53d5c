"""The model against each experiment."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from measurement.check import Check
from measurement.model.contrast import Contrast
from measurement.model.effects import Effects
from measurement.model.scope import Evidence
from measurement.structural.agreement import expected_returns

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


def calibration_table(
    found: Sequence[tuple[Evidence, Contrast | str]], alone: Effects, calibrated: Effects
) -> pd.DataFrame:
    rows = [
        {
            "channels": ", ".join(
                piece.channels
                if isinstance(contrast, str)
                else [alone.media.names[channel] for channel in contrast.channels]
            ),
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
            else "No test differs from the history by enough to prove a bias.",
        ),
    ]
    if not (held := table[table["status"] == "validation"]).empty:
        error = (held["calibrated"] / held["experiment"] - 1).abs().mean()
        message = f"The model misses the tests kept for validation by {error:.0%} on average."
        checks.append(Check("validation", bool((held["verdict"] == "compatible").all()), message))
    return checks
