# Several machines: each run goes to a Celery worker. The rest is as in ../single.
run_launcher:
  module: dagster_celery.launcher
  class: CeleryRunLauncher
  config:
    broker: {env: CELERY_BROKER_URL}
    backend: {env: CELERY_RESULT_BACKEND}
storage:
  postgres:
    postgres_db:
      scheme: postgresql+psycopg2
      hostname: {env: PGHOST}
      port: {env: PGPORT}
      username: {env: PGUSER}
      password: {env: PGPASSWORD}
      db_name: dagster
run_queue:
  max_concurrent_runs: {env: MEASUREMENT_RUNS_AT_ONCE}
run_monitoring:
  enabled: true
  start_timeout_seconds: 300
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
python_logs:
  python_log_level: INFO
  managed_python_loggers: [measurement]
retention:
  sensor:
    purge_after_days:
      skipped: 1
telemetry:
  enabled: false
nux:
  enabled: false
