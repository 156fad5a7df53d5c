"""What Dagster loads: the project folders named in MEASUREMENT_PROJECTS."""

from measurement.assets.deployment import build_definitions, folders_from_environment

defs = build_definitions(folders_from_environment())
