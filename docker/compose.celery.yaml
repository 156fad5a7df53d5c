# Adds Redis and Celery workers: docker compose -f compose.yaml -f compose.celery.yaml up
x-celery: &celery
  environment:
    DAGSTER_HOME: /opt/measurement/celery
    CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in docker/.env}@redis:6379/0
    CELERY_RESULT_BACKEND: redis://:${REDIS_PASSWORD:?set it in docker/.env}@redis:6379/1
  depends_on:
    redis: {condition: service_healthy}

services:
  redis:
    image: redis:7
    restart: unless-stopped
    # Nothing in Redis needs to outlast it: the sensor asks again for runs that were lost.
    command: [redis-server, --bind, 0.0.0.0, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?set it in docker/.env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in docker/.env}
    healthcheck:
      test: [CMD, redis-cli, -e, -h, 127.0.0.1, -p, "6379", ping]
      interval: 10s

  code: *celery
  webserver: *celery
  daemon: *celery

  worker:
    <<: *celery
    extends: {file: compose.yaml, service: code}
    # One run at a time, in a new process each time, and none held in reserve.
    command: >-
      celery --app dagster_celery.app worker --queues dagster --concurrency 1
      --max-tasks-per-child 1 --disable-prefetch --loglevel INFO
    deploy:
      replicas: ${RUNS_AT_ONCE:-2}
    healthcheck:
      test: [CMD, sh, -c, "celery --app dagster_celery.app inspect ping --timeout 10 --destination celery@$$(hostname)"]
