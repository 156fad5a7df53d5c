"""A fitted marketing mix model, and the questions it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from measurement.check import Check
from measurement.config.model import ModelSettings
from measurement.curves import Curves
from measurement.dataset import Dataset, DateLike
from measurement.errors import InputError
from measurement.estimate import Array
from measurement.mmm.baseline import Baseline
from measurement.mmm.future import Future
from measurement.model import tables
from measurement.model.baseline import baseline_terms
from measurement.model.effects import Effects
from measurement.model.scope import Evidence
from measurement.sampling.diagnostics import Diagnostics

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class MMMFit:
    """Returns and contributions are in `unit`; `decomposition` and `forecast` in the KPI's own."""

    data: Dataset  # as modelled
    settings: ModelSettings
    seed: int
    evidence: tuple[Evidence, ...]
    unit: str  # "revenue", or "count" when ROAS is outcomes per unit of spend
    value: Array  # (geo,): units per outcome
    outcome_value: float | None  # the same over all geos, where the KPI is a count
    channels: pd.DataFrame
    calibration: pd.DataFrame  # one row per piece of evidence
    comparison: pd.DataFrame  # ROAS by channel: uncalibrated, experiment alone, calibrated
    posterior: "xr.Dataset"
    diverging: np.ndarray  # (chain, draw)
    diagnostics: Diagnostics
    checks: tuple[Check, ...]
    effects: Effects
    baseline: Baseline

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks if check.blocking)

    @property
    def curves(self) -> Curves:
        return self.effects.curves.first(self.effects.media.paid)

    def returns(
        self,
        start: DateLike | None = None,
        end: DateLike | None = None,
        geos: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """Contribution, ROAS and marginal ROAS of the spend in a window, by channel."""
        spend, whole, margin = self._lost(start, end, geos)
        return self._table(spend.sum(axis=0), whole.sum(axis=1), margin.sum(axis=1))

    def by_geo(self, start: DateLike | None = None, end: DateLike | None = None) -> pd.DataFrame:
        """`returns` for each geo, indexed by geo and channel."""
        spend, whole, margin = self._lost(start, end, None)
        frames = [self._table(spend[g], whole[:, g], margin[:, g]) for g in range(len(spend))]
        return pd.concat(frames, keys=self.data.geos, names=["geo"])

    def organic(self) -> pd.DataFrame:
        """The contribution of each organic channel."""
        media = self.effects.media
        totals = self._contributions().sum(axis=1)[:, media.paid :]
        names = pd.Index(media.names[media.paid :], name="channel")
        return pd.DataFrame(tables.summary("contribution", totals, self.settings.level), names)

    def decomposition(self) -> pd.DataFrame:
        """By date: the KPI, the fit with its predictive band, and the parts that sum to the fit."""
        media, baseline = self._contributions(), self.baseline
        fitted = baseline.total + media.sum(axis=2)
        noise = np.random.default_rng(self.seed).standard_normal(fitted.shape)
        band = tables.summary(
            "fitted", fitted + baseline.noise_sd[:, None] * noise, self.settings.level
        )
        names = self.effects.media.names
        table = {
            "kpi": self.value @ self.data.kpi,
            **band,
            "fitted": fitted.mean(axis=0),
            "baseline": baseline.total.mean(axis=0),
            **{part: values.mean(axis=0) for part, values in baseline.parts.items()},
            **{f"media:{name}": media[..., n].mean(axis=0) for n, name in enumerate(names)},
        }
        table = pd.DataFrame(table, index=self.data.dates.rename("date"))
        if self.outcome_value is None:
            return table
        return (table / self.outcome_value).assign(kpi=self.data.kpi.sum(axis=0))

    def response_curves(self) -> pd.DataFrame:
        """Steady KPI against spend per period; `seen` marks the range that carry-over has held."""
        media, weights = self.effects.media, self.curves.weights.mean(axis=0)
        spend = media.spend[: media.paid].clip(0).sum(axis=1)
        held = [
            np.convolve(media.padded(series, media.lags - 1), own, mode="valid")
            for series, own in zip(spend, weights, strict=True)
        ]
        seen = np.column_stack([np.min(held, axis=1), np.max(held, axis=1)])
        return tables.response_table(self.effects, seen, self.settings.level)

    def carryover_curves(self) -> pd.DataFrame:
        return tables.carryover_table(self.effects, self.settings.level)

    def frequency_curves(self) -> pd.DataFrame:
        """For channels driven by reach and frequency: return per impression, and the best one."""
        return tables.frequency_table(self.effects, self.settings.level)

    def effectiveness(self) -> pd.DataFrame:
        """For time-varying channels: effectiveness by date, where today's is 1."""
        media, drift = self.effects.media, self.effects.effectiveness
        if drift is None:
            raise InputError(
                "No channel varies over time. Set time_varying for one, and fit again."
            )
        varying = [n for n, chosen in enumerate(media.settings) if chosen.time_varying]
        return pd.DataFrame(
            {
                "channel": np.repeat([media.names[n] for n in varying], len(self.data.dates)),
                "date": np.tile(self.data.dates, len(varying)),
                **tables.band(
                    "effectiveness", drift[:, varying].reshape(len(drift), -1), self.settings.level
                ),
            }
        )

    def forecast(self, spend: pd.DataFrame, controls: pd.DataFrame | None = None) -> pd.DataFrame:
        """The KPI on later dates, with its predictive band.

        `spend` has date, channel, spend and optionally geo; absent rows are zero. Controls and
        organic activity that `controls` does not give stay at their recent averages.
        """
        return self.predict(Future.from_frames(self.data, spend, controls))

    def predict(self, future: Future) -> pd.DataFrame:
        effects, media = self.effects.take(self.baseline.draws), self.effects.media
        before = media.padded(media.driver * media.frequency, media.lags)[..., -media.lags :][
            ..., 1:
        ]
        spend = np.concatenate([before / media.per_spend[..., None], future.spend.clip(0)], axis=2)
        lift = effects.curves.path(spend.transpose(1, 2, 0)).sum(axis=2)
        terms = baseline_terms(self.data, self.settings, future.dates, future.controls)
        rest = self.baseline.ahead(terms, 3 * media.edge, np.random.default_rng(self.seed))
        table = tables.band("kpi", (lift + rest) / (self.outcome_value or 1), self.settings.level)
        return pd.DataFrame(table, index=future.dates.rename("date"))[future.is_asked]

    def _contributions(self) -> Array:
        return self.effects.take(self.baseline.draws).contributions()

    def _lost(
        self, start: DateLike | None, end: DateLike | None, geos: Sequence[str] | None
    ) -> tuple[Array, Array, Array]:
        window, media = self.data.window(start, end), self.effects.media
        if not window.any():
            first, last = self.data.dates[[0, -1]]
            raise InputError(
                f"No period lies between {start} and {end}. The data runs from {first:%Y-%m-%d} "
                f"to {last:%Y-%m-%d}."
            )
        names = [geos] if isinstance(geos, str) else list(geos or self.data.geos)
        places = self.data.geo_positions(names)
        whole, margin = self.effects.lost(window, places)
        spend = media.spend[: media.paid, places][..., window].sum(axis=2).T
        return spend, whole[..., : media.paid], margin[..., : media.paid]

    def _table(self, spend: Array, whole: Array, margin: Array) -> pd.DataFrame:
        level = self.settings.level
        return tables.returns_table(
            self.data.channels, spend, (whole, margin), level, self.outcome_value
        )
