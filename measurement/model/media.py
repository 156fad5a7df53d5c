"""What drives each channel, on one scale: per head, and 1 in a usual active period."""

from dataclasses import dataclass, replace

import numpy as np

from measurement.config.model import ChannelSettings, ModelSettings
from measurement.dataset import Dataset
from measurement.errors import InputError
from measurement.estimate import Array

# Unknown spend, before the first row or after the last, is taken to resemble this many weeks.
EDGE_WEEKS = 4


@dataclass(frozen=True, eq=False)
class Media:
    """Paid channels, then organic ones, whose activity stands in for spend."""

    names: tuple[str, ...]
    paid: int
    settings: tuple[ChannelSettings, ...]
    budget: float  # all paid spend, kept when channels are left out
    lags: int
    edge: int
    size: Array  # (geo,)
    spend: Array  # (channel, geo, time)
    driver: Array  # (channel, geo, time)
    per_spend: Array  # (channel, geo): driver bought by a unit of spend in the last year
    frequency: Array  # (channel, geo, time), relative to the usual; 1 where it is not modelled
    usual_frequency: Array  # (channel,), NaN where it is not modelled

    @classmethod
    def of(cls, data: Dataset, settings: ModelSettings) -> "Media":
        names = (*data.channels, *data.organic)
        chosen = tuple(settings.for_channel(name) for name in names)
        spend = np.array([*np.moveaxis(data.total_spend, -1, 0), *data.organic.values()])
        driver, frequency = np.maximum(spend, 0), np.ones_like(spend)
        usual = np.full(len(names), np.nan)
        for position, name in enumerate(data.channels):
            # A model-wide driver applies where the data has it; a channel's own is a demand.
            required = settings.model_copy(update={"driver": "spend"}).for_channel(name).driver
            if chosen[position].driver == "impressions":
                if _has(name, data.impressions, required, "impressions"):
                    driver[position] = data.impressions[name]
            elif chosen[position].driver == "reach_frequency" and all(
                _has(name, table, required, "reach and frequency")
                for table in (data.reach, data.frequency)
            ):
                driver[position] = data.reach[name]
                usual[position] = np.average(data.frequency[name], weights=data.reach[name])
                frequency[position] = data.frequency[name] / usual[position]

        national = driver.sum(axis=1)
        typical = national.sum(axis=1) / np.maximum((national > 0).sum(axis=1), 1)
        scale = 1 / np.outer(np.where(typical > 0, typical, 1), data.size)
        bought = (driver * frequency).sum(axis=1)
        price = _recent_ratio(bought, np.maximum(spend, 0).sum(axis=1), data.period.in_weeks(52))
        return cls(
            names=names,
            paid=len(data.channels),
            settings=chosen,
            budget=float(data.total_spend.clip(0).sum()),
            lags=1 + data.period.in_weeks(settings.max_lag_weeks),
            edge=max(1, data.period.in_weeks(EDGE_WEEKS)),
            size=data.size,
            spend=spend,
            driver=driver * scale[..., None],
            per_spend=price[:, None] * scale,
            frequency=frequency,
            usual_frequency=usual,
        )

    @property
    def has_frequency(self) -> np.ndarray:
        return ~np.isnan(self.usual_frequency)

    def with_spend(self, spend: Array) -> "Media":
        """The same media had `spend` been spent, at the prices of each period."""
        added = np.maximum(spend, 0) * self.per_spend[..., None]
        was_on = self.spend > 0
        scaled = self.driver * np.maximum(spend, 0) / np.where(was_on, self.spend, 1)
        changed = spend != self.spend
        return replace(
            self,
            spend=spend,
            driver=np.where(changed, np.where(was_on, scaled, added), self.driver),
            frequency=np.where(changed & ~was_on, 1.0, self.frequency),
        )

    def only(self, paid: np.ndarray) -> "Media":
        arrays = ("spend", "driver", "per_spend", "frequency", "usual_frequency")
        return replace(
            self,
            names=tuple(self.names[channel] for channel in paid),
            paid=len(paid),
            settings=tuple(self.settings[channel] for channel in paid),
            **{name: getattr(self, name)[paid] for name in arrays},
        )

    def national(self) -> "Media":
        heads = self.driver * self.size[:, None]
        driver = heads.sum(axis=1, keepdims=True)
        exposures = (heads * self.frequency).sum(axis=1, keepdims=True)
        return replace(
            self,
            size=np.ones(1),
            spend=self.spend.sum(axis=1, keepdims=True),
            driver=driver,
            per_spend=self.per_spend[:, :1] * self.size[0],
            frequency=np.divide(exposures, driver, out=np.ones_like(driver), where=driver > 0),
        )

    def padded(self, values: Array, before: int, after: int = 0) -> Array:
        """`values` (..., time) continued at both ends by the mean of the nearest weeks."""
        widths = [(0, 0)] * (values.ndim - 1) + [(before, after)]
        return np.pad(values, widths, mode="mean", stat_length=self.edge)


def _has(channel: str, table: dict[str, Array], required: str | None, what: str) -> bool:
    present = channel in table and table[channel].sum() > 0
    if not present and required != "spend":
        raise InputError(
            f"Channel {channel!r} is set to be driven by {what}, but its spend data has none. "
            "Add the column, or set its driver to spend."
        )
    return present


def _recent_ratio(bought: Array, spend: Array, periods: int) -> Array:
    """Per channel, over the last `periods`, or over all time where those had no spend."""
    recent = slice(-max(periods, 1), None)
    is_recent = spend[:, recent].sum(axis=1) > 0
    bought = np.where(is_recent, bought[:, recent].sum(axis=1), bought.sum(axis=1))
    spend = np.where(is_recent, spend[:, recent].sum(axis=1), spend.sum(axis=1))
    return bought / np.where(spend > 0, spend, 1)
