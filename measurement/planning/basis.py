"""What plans take from a fit: its curves, the spend so far, and which channels were tested."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from measurement.config.plan import ChannelPlan, PlanSettings
from measurement.curves import Curves
from measurement.dataset import Dataset
from measurement.errors import InputError, find_names
from measurement.estimate import Array, Mask
from measurement.model.media import EDGE_WEEKS


class Fit(Protocol):
    """The part of an `MMMFit` that planning reads."""

    @property
    def data(self) -> Dataset: ...
    @property
    def curves(self) -> Curves: ...
    @property
    def channels(self) -> pd.DataFrame: ...
    @property
    def passed(self) -> bool: ...
    @property
    def unit(self) -> str: ...
    @property
    def outcome_value(self) -> float | None: ...
    def forecast(self, spend: pd.DataFrame) -> pd.DataFrame: ...


def check_margin(fit: Fit, margin: float | None) -> None:
    if fit.unit == "revenue" and margin and margin > 1:
        raise InputError(f"margin: {margin:g} is more than all of revenue. Write 40% as 0.4.")


@dataclass(frozen=True, eq=False)
class Basis:
    fit: Fit
    settings: PlanSettings
    history: Array  # (geo, time, channel), national spend spread by size
    current: Array  # (geo, channel): mean spend per period of late
    is_national: Mask  # (channel,): bought, at least in part, for all geos at once
    channel_plans: tuple[ChannelPlan, ...]

    @classmethod
    def of(cls, fit: Fit, settings: PlanSettings) -> "Basis":
        if not fit.passed:
            raise InputError(
                "This fit failed its checks, so no plan may rest on it. "
                "Its `checks` say what failed; mend that and fit again."
            )
        check_margin(fit, settings.margin)
        data, channels = fit.data, fit.curves.channels
        columns = data.channel_positions(channels)
        recent = slice(-max(1, data.period.in_weeks(settings.current_weeks)), None)
        history = data.total_spend[..., columns]
        # Refunds can outweigh a dormant channel's spend, and no curve is defined below zero.
        current = np.maximum(history[:, recent].mean(axis=1), 0)
        if not current.any():
            raise InputError(
                f"Nothing was spent in the last {settings.current_weeks} weeks, so there is no "
                "current mix to improve on. Raise current_weeks."
            )
        positions = find_names(settings.channels, channels, "channel")
        own = dict(zip(positions, settings.channels.values(), strict=True))
        return cls(
            fit,
            settings,
            np.maximum(history, 0),
            current,
            (np.abs(data.national_spend[recent, columns]).sum(axis=0) > 0) & (len(data.geos) > 1),
            tuple(own.get(position, ChannelPlan()) for position in range(len(channels))),
        )

    @property
    def channels(self) -> pd.Index:
        return pd.Index(self.fit.curves.channels, name="channel")

    @property
    def prices(self) -> Array:
        """(channel,): future media prices over today's."""
        return np.array([1 + plan.price_change for plan in self.channel_plans])

    @property
    def is_tested(self) -> Mask:
        return (self.fit.channels["evidence"][self.channels] == "experiment").to_numpy()

    @property
    def split(self) -> Array:
        """(geo, channel): how a channel's money divides among geos. A dormant one's, as it did."""
        ever = self.history.sum(axis=1)
        weights = np.where(ever.any(axis=0), ever, self.fit.data.size[:, None])
        weights = np.where(self.current.any(axis=0), self.current, weights)
        return weights / weights.sum(axis=0)

    @property
    def lead_in(self) -> Array:
        """The recent spend (geo, lags - 1, channel) that still carries over after the data."""
        lead = self.fit.curves.lags - 1
        return self.timeline(self.history.shape[1] - lead, lead, is_past=True)

    def timeline(self, first: int, count: int, is_past: bool) -> Array:
        """Spend (geo, count, channel) from period `first`, in money at today's prices.

        Beyond the data it goes on as current spend at future prices or, for a question about the
        past, as the model assumes when it reports ROAS.
        """
        history, edge = self.history, max(1, self.fit.data.period.in_weeks(EDGE_WEEKS))
        later = history[:, -edge:].mean(axis=1) if is_past else self.current / self.prices
        known = np.hstack([history[:, :edge].mean(axis=1)[:, None], history, later[:, None]])
        return known[:, np.clip(np.arange(first, first + count), -1, history.shape[1]) + 1]
