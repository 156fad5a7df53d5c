"""Geo experiments, calibrated marketing mix models and budget plans.

Names load on first use, so that the command line starts without the numerical libraries.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Dataset": "dataset",
    "Estimate": "estimate",
    "Experiment": "experiment",
    "InputError": "errors",
    "LiftStudy": "experiment",
    "backtest": "mmm",
    "check_identification": "mmm",
    "design_experiment": "geo",
    "fit_mmm": "mmm",
    "fit_structural": "structural",
    "load": "storage.saved",
    "plan_budget": "planning",
    "prior_predictive": "mmm",
    "read_experiment": "geo",
    "save": "storage.saved",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'measurement' has no attribute {name!r}")
    return getattr(import_module(f"measurement.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
