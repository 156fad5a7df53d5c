"""Settings for designing and reading geo tests."""

from typing import Literal

from pydantic import Field

from measurement.config.base import INTERVAL_LEVEL, Settings

Inference = Literal["auto", "randomisation", "placebo", "model", "conformal", "classical"]
WASHOUT_WEEKS = 4.0


class ReadSettings(Settings):
    level: float = Field(default=INTERVAL_LEVEL, gt=0.5, lt=1)
    inference: Inference = "auto"
    placebos: int = Field(default=200, ge=20, le=20_000)
    washout_weeks: float = Field(
        default=WASHOUT_WEEKS,
        ge=0,
        le=104,
        description="How long after its end an earlier test may still move the KPI.",
    )
    fixed_effects: bool = Field(
        default=True, description="Whether sc and ascm remove each geo's pre-test mean."
    )
    max_trim_rate: float = Field(default=0.25, ge=0, lt=0.5)
    permutations: Literal["block", "iid"] = Field(
        default="block", description="How conformal inference reorders dates."
    )

    @property
    def alpha(self) -> float:
        return round(1 - self.level, 12)
