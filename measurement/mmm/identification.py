"""Before fitting: which channels the data cannot tell apart from the rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from measurement.check import Check
from measurement.config.model import ModelSettings
from measurement.dataset import Dataset
from measurement.mmm.history import History
from measurement.model.panel import Panel
from measurement.model.scope import Scope
from measurement.period import DAYS_PER_YEAR

LEAST_VARIATION = 0.05  # SD of spend over time, as a share of its mean
MOST_EXPLAINED = 0.95  # share of that variation which the other regressors may account for
LEAST_ACTIVE_PERIODS = 8
LEAST_POINTS_PER_TERM = 5


def check_identification(
    data: Dataset, *, settings: ModelSettings | None = None, **overrides: Any
) -> tuple[Check, ...]:
    """The checks that every fit starts with, without fitting."""
    settings = (settings or ModelSettings()).override(overrides)
    scope = Scope.of(data, settings)
    return tuple(identification_checks(History.of(scope, settings).panel, scope))


def identification_checks(panel: Panel, scope: Scope) -> list[Check]:
    media = panel.media
    silent = [name for name in scope.source.channels if name not in scope.data.channels]
    closed = [name for name in scope.source.geos if name not in scope.data.geos]
    weight = np.sqrt(media.size)[:, None]
    series = np.concatenate([media.driver, panel.stacked(panel.terms)])
    centred = ((series - series.mean(axis=2, keepdims=True)) * weight).reshape(len(series), -1)
    norms = np.linalg.norm(centred, axis=1)
    count, names = len(media.names), np.array(media.names)
    usual = media.driver.mean(axis=2) @ media.size
    is_flat = norms[:count] / np.sqrt(series.shape[2]) < LEAST_VARIATION * usual
    unit = centred / np.maximum(norms, 1e-9)[:, None]
    inflation = np.diag(np.linalg.inv(unit @ unit.T + 1e-9 * np.eye(len(unit))))[:count]
    is_shadowed = ~is_flat & (1 - 1 / inflation > MOST_EXPLAINED)
    is_brief = (media.driver.sum(axis=1) > 0).sum(axis=1) < LEAST_ACTIVE_PERIODS
    return [
        _naming(
            "geos_open",
            closed,
            "Every geo has a KPI throughout.",
            "the KPI is zero for a long stretch, so left out of the model, its totals and plans",
        ),
        _naming(
            "spend_present",
            silent,
            "Every channel has spend.",
            "no spend, so left out of the model",
        ),
        _naming(
            "spend_varies",
            names[is_flat],
            "Every channel's spend varies.",
            "spend hardly varies, so the return is mostly the prior's. Vary it, or run a test",
        ),
        _naming(
            "spend_distinct",
            names[is_shadowed],
            "Every channel's spend has a pattern of its own.",
            "spend moves with other channels, seasons or controls, so the data cannot split their "
            "credit. Merge such channels, or run a test",
        ),
        _naming(
            "spend_long_enough",
            names[is_brief],
            "Every channel has run long enough.",
            f"active in fewer than {LEAST_ACTIVE_PERIODS} periods, so the return is rough",
        ),
        _enough_periods(panel),
    ]


def _naming(name: str, failing: Sequence[str] | np.ndarray, fine: str, fault: str) -> Check:
    return Check(
        name, not len(failing), f"{', '.join(failing)}: {fault}." if len(failing) else fine
    )


def _enough_periods(panel: Panel) -> Check:
    periods, unknowns = panel.kpi.shape[1], len(panel.terms) + 3 * len(panel.media.names)
    has_a_year = periods * panel.period.days >= DAYS_PER_YEAR - 7
    passed = has_a_year and panel.kpi.size >= LEAST_POINTS_PER_TERM * unknowns
    remedy = " That is thin: add history or geos, or merge channels and drop controls."
    message = f"{periods} {panel.period.name}s in {panel.geos} geo(s) inform {unknowns} unknowns."
    return Check("enough_periods", passed, message + ("" if passed else remedy))
