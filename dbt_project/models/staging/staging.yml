version: 2

models:
  - name: stg_geos
    description: Each geo name as typed, with the place it means and the KPI geo it rolls up to.
  - name: stg_series
    description: Each distinct set of labels in a file, with its geo, channel and currency settled.
  - name: stg_rows
    description: Every amount that was read, with its labels and the days it stands for.
  - name: stg_duplicates
    description: Rows that a file gives more than once.
  - name: stg_overlaps
    description: Amounts that a later export of the same source replaces.
  - name: stg_observations
    description: Every amount in the reporting currency, and whether it is kept.
  - name: stg_coverage
    description: The days that each file covers, alone and with the exports that carry it on.
  - name: stg_shares
    description: How each source's days, weeks or months divide among the KPI's periods.
  - name: stg_kpi
    description: The KPI for every place and period, with its gaps marked and filled by the stated policy.
