# Build from the repository's root: docker build -f docker/Dockerfile .
FROM python:3.12-slim

COPY pyproject.toml requirements.lock README.md /src/
COPY measurement /src/measurement
COPY assets /src/assets
COPY dbt_project /src/dbt_project
RUN pip install --no-cache-dir --constraint /src/requirements.lock '/src[celery]' && rm -rf /src

# The user must be able to write to the project folders, so give it their owner's id.
ARG USER_ID=1000
RUN useradd --uid "$USER_ID" --create-home measurement \
    && install --directory --owner measurement /projects /artifacts /home/measurement/.cache
COPY --chown=measurement docker/workspace.yaml /opt/measurement/
COPY --chown=measurement docker/single /opt/measurement/single
COPY --chown=measurement docker/celery /opt/measurement/celery

USER measurement
WORKDIR /home/measurement
CMD ["measurement", "--help"]
