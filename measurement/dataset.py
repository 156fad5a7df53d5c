"""The validated panel that every statistic reads."""

from dataclasses import dataclass, field, replace
from datetime import date
from itertools import compress
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from measurement.errors import InputError, find_names, name_key
from measurement.estimate import Array, Mask
from measurement.names import NATIONAL as NATIONAL
from measurement.period import Period

KpiKind = Literal["revenue", "count"]
DateLike: TypeAlias = str | date | pd.Timestamp


@dataclass(frozen=True)
class Event:
    name: str
    start: date
    end: date
    geo: str | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """A complete panel on a regular calendar, labelled by each period's first day.

    National data has the one geo `NATIONAL`, and all its spend in `spend`. Every array in a dict
    is (geo, time); national impressions, reach and organic activity are spread by `size`.
    """

    dates: pd.DatetimeIndex
    period: Period
    geos: tuple[str, ...]
    channels: tuple[str, ...]
    kpi: Array  # (geo, time)
    spend: Array  # (geo, time, channel): bought by region
    national_spend: Array  # (time, channel): bought for all geos at once
    impressions: dict[str, Array] = field(default_factory=dict)
    reach: dict[str, Array] = field(default_factory=dict)
    frequency: dict[str, Array] = field(default_factory=dict)
    organic: dict[str, Array] = field(default_factory=dict)  # unpaid activity that carries over
    controls: dict[str, Array] = field(default_factory=dict)  # a category is "name=level", 0 or 1
    events: tuple[Event, ...] = ()
    population: Array | None = None  # (geo,)
    kpi_kind: KpiKind = "revenue"
    value_per_outcome: Array | None = None  # (geo, time), for a count KPI

    @classmethod
    def from_frames(
        cls,
        kpi: pd.DataFrame,
        spend: pd.DataFrame | None = None,
        controls: pd.DataFrame | None = None,
        geos: pd.DataFrame | None = None,
        events: pd.DataFrame | None = None,
        *,
        organic: pd.DataFrame | None = None,
        kpi_kind: KpiKind | None = None,
    ) -> "Dataset":
        """Build from long tables with the columns of the project folder's files.

        The KPI is revenue unless `kpi_kind` says "count" or it has a `value_per_outcome` column.
        Geos are sorted by name; channels keep the order in which they first appear.
        """
        from measurement import panel  # pandera is slow to import, and stored data needs none

        grid, outcome = panel.kpi_fields(kpi)
        valued = "value_per_outcome" in outcome
        if kpi_kind not in ((None, "count") if valued else (None, "count", "revenue")):
            raise InputError(
                f"kpi_kind is {kpi_kind!r}. It must be 'revenue' or 'count', and 'count' if "
                "kpi has a value_per_outcome."
            )
        population = None if geos is None else panel.population_of(geos, grid)
        size = _shares(outcome["kpi"], population)
        happenings = [] if events is None else panel.event_rows(events, grid)
        return cls(
            grid.dates,
            grid.period,
            grid.geos,
            **outcome,
            **panel.spend_fields(spend, grid, size),
            organic={} if organic is None else panel.organic_fields(organic, grid, size),
            controls={} if controls is None else panel.control_fields(controls, grid),
            events=tuple(Event(*row) for row in happenings),
            population=population,
            kpi_kind=kpi_kind or ("count" if valued else "revenue"),
        )

    @property
    def size(self) -> Array:
        """Each geo's share of the country: by population or, without it, by KPI level."""
        return _shares(self.kpi, self.population)

    @property
    def total_spend(self) -> Array:
        """(geo, time, channel): regional spend plus national spend spread by size."""
        return self.spend + self.size[:, None, None] * self.national_spend

    @property
    def last_day(self) -> pd.Timestamp:
        """The last day that the last period covers."""
        return self.period.dates_after(self.dates[-1], 1)[0] - pd.Timedelta(days=1)

    def geo_positions(self, names: tuple[str, ...] | list[str]) -> list[int]:
        return find_names(names, self.geos, "geo")

    def channel_positions(self, names: tuple[str, ...] | list[str]) -> list[int]:
        return find_names(names, self.channels, "channel")

    def window(self, start: DateLike | None, end: DateLike | None) -> Mask:
        """Periods whose label lies between `start` and `end`, inclusive."""
        first = self.dates[0] if start is None else pd.Timestamp(start)
        last = self.dates[-1] if end is None else pd.Timestamp(end)
        return np.asarray((self.dates >= first) & (self.dates <= last))

    def between(self, start: DateLike | None = None, end: DateLike | None = None) -> "Dataset":
        keep = self.window(start, end)
        return replace(
            self._cut(np.s_[:, keep]),
            dates=self.dates[keep],
            national_spend=self.national_spend[keep],
        )

    def in_geos(self, keep: Mask) -> "Dataset":
        """Only these geos, with their share of national spend."""
        geos = tuple(compress(self.geos, keep))
        places = set(map(name_key, geos))
        return replace(
            self._cut(keep),
            geos=geos,
            national_spend=self.national_spend * self.size[keep].sum(),
            events=tuple(e for e in self.events if not e.geo or name_key(e.geo) in places),
            population=None if self.population is None else self.population[keep],
        )

    def _cut(self, index: Any) -> "Dataset":
        """With `index` applied to every array whose first axes are geo and time."""
        groups: dict[str, Any] = {
            group: {name: values[index] for name, values in getattr(self, group).items()}
            for group in ("impressions", "reach", "frequency", "organic", "controls")
        }
        value = None if self.value_per_outcome is None else self.value_per_outcome[index]
        return replace(
            self, kpi=self.kpi[index], spend=self.spend[index], value_per_outcome=value, **groups
        )


def _shares(kpi: Array, population: Array | None) -> Array:
    raw = np.abs(kpi).mean(axis=1) if population is None else population
    raw = np.maximum(raw, 1e-9 * raw.max() or 1.0)
    return raw / raw.sum()
