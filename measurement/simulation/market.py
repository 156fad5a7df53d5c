"""The calendar, geos and demand that simulated brands share, and their assembly into a Brand."""

from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
import pandas as pd

from measurement.dataset import NATIONAL, Dataset, Event
from measurement.estimate import Array
from measurement.experiment import Experiment, Kind
from measurement.period import DAYS_PER_YEAR, Period
from measurement.simulation.brand import Brand
from measurement.simulation.truth import Effect

FIRST_DAY = pd.Timestamp("2024-01-01")
LEAD_WEEKS = 16  # simulated before the first row, so that carry-over does not start from zero


def ar1(rng: np.random.Generator, shape: tuple[int, ...], persistence: float) -> Array:
    """Stationary AR(1) series of unit variance along the last axis."""
    values = rng.standard_normal(shape)
    values[..., 1:] *= np.sqrt(1 - persistence**2)
    for step in range(1, shape[-1]):
        values[..., step] += persistence * values[..., step - 1]
    return values


@dataclass
class Market:
    """A brand under construction. Series are (geo, lead-in + time) until `brand` cuts them."""

    rng: np.random.Generator
    geos: tuple[str, ...] = (NATIONAL,)
    population: Array | None = None
    weeks: int = 156
    per_week: int = 1
    lead_weeks: int = LEAD_WEEKS
    baseline: Array = field(init=False)
    spend: dict[str, Array] = field(default_factory=dict)
    effects: dict[str, Effect] = field(default_factory=dict)
    national: tuple[str, ...] = ()
    controls: dict[str, Array] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    tests: list[Experiment] = field(default_factory=list)
    changed: dict[str, Array] = field(default_factory=dict)  # spend as the tests left it

    @property
    def lead(self) -> int:
        return self.lead_weeks * self.per_week

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.geos), self.lead + self.weeks * self.per_week

    @property
    def size(self) -> Array:
        """(geo, 1): shares of the country."""
        people = np.ones(len(self.geos)) if self.population is None else self.population
        return (people / people.sum())[:, None]

    @property
    def week(self) -> Array:
        """Weeks since the first row."""
        return (np.arange(self.shape[1]) - self.lead) / self.per_week

    def during(self, first_week: int, weeks: int) -> np.ndarray:
        return (self.week >= first_week) & (self.week < first_week + weeks)

    def common(self, weekly_persistence: float) -> Array:
        """(time,): noise that all geos share."""
        return ar1(self.rng, self.shape[1:], weekly_persistence ** (1 / self.per_week))

    def local(self, weekly_persistence: float) -> Array:
        """(geo, time): each geo's own noise. National data has none."""
        noise = ar1(self.rng, self.shape, weekly_persistence ** (1 / self.per_week))
        return noise * (len(self.geos) > 1)

    def by_geo(self, spread: float) -> Array:
        """(geo, 1): log-normal factors whose mean over the country is 1."""
        factor = self.rng.lognormal(0, spread, self.size.shape)
        return factor / (factor * self.size).sum()

    def season(self) -> Array:
        """(time,): a yearly wave and a peak of a few weeks, with unit variance."""
        angle = 2 * np.pi * (self.week * 7 / DAYS_PER_YEAR + self.rng.random())
        wave = np.sin(angle) + self.rng.uniform(0.3, 0.9) * np.exp(6 * (np.sin(angle + 0.8) - 1))
        return (wave - wave.mean()) / wave.std()

    def add_test(
        self, channel: str, kind: Kind, treated: np.ndarray, weeks: tuple[int, int, int]
    ) -> np.ndarray:
        """Record a test of (first week, weeks, cooldown weeks); return its (geo, time) cells."""
        first, length, cooldown = weeks
        start = FIRST_DAY.date() + timedelta(weeks=first)
        self.tests.append(
            Experiment(
                id=f"{channel}-{kind.replace('_', '-')}-{start:%Y-%m}",
                channels=(channel,),
                kind=kind,
                treated=tuple(self.geos[geo] for geo in sorted(treated)),
                start=start,
                end=start + timedelta(weeks=length, days=-1),
                cooldown_end=start + timedelta(weeks=length + cooldown, days=-1),
            )
        )
        return np.isin(np.arange(len(self.geos)), treated)[:, None] & self.during(first, length)

    def brand(self) -> Brand:
        usual = np.stack(list(self.spend.values()), axis=-1)[:, self.lead :]
        spend = np.stack(list((self.spend | self.changed).values()), axis=-1)[:, self.lead :]
        effects = tuple(self.effects[channel] for channel in self.spend)
        media = sum(effect.kpi(spend[..., m]) for m, effect in enumerate(effects))
        is_national = np.isin(list(self.spend), self.national)
        period = Period(7 // self.per_week, "day")
        data = Dataset(
            dates=period.dates_from(FIRST_DAY, spend.shape[1]),
            period=period,
            geos=self.geos,
            channels=tuple(self.spend),
            kpi=self.baseline[:, self.lead :] + media,
            spend=spend * ~is_national,
            national_spend=spend.sum(axis=0) * is_national,
            controls={
                name: np.broadcast_to(values, self.shape)[:, self.lead :].copy()
                for name, values in self.controls.items()
            },
            events=tuple(self.events),
            population=self.population,
        )
        return Brand(data, effects, usual, tuple(self.tests))
