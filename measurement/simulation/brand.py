"""A simulated brand: the data that a user would have, and the answer key that nobody has."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from measurement.dataset import NATIONAL, Dataset, DateLike
from measurement.estimate import Array
from measurement.experiment import Experiment, LiftStudy
from measurement.simulation.truth import Effect

MARGIN = 0.01


@dataclass(frozen=True, eq=False)
class Brand:
    data: Dataset
    effects: tuple[Effect, ...]  # in the order of `data.channels`
    usual_spend: Array  # (geo, time, channel): what `data.total_spend` would be without the tests
    experiments: tuple[Experiment | LiftStudy, ...] = ()

    @property
    def roas(self) -> pd.Series:
        """True ROAS by channel: the whole history against zero spend."""
        return self._returns(1.0)

    @property
    def mroas(self) -> pd.Series:
        """True return on the last 1% of spend."""
        return self._returns(MARGIN)

    def roas_between(self, start: DateLike | None, end: DateLike | None) -> pd.Series:
        return self._returns(self.data.window(start, end).astype(float))

    def _returns(self, cut: Array | float) -> pd.Series:
        spend = self.data.total_spend
        values = [effect.roas(spend[..., m], cut) for m, effect in enumerate(self.effects)]
        return pd.Series(values, pd.Index(self.data.channels, name="channel"), name="roas")

    def media(self, spend: Array) -> Array:
        """True KPI (geo, time, channel) from `spend` of the same shape."""
        return np.stack([e.kpi(spend[..., m]) for m, e in enumerate(self.effects)], axis=-1)

    def steady(self, spend: Array) -> Array:
        """True KPI per period (..., geo, channel) from a constant `spend` of the same shape."""
        return np.stack([e.steady(spend[..., m]) for m, e in enumerate(self.effects)], axis=-1)

    def outcome(self, test: Experiment) -> tuple[float, float]:
        """True incremental KPI and spend of a test in its treated geos, cooldown included."""
        actual = self.data.total_spend
        periods = np.flatnonzero(self.data.window(test.start, test.last_day)).tolist()
        cells = np.ix_(self.data.geo_positions(test.treated), periods)
        kpi = self.media(actual) - self.media(self.usual_spend)
        return float(kpi[cells].sum()), float((actual - self.usual_spend)[cells].sum())

    def tables(self) -> dict[str, pd.DataFrame]:
        """Long tables named as the files of a project folder, and as `from_frames` takes them."""
        data = self.data
        tables = {"kpi": self._long({"kpi": data.kpi}), "spend": self._spend_table()}
        if data.controls:
            tables["controls"] = self._long(data.controls)
        if data.population is not None:
            tables["geos"] = pd.DataFrame({"geo": data.geos, "population": data.population})
        if data.events:
            tables["events"] = pd.DataFrame(map(asdict, data.events))
        if data.geos == (NATIONAL,):
            return {name: table.drop(columns="geo") for name, table in tables.items()}
        return tables

    def _long(self, columns: dict[str, Array]) -> pd.DataFrame:
        index = pd.MultiIndex.from_product([self.data.dates, self.data.geos], names=["date", "geo"])
        flat = {name: values.T.ravel() for name, values in columns.items()}
        return pd.DataFrame(flat, index).reset_index()

    def _spend_table(self) -> pd.DataFrame:
        data, parts = self.data, []
        for position, channel in enumerate(data.channels):
            if (national := data.national_spend[:, position]).any():
                part = pd.DataFrame({"date": data.dates, "geo": None, "spend": national})
            else:
                part = self._long({"spend": data.spend[..., position]})
            parts.append(part.assign(channel=channel))
        return pd.concat(parts, ignore_index=True)[["date", "geo", "channel", "spend"]]


def lift_study(brand: Brand, channel: str, se: float, seed: int) -> LiftStudy:
    """An unbiased outside study of the channel's ROAS over the whole history."""
    [position] = brand.data.channel_positions([channel])
    error = np.random.default_rng([seed, position, 1]).normal(0, se)
    return LiftStudy(
        id=f"{channel}-study",
        channels=(channel,),
        start=brand.data.dates[0].date(),
        end=brand.data.last_day.date(),
        roas=brand.roas.iloc[position] + error,
        roas_se=se,
    )
