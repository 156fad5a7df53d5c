# For Dagster's own commands. MEASUREMENT_PROJECTS names the project folders.
load_from:
  - python_module:
      module_name: measurement.assets.definitions
      location_name: measurement
