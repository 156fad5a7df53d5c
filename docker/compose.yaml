# Neither UI has a login, so their ports open on loopback only. docs/operations.md shows how to
# put one in front of them.
name: measurement

x-environment: &environment
  DAGSTER_HOME: /opt/measurement/single
  CODE_HOST: code
  CODE_PORT: "4000"
  PGHOST: postgres
  PGPORT: "5432"
  PGUSER: measurement
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
  MEASUREMENT_PROJECTS: /projects
  MEASUREMENT_RUNS_AT_ONCE: ${RUNS_AT_ONCE:-2}
  MEASUREMENT_MLFLOW_URI: http://mlflow:5000
  MEASUREMENT_MLFLOW_UI: ${MLFLOW_UI:-http://127.0.0.1:5000}
  MEASUREMENT_WEBHOOK_URL: ${MEASUREMENT_WEBHOOK_URL:-}

x-timing: &timing
  interval: 30s
  timeout: 20s
  start_period: 120s

x-service: &service
  image: marketing-measurement
  pull_policy: never
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      USER_ID: ${USER_ID:-1000}
  init: true
  restart: unless-stopped
  environment: *environment

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: measurement
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
      POSTGRES_DB: dagster
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *timing
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432"]

  mlflow:
    <<: *service
    command: >-
      mlflow server --host 0.0.0.0 --port 5000 --workers 2
      --backend-store-uri postgresql+psycopg2:///mlflow --artifacts-destination /artifacts
    environment:
      <<: *environment
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:*,127.0.0.1:*${MLFLOW_HOST:+,${MLFLOW_HOST}}
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS: ${MLFLOW_UI:-http://127.0.0.1:5000}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_MODEL_CATALOG_URI: ""
    ports: ["127.0.0.1:5000:5000"]
    volumes: [artifacts:/artifacts]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "import requests; requests.get('http://127.0.0.1:5000/health').raise_for_status()"]

  code:
    <<: *service
    command: >-
      dagster code-server start --host 0.0.0.0 --port 4000
      --module-name measurement.assets.definitions --location-name measurement
    volumes:
      - ${PROJECTS:?set it in docker/.env}:/projects
      - cache:/home/measurement/.cache
    depends_on:
      mlflow: {condition: service_healthy}
    healthcheck:
      <<: *timing
      test: [CMD, dagster, api, grpc-health-check, --host, 127.0.0.1, --port, "4000"]

  webserver:
    <<: *service
    command: dagster-webserver --host 0.0.0.0 --port 3000 --workspace /opt/measurement/workspace.yaml
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      code: {condition: service_healthy}
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "import requests; requests.get('http://127.0.0.1:3000/server_info').raise_for_status()"]

  daemon:
    <<: *service
    command: dagster-daemon run --workspace /opt/measurement/workspace.yaml
    # After the webserver, so that only one of them creates Dagster's tables.
    depends_on:
      webserver: {condition: service_healthy}
    healthcheck:
      <<: *timing
      test: [CMD, dagster-daemon, liveness-check]

volumes:
  postgres:
  artifacts:
  cache:
