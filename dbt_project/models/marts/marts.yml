version: 2

models:
  - name: calendar
    description: Each day, the data's and the model's period that hold it, and whether they are complete.
  - name: geos
    description: The geos that are measured, with their populations.
  - name: kpi
    description: The KPI by geo, at the data's own period.
  - name: spend
    description: Spend, impressions, reach and frequency by geo and channel, at the data's own period. National spend has no geo.
  - name: controls
    description: Control variables, at the data's own period. A category is one series per level.
  - name: organic
    description: Unpaid activity, at the data's own period.
  - name: events
    description: Logged events. One without a geo is national.
  - name: model_kpi
    description: The KPI summed to the model's period, whole periods only.
  - name: model_spend
    description: Spend summed to the model's period, whole periods only.
  - name: model_controls
    description: Controls averaged over the model's period, whole periods only.
  - name: model_organic
    description: Unpaid activity summed to the model's period, whole periods only.
  - name: reconciliation
    description: What became of every file's rows and totals, by channel, from source to mart.
