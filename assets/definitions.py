"""What Dagster loads: the project folders named in MEASUREMENT_PROJECTS."""

from importlib import import_module

from measurement.assets.deployment import build_definitions, folders_from_environment

# Here, so that no tick of the sensor has to wait for the numerical libraries.
import_module("measurement.workflow.experiments")

defs = build_definitions(folders_from_environment())
