measurement:
  target: build
  outputs:
    build:
      type: duckdb
      path: "{{ env_var('MEASUREMENT_DBT_DATABASE', 'warehouse.duckdb') }}"
      threads: 1
      config_options:
        autoinstall_known_extensions: false
        # Past this, DuckDB spills to disk beside the database.
        memory_limit: "{{ env_var('MEASUREMENT_DBT_MEMORY', '1500MB') }}"
        preserve_insertion_order: false
        # Sums made in parallel differ in their last digits from run to run, and so would the fits.
        threads: 1
