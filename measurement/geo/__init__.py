"""Geo tests: design, power, monitoring and reading."""

from measurement.geo.gap import GapSeries, gap_series

__all__ = ["GapSeries", "gap_series"]
