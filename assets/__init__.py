"""Dagster wiring: assets, checks, jobs, the sensor and the schedule. The work is in `workflow`."""
