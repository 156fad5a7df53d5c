"""Carry-over, saturation and effectiveness from experiments alone."""

from measurement.structural.fit import StructuralFit, fit_structural

__all__ = ["StructuralFit", "fit_structural"]
