"""The marketing mix model, calibrated by experiments."""

from measurement.mmm.fit import fit_mmm
from measurement.mmm.identification import check_identification
from measurement.mmm.result import MMMFit
from measurement.mmm.validation import Backtest, PriorCheck, backtest, prior_predictive

__all__ = [
    "Backtest",
    "MMMFit",
    "PriorCheck",
    "backtest",
    "check_identification",
    "fit_mmm",
    "prior_predictive",
]
