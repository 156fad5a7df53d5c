"""A data set made ready for the model: its usable channels, units and evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from measurement.config.model import ModelSettings
from measurement.dataset import NATIONAL, Dataset
from measurement.errors import InputError, NotEnoughData, find_names, name_key
from measurement.estimate import Array
from measurement.experiment import Experiment, LiftStudy
from measurement.model.contrast import Contrast
from measurement.model.evidence import Evidence, Translator, UnusableError
from measurement.model.media import Media

CLOSED_WEEKS = 8
MOST_CLOSED_SHARE = 0.3
CELL_CORRELATION = 0.4


@dataclass(frozen=True, eq=False)
class Scope:
    source: Dataset  # as given
    data: Dataset  # without channels that never spent, and geos that were closed
    media: Media
    value: Array  # (geo,): the worth of one outcome, 1 when the KPI is revenue or has no worth
    unit: str

    @classmethod
    def of(cls, data: Dataset, settings: ModelSettings) -> "Scope":
        if not np.ptp(data.kpi, axis=1).any():
            raise NotEnoughData("The KPI never changes, so nothing can be learned from it.")
        source, data = data, _without_closed_geos(data)
        is_active = data.total_spend.sum(axis=(0, 1)) > 0
        if not is_active.any():
            raise NotEnoughData("The data has no spend, so there is no return to estimate.")
        find_names(settings.channels, (*data.channels, *data.organic), "channel in the settings")
        data = replace(
            data,
            channels=tuple(np.compress(is_active, data.channels).tolist()),
            spend=data.spend[..., is_active],
            national_spend=data.national_spend[:, is_active],
            organic={name: values for name, values in data.organic.items() if values.sum() > 0},
        )
        value = _value(data, settings)
        unit = "count" if value is None and data.kpi_kind == "count" else "revenue"
        value = np.ones(len(data.geos)) if value is None else value
        return cls(source, data, Media.of(data, settings), value, unit)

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
        translator = Translator(self.source, self.data, self.media, self.value)

        def translated(piece: Evidence, sharing: int) -> Contrast | str:
            try:
                contrast = translator.contrast(piece, calendar)
            except UnusableError as reason:
                return str(reason)
            except InputError as error:
                raise InputError(f"{piece.id}: {error}") from None
            # Cells share their control, whose error must not be averaged away between them.
            inflation = 1 + CELL_CORRELATION * (sharing - 1)
            return replace(contrast, covariance=inflation * contrast.covariance)

        groups = [p.split() if isinstance(p, Experiment) else (p,) for p in evidence]
        return [
            (cell, translated(cell, sum(other.channels == cell.channels for other in cells)))
            for cells in groups
            for cell in cells
        ]


def as_evidence(given: Iterable[Evidence] | Evidence | None) -> tuple[Evidence, ...]:
    pieces = (given,) if isinstance(given, Experiment | LiftStudy) else tuple(given or ())
    if not all(isinstance(piece, Experiment | LiftStudy) for piece in pieces):
        raise InputError("Evidence must be a list of ms.Experiment and ms.LiftStudy objects.")
    return pieces


def _without_closed_geos(data: Dataset) -> Dataset:
    """A geo that opened late or shut for months would pass that change off as media's doing."""
    is_zero = (data.kpi == 0) & (data.kpi != 0).any(axis=0)
    count = is_zero.cumsum(axis=1)
    longest = (count - np.maximum.accumulate(count * ~is_zero, axis=1)).max(axis=1)
    # A small geo's counts can be zero for weeks by chance.
    chance = (count[:, -1] - longest) / np.maximum(len(data.dates) - longest, 1)
    is_long = longest >= max(data.period.in_weeks(CLOSED_WEEKS), 2)
    is_open = (data.kpi != 0).any(axis=1) & ~(is_long & (len(data.dates) * chance**longest < 0.01))
    if is_open.all():
        return data
    if np.abs(data.kpi[~is_open]).sum() > MOST_CLOSED_SHARE * np.abs(data.kpi).sum():
        raise InputError(
            f"The KPI is zero for {CLOSED_WEEKS} weeks or more in "
            f"{', '.join(np.compress(~is_open, data.geos)[:8])}, too much of it to leave out. "
            "Use only dates on which they were open, or join them to other geos."
        )
    return data.in_geos(is_open)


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
