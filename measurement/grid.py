"""The geos and dates of a panel, and the placing of a long table's rows on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from measurement.config.limits import require_panel_fits
from measurement.errors import InputError, find_names, name_key
from measurement.estimate import Array, Mask, Positions
from measurement.names import NATIONAL, listed
from measurement.period import Period
from measurement.progress import log


@dataclass(frozen=True)
class Grid:
    """Cells are numbered geo by geo. One more row of cells, after the geos, stands for all."""

    geos: tuple[str, ...]
    dates: pd.DatetimeIndex
    period: Period

    @classmethod
    def of(cls, kpi: pd.DataFrame) -> Self:
        seen = pd.DatetimeIndex(kpi["date"].unique()).sort_values()
        period = Period.of(seen)
        geos = tuple(sorted(kpi["geo"].cat.categories)) if "geo" in kpi else (NATIONAL,)
        if len(stray := period.strays(seen)):
            raise InputError(
                f"kpi: {stray[0].date()} lies years from the other dates. Is its year mistyped?"
            )
        if len(off := seen[~period.on_beat(seen)]):
            raise InputError(
                f"kpi: most dates are one {period.name} apart, but not "
                f"{listed(off.date, len(off))}. Move these to the day that labels their period."
            )
        count = round((seen[-1] - seen[0]).days / period.days) + 1
        require_panel_fits(len(geos), count, 0, 0)
        return cls(geos, period.dates_from(seen[0], count), period)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.geos), len(self.dates)

    def within(self, frame: pd.DataFrame, table: str) -> pd.DataFrame:
        """The rows that fall in the panel's time; they must be on its dates."""
        end = self.period.dates_after(self.dates[-1], 1)[0]
        inside = ((frame["date"] >= self.dates[0]) & (frame["date"] < end)).to_numpy()
        if len(frame) and not inside.any():
            raise InputError(
                f"{table}: no row lies in the KPI's time, {self.dates[0].date()} to "
                f"{self.dates[-1].date()}. Check the dates."
            )
        if not inside.all():
            frame = frame[inside]
            log.warning(f"{table}: {(~inside).sum():,} rows outside the KPI's dates are left out.")
        off = ~frame["date"].isin(self.dates).to_numpy()
        if off.any():
            row = frame[off].iloc[0]
            raise InputError(
                f"{table}, row {row.name}: {row['date']:%A %Y-%m-%d} does not label a "
                f"{self.period.name} of the KPI, whose first is {self.dates[0]:%A %Y-%m-%d}. "
                f"Give {table} on the KPI's dates."
            )
        return frame

    def cells(self, frame: pd.DataFrame, table: str) -> Positions:
        """Each row's cell. Rows without a geo go to the row for all geos."""
        time = self.dates.get_indexer(frame["date"])
        return self.geo_positions(frame, table) * len(self.dates) + time

    def geo_positions(self, frame: pd.DataFrame, table: str) -> Positions:
        everywhere = len(self.geos)
        if "geo" not in frame or self.geos == (NATIONAL,):
            return np.full(len(frame), 0 if everywhere == 1 else everywhere)
        names = frame["geo"].cat.remove_unused_categories().cat
        has_national = NATIONAL in map(name_key, self.geos)
        known = self.geos if has_national else (*self.geos, NATIONAL)
        try:
            positions = find_names(names.categories, known, "geo")
        except InputError as error:
            raise InputError(f"{table}: {error} The KPI has no such geo.") from None
        found = np.array([*positions, everywhere])[names.codes]
        return np.zeros_like(found) if everywhere == 1 else found

    def totals(self, cells: Positions, values: Array | None = None) -> Array:
        """(geo + 1, time): the sum of `values` in each cell, or its number of rows."""
        geos, periods = self.shape
        sums = np.bincount(cells, values, (geos + 1) * periods)
        return sums.astype(float, copy=False).reshape(geos + 1, periods)

    def require_complete(self, present: Mask, what: str) -> None:
        if present.all():
            return
        geos, times = np.nonzero(~present)
        gaps = (f"{self.geos[g]} {self.dates[t].date()}" for g, t in zip(geos, times, strict=True))
        raise InputError(
            f"{what} is missing for {listed(gaps, len(geos), 30)}. Fill the gaps, or leave out "
            "those geos or dates: a gap is not taken for zero."
        )
