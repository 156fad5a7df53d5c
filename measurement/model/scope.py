"""A data set made ready for the model: its usable channels, units and evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from measurement.config.model import ModelSettings
from measurement.dataset import NATIONAL, Dataset
from measurement.errors import InputError, NotEnoughData, find_names, name_key
from measurement.estimate import Array
from measurement.experiment import Experiment, LiftStudy
from measurement.model.contrast import Contrast, UnusableError, contrast_of
from measurement.model.media import Media

Evidence = Experiment | LiftStudy


@dataclass(frozen=True, eq=False)
class Scope:
    data: Dataset  # without channels that never spent
    silent: tuple[str, ...]  # those channels
    media: Media
    value: Array  # (geo,): the worth of one outcome, 1 when the KPI is revenue or has no worth
    unit: str

    @classmethod
    def of(cls, data: Dataset, settings: ModelSettings) -> "Scope":
        is_active = data.total_spend.sum(axis=(0, 1)) > 0
        if not is_active.any():
            raise NotEnoughData("The data has no spend, so there is no return to estimate.")
        if not np.ptp(data.kpi, axis=1).any():
            raise NotEnoughData("The KPI never changes, so nothing can be learned from it.")
        find_names(settings.channels, (*data.channels, *data.organic), "channel in the settings")
        silent = tuple(np.compress(~is_active, data.channels).tolist())
        data = replace(
            data,
            channels=tuple(name for name in data.channels if name not in silent),
            spend=data.spend[..., is_active],
            national_spend=data.national_spend[:, is_active],
            organic={name: values for name, values in data.organic.items() if values.sum() > 0},
        )
        value = _value(data, settings)
        unit = "count" if value is None and data.kpi_kind == "count" else "revenue"
        value = np.ones(len(data.geos)) if value is None else value
        return cls(data, silent, Media.of(data, settings), value, unit)

    @property
    def kpi(self) -> Array:
        """(geo, time), in the units of ROAS's numerator."""
        return self.data.kpi * self.value[:, None]

    @property
    def mean_value(self) -> float:
        return float(np.average(self.value, weights=np.abs(self.data.kpi).sum(axis=1)))

    @property
    def outcome_value(self) -> float | None:
        """The worth of one outcome where the KPI counts outcomes, so that they have a cost."""
        is_count = self.data.kpi_kind == "count" or (self.value != 1).any()
        return self.mean_value if is_count else None

    def contrasts(
        self, evidence: Sequence[Evidence], others: Sequence[Evidence] = ()
    ) -> list[tuple[Evidence, Contrast | str]]:
        """Each piece of evidence, or cell of one, with its contrast or the reason it has none."""
        ids = [name_key(piece.id) for piece in evidence]
        if twice := [piece.id for piece in evidence if ids.count(name_key(piece.id)) > 1]:
            raise InputError(f"Evidence {twice[0]!r} is given twice. Each needs its own id.")
        calendar = [*evidence, *(other for other in others if name_key(other.id) not in ids)]
        pieces = [
            cell
            for piece in evidence
            for cell in (piece.split() if isinstance(piece, Experiment) else (piece,))
        ]
        return [(piece, self._contrast(piece, calendar)) for piece in pieces]

    def _contrast(self, piece: Evidence, calendar: Sequence[Evidence]) -> Contrast | str:
        if piece.draft:
            return "It is a draft."
        if {*map(name_key, piece.channels)} & {*map(name_key, self.silent)}:
            return "The data has no spend for its channel."
        try:
            return contrast_of(piece, self.data, self.media, self.value, calendar)
        except UnusableError as reason:
            return str(reason)
        except InputError as error:
            raise InputError(f"{piece.id}: {error}") from None


def _value(data: Dataset, settings: ModelSettings) -> Array | None:
    if settings.value_per_outcome is not None:
        return np.full(len(data.geos), settings.value_per_outcome)
    if data.value_per_outcome is None:
        return None
    return np.average(data.value_per_outcome, axis=1, weights=np.abs(data.kpi) + 1e-300)


def national_data(data: Dataset) -> Dataset:
    """All geos as one. Controls are averaged by size, and frequency by reach."""

    def total(values: Array) -> Array:
        return values.sum(axis=0, keepdims=True)

    def mean(values: Array, weights: Array) -> Array:
        weights = np.broadcast_to(weights, values.shape) + 1e-300
        shared = not np.ptp(values, axis=0).any()  # kept exactly, so that flags stay 0 or 1
        return values[:1] if shared else total(values * weights) / total(weights)

    value = data.value_per_outcome
    return replace(
        data,
        geos=(NATIONAL,),
        kpi=total(data.kpi),
        spend=total(data.total_spend),
        national_spend=np.zeros_like(data.national_spend),
        impressions={name: total(values) for name, values in data.impressions.items()},
        reach={name: total(values) for name, values in data.reach.items()},
        frequency={name: mean(values, data.reach[name]) for name, values in data.frequency.items()},
        organic={name: total(values) for name, values in data.organic.items()},
        controls={name: mean(values, data.size[:, None]) for name, values in data.controls.items()},
        population=None,
        value_per_outcome=None if value is None else mean(value, np.abs(data.kpi)),
    )
