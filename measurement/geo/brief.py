"""What a design is asked, and what each cell would put at stake."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from measurement.config.geo import DesignSettings
from measurement.dataset import Dataset
from measurement.estimate import Array, Mask, Positions
from measurement.experiment import Cell
from measurement.geo.blueprint import TREATED
from measurement.geo.constraints import Labels
from measurement.geo.power import Stakes, usual
from measurement.geo.spend import tested_channels

SLOW_PANEL = 150_000  # geo-periods, from which a design takes seconds


@dataclass(frozen=True, eq=False)
class Brief:
    """The question and the history that it may use."""

    data: Dataset
    settings: DesignSettings
    used: Mask
    past: Positions
    periods: int

    @property
    def is_slow(self) -> bool:
        return self.data.kpi.size > SLOW_PANEL

    @cached_property
    def cells(self) -> list[Cell]:
        shared = {"kind": self.settings.kind, "channels": self.settings.channels}
        return [
            cell.override({name: getattr(cell, name) or value for name, value in shared.items()})
            for cell in self.settings.cells or [Cell(name=TREATED)]
        ]

    @cached_property
    def withheld(self) -> Array:
        """(cell, geo): the spend per period that stops, in the cells that go dark."""
        data, rows = self.data, []
        for cell in self.cells:
            spend = data.total_spend[..., tested_channels(data, cell.channels)].sum(axis=2)
            rows.append(usual(data, spend, self.past) * (cell.kind == "go_dark"))
        return np.array(rows)

    def stakes(self, labels: Labels, cell: int, periods: int) -> Stakes:
        kind, own = self.cells[cell].kind, labels == cell + 1
        kpi = periods * np.abs(usual(self.data, self.data.kpi, self.past))[self.used] + 1e-300
        withheld = float(periods * self.withheld[cell, self.used] @ own) or None
        change = withheld if kind == "go_dark" else self.settings.budget
        expected = self.settings.expected or self.settings.threshold
        return Stakes(kind, expected, float(kpi @ own), float(kpi @ (labels == 0)), change)
