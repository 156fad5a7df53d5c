"""A designed test, ready to be given an id and a start date."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from measurement.config.geo import DesignSettings
from measurement.dataset import DateLike
from measurement.experiment import Experiment, Randomisation, Scheme
from measurement.geo.power import PowerCheck
from measurement.period import Period

CONTROL, EXCLUDED, TREATED = "control", "excluded", "treated"


@dataclass(frozen=True, eq=False)
class Design(PowerCheck):
    settings: DesignSettings = field(repr=False)
    period: Period
    periods: int
    cooldown: int
    scheme: Scheme
    # One row for each geo: geo, group (treated, control, excluded), cell, share, stratum, note.
    targeting: pd.DataFrame = field(repr=False)
    # One row for each length and size: periods, geos, share, mde, expected_lift, budget_needed.
    mde_table: pd.DataFrame = field(repr=False)
    randomisation: Randomisation = field(repr=False)
    pairs: tuple[tuple[str, ...], ...] = field(repr=False)

    @property
    def treated(self) -> tuple[str, ...]:
        return self._where("group", TREATED)

    @property
    def control(self) -> tuple[str, ...]:
        return self._where("group", CONTROL)

    @property
    def excluded(self) -> tuple[str, ...]:
        return self._where("group", EXCLUDED)

    @property
    def treated_share(self) -> float:
        return float(self.targeting["share"][self.targeting["group"] == TREATED].sum())

    def to_experiment(self, id: str, start: DateLike, **fields: Any) -> Experiment:
        """The test, with how it was randomised. `fields` replace any of the experiment's."""
        settings = self.settings
        # A stand-in reads `start`, and reports a fault in it, as any experiment would.
        one_day = Experiment.from_dict({"id": id, "start": start, "end": start, "national": True})
        first = pd.Timestamp(one_day.start)
        following = self.period.dates_after(first, self.periods + self.cooldown)
        last_days = following - pd.Timedelta(days=1)
        adds_spend = settings.kind in ("heavy_up", "holdback") and not settings.cells
        shared = ("kind", "channels", "expected", "threshold", "carryover_weeks", "excluded_dates")
        values = {name: getattr(settings, name) for name in shared} | {
            "id": id,
            "start": first,
            "end": last_days[self.periods - 1],
            "cooldown_end": last_days[-1] if self.cooldown else None,
            "treated": self.treated,
            "control": self.control,
            "cells": [c.override({"treated": self._where("cell", c.name)}) for c in settings.cells],
            "pairs": self.pairs,
            "method": settings.method,
            "planned_spend_change": settings.budget if adds_spend else None,
            "randomisation": self.randomisation,
        }
        return Experiment(**values | fields)

    def _where(self, column: str, value: str) -> tuple[str, ...]:
        return tuple(self.targeting["geo"][self.targeting[column] == value])
