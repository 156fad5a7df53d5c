# The Dagster instance of `measurement run` and `measurement up`.
telemetry:
  enabled: false
nux:
  enabled: false
# Progress goes to the event log, so there is no need to capture each step's output as well.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
python_logs:
  python_log_level: INFO
  managed_python_loggers: [measurement]
run_queue:
  max_concurrent_runs: 2
  dequeue_interval_seconds: 2
run_monitoring:
  enabled: true
  start_timeout_seconds: 300
retention:
  sensor:
    purge_after_days:
      skipped: 1
