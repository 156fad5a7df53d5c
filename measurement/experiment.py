"""What was tested: our own geo tests, and lift studies run by others."""

from datetime import date
from typing import Literal

from pydantic import PositiveFloat

from measurement.config.base import Settings

Kind = Literal["go_dark", "holdback", "heavy_up"]
Use = Literal["calibration", "validation"]


class Experiment(Settings):
    """A geo test. Dates are inclusive."""

    id: str
    treated: tuple[str, ...]
    start: date
    end: date
    channels: tuple[str, ...] = ()
    kind: Kind | None = None
    cooldown_end: date | None = None
    control: tuple[str, ...] | None = None
    use: Use = "calibration"

    @property
    def last_day(self) -> date:
        return self.cooldown_end or self.end


class LiftStudy(Settings):
    """An outside result. Without geos or a spend change: average ROAS against zero spend."""

    id: str
    channels: tuple[str, ...]
    start: date
    end: date
    roas: float | None = None
    roas_se: PositiveFloat | None = None
    roas_interval: tuple[float, float] | None = None
    incremental: float | None = None
    incremental_se: PositiveFloat | None = None
    incremental_interval: tuple[float, float] | None = None
    level: float = 0.9
    geos: tuple[str, ...] | None = None
    spend_change: float | None = None  # actual spend less what it would have been, signed
    cooldown_end: date | None = None  # when measuring stopped; without it, all carry-over counts
    use: Use = "calibration"
