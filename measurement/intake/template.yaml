# Every setting is optional. Remove the # before a line to use it, then run `measurement check`.

# name: My brand

# Without settings, these files are read from data/ (as .csv, .tsv, .csv.gz, .xlsx or .parquet):
#   kpi       date, geo, kpi
#   spend     date, geo, channel, spend; optional campaign, impressions, reach, frequency
#   controls  optional: date, geo, one column per control
#   organic   optional: date, geo, one column per unpaid activity
#   events    optional: name, start, end, geo
#   geos      optional: geo, population
# Leave out `geo` for national data. An empty geo in a spend row means national spend.
sources:
  # kpi:
  #   path: data/orders_*.csv
  #   columns: {date: order_day, geo: city, kpi: net_revenue}   # ours: yours
  # spend:
  #   - path: data/google_ads.csv
  #     columns: {date: Day, geo: Region, spend: Cost}
  #     channels: {brand search: "*brand*", search: "*"}        # by campaign; first match wins
  #   - path: data/offline.xlsx
  #     columns: {date: Week, spend: [TV, Radio]}               # one column per channel

  # kpi_kind: count          # orders or sign-ups, not revenue
  # missing_kpi: interpolate # or zero, drop_geos; without it, a gap is an error
  # geo_aliases: {NYC: New York}
  # geo_groups: {North: [Leeds, York]}
  # start: 2023-01-02        # ignore earlier data

# model:
#   holidays: GB
#   channels:
#     search: {roas: {lower: 0.5, upper: 6}}   # what you believe, with 90% confidence

# plan:
#   budget_change: 0.1       # spend 10% more than now
#   max_change: 0.5          # move no channel by more than half
#   channels:
#     search: {lock: true}
