# A failed test makes dbt skip every model that is built on all of the test's own. Each blocking
# test therefore depends on `reconciliation`, the last model, and all faults are found in one run.
version: 2

data_tests:
  - name: cells_are_readable
    description: Every file and column was found, and every date and number could be read.
    config:
      severity: error
      meta: {dagster: {ref: {name: stg_rows}}}
  - name: rows_are_unique
    description: No file gives the same date, geo, channel and campaign twice.
    config:
      severity: error
      meta: {dagster: {ref: {name: stg_duplicates}}}
  - name: overlapping_exports_agree
    description: Where exports overlap, they agree or the later one plainly restates the earlier.
    config:
      severity: error
      meta: {dagster: {ref: {name: stg_overlaps}}}
  - name: nothing_is_counted_twice
    description: No two sources hold the same amounts, and no total poses as a geo.
    config:
      severity: error
      meta: {dagster: {ref: {name: spend}}}
  - name: geos_are_known
    description: Every geo is one of the KPI's, lies in one region, and has a population if others do.
    config:
      severity: error
      meta: {dagster: {ref: {name: geos}}}
  - name: spend_has_a_channel
    description: All spend belongs to a channel, and no total poses as one.
    config:
      severity: error
      meta: {dagster: {ref: {name: spend}}}
  - name: currencies_have_rates
    description: Every amount in another currency has an exchange rate.
    config:
      severity: error
      meta: {dagster: {ref: {name: stg_observations}}}
  - name: weeks_line_up
    description: All weekly sources start their weeks on the same day.
    config:
      severity: error
      meta: {dagster: {ref: {name: calendar}}}
  - name: sources_are_current
    description: No source stops long before the KPI does, or starts after it ends.
    config:
      severity: error
      meta: {dagster: {ref: {name: stg_coverage}}}
  - name: kpi_is_complete
    description: Every geo has a KPI for every period, or a stated policy fills the gaps.
    config:
      severity: error
      meta: {dagster: {ref: {name: kpi}}}
  - name: controls_are_complete
    description: Every control has a value for every geo and period, or a stated policy fills the gaps.
    config:
      severity: error
      meta: {dagster: {ref: {name: controls}}}
  - name: totals_reconcile
    description: Each file's total is accounted for, from the source to the marts and the model's periods.
    config:
      severity: error
      meta: {dagster: {ref: {name: reconciliation}}}
  - name: data_is_used_as_given
    description: No row was skipped, replaced, moved, spread, filled in or left out.
    config:
      severity: warn
      meta: {dagster: {ref: {name: reconciliation}}}
  - name: periods_are_whole
    description: The first and last periods are complete in every source.
    config:
      severity: warn
      meta: {dagster: {ref: {name: calendar}}}
  - name: spend_looks_whole
    description: No steady channel stops, spend starts with the KPI, and none is negative.
    config:
      severity: warn
      meta: {dagster: {ref: {name: spend}}}
  - name: values_have_no_outliers
    description: No KPI or spend value lies far from its usual level.
    config:
      severity: warn
      meta: {dagster: {ref: {name: kpi}}}
  - name: kpi_has_no_level_breaks
    description: No geo's KPI jumps to a new level and stays there.
    config:
      severity: warn
      meta: {dagster: {ref: {name: model_kpi}}}
