"""The history that the model is fitted to: regional or national, with the geo tests undone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from measurement.config.model import ModelSettings
from measurement.dataset import Dataset
from measurement.errors import NotEnoughData
from measurement.estimate import Array
from measurement.model.baseline import baseline_terms
from measurement.model.contrast import Contrast, without_tests
from measurement.model.draws import Draws
from measurement.model.effects import Effects
from measurement.model.media import Media
from measurement.model.panel import Panel
from measurement.model.scope import Scope, national_data

LEAST_PERIODS = 18


@dataclass(frozen=True, eq=False)
class History:
    data: Dataset  # at the model's level
    media: Media  # as it really ran
    value: Array  # (geo,)
    panel: Panel  # as if the tests had not run

    @classmethod
    def of(cls, scope: Scope, settings: ModelSettings, tests: Sequence[Contrast] = ()) -> "History":
        data, media, value = scope.data, scope.media, scope.value
        if len(data.dates) < LEAST_PERIODS:
            raise NotEnoughData(
                f"The data has {len(data.dates)} {data.period.name}s. A model needs at least "
                f"{LEAST_PERIODS}, and two years for good answers."
            )
        kpi, untested, unseen = without_tests(scope.kpi, media, tests)
        if len(data.geos) > 1 and not settings.geo_level:
            data, media, untested = national_data(data), media.national(), untested.national()
            kpi, value = kpi.sum(axis=0, keepdims=True), np.array([scope.mean_value])
        panel = Panel(
            kpi, untested, baseline_terms(data, settings), data.period, scope.mean_value, unseen
        )
        return cls(data, media, value, panel)

    def effects(self, draws: Draws) -> Effects:
        return draws.effects(self.media, self.data.geos)
