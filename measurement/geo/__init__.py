"""Geo tests: design, power, monitoring and reading."""

from measurement.geo.blueprint import Design
from measurement.geo.design import design_experiment
from measurement.geo.gap import GapSeries, gap_series
from measurement.geo.monitor import Monitor, monitor_experiment
from measurement.geo.power import PowerCheck
from measurement.geo.power_check import check_power
from measurement.geo.read import read_experiment
from measurement.geo.reading import Reading

__all__ = [
    "Design",
    "GapSeries",
    "Monitor",
    "PowerCheck",
    "Reading",
    "check_power",
    "design_experiment",
    "gap_series",
    "monitor_experiment",
    "read_experiment",
]
