"""Geo experiments, calibrated marketing mix models and budget plans.

Names load on first use, so that the command line starts without the numerical libraries.
"""

from measurement.lazy import loader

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
__getattr__ = loader(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
