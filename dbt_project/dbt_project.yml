name: measurement
profile: measurement
config-version: 2

flags:
  send_anonymous_usage_stats: false
  use_colors: false

models:
  measurement:
    +materialized: table

# Each test selects one `message` per finding. They are kept, to be shown to the user.
data_tests:
  +store_failures: true
  +schema: audit
