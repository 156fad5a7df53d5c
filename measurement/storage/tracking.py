"""MLflow's record of reads, fits and plans. Nothing is ever computed from it."""

import json
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

from measurement.errors import OperationError
from measurement.progress import log
from measurement.storage import release
from measurement.storage.atomic import locked, read_json, write_files, write_json
from measurement.storage.sqlite import synced_once
from measurement.storage.text import digest

if TYPE_CHECKING:
    from mlflow import MlflowClient

CHAMPION = "champion"
DEFAULT_UI_PORT = 5000
SERVER_VARIABLE = "MEASUREMENT_MLFLOW_URI"
UI_VARIABLE = "MEASUREMENT_MLFLOW_UI"
# MLflow reads these when it is imported. The first three stop it from calling out.
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


@dataclass(frozen=True)
class Record:
    """What one MLflow run holds. `model` is a stored fit to register as a new version."""

    name: str
    kind: str
    params: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)  # role: store key
    files: Mapping[str, bytes] = field(default_factory=dict)
    model: Path | None = None


@dataclass(frozen=True)
class Run:
    experiment_id: str
    run_id: str
    version: str | None


class Tracker:
    """One project's experiment and registered model, in embedded SQLite or on a server."""

    def __init__(self, folder: Path, project: str) -> None:
        self.folder = folder
        self.project = project
        self._server = os.environ.get(SERVER_VARIABLE)
        self._database = folder / "mlflow.db"
        self.uri = self._server or f"sqlite:///{self._database}"
        # Receipts spare a run with nothing to log the seconds that importing MLflow takes.
        self._receipts = folder / "receipts" / digest(self._server, project)

    @property
    def is_embedded(self) -> bool:
        return not self._server

    def url(self, run: Run, artifact: str = "") -> str:
        ui = os.environ.get(UI_VARIABLE) or read_json(self.folder / "ui.json")
        base = (ui or f"http://127.0.0.1:{DEFAULT_UI_PORT}").rstrip("/")
        page = f"{base}/#/experiments/{run.experiment_id}/runs/{run.run_id}"
        return f"{page}/artifacts/{artifact}" if artifact else page

    def serve_at(self, url: str) -> None:
        """Make the store ready for a UI, and point later links at it."""
        with self._session():
            write_json(self.folder / "ui.json", url)

    def find(self, key: str) -> Run | None:
        receipt = read_json(self._receipts / f"{key}.json")
        return receipt and Run(**receipt)

    def log(self, key: str, describe: Callable[[], Record]) -> Run:
        """The run of the stored result `key`, logged now if it has none."""
        if run := self.find(key):
            return run
        record = describe()
        log.info("Recording in MLflow: %s", record.name)
        with self._session() as experiment_id:
            run = self.find(key) or self._log(experiment_id, key, record)
            write_json(self._receipts / f"{key}.json", vars(run))
        return run

    def champion(self) -> str | None:
        """The key of the fit that was last given the alias."""
        return read_json(self._receipts / "champion.json")

    def crown(self, key: str, run: Run) -> None:
        with self._session():
            (self._receipts / "champion.json").unlink(missing_ok=True)
            self._client.set_registered_model_alias(self.project, CHAMPION, str(run.version))
            write_json(self._receipts / "champion.json", key)

    @cached_property
    def _client(self) -> "MlflowClient":
        from mlflow import MlflowClient

        return MlflowClient(self.uri, self.uri)

    @contextmanager
    def _session(self) -> Iterator[str]:
        """Gives the experiment's id. The lock also keeps two first users from making the store."""
        os.environ.update(QUIET)
        from mlflow import MlflowException

        with locked(self.folder / ".lock"):
            try:
                if self.is_embedded:
                    self._prepare_database()
                yield self._experiment_id()
            except (MlflowException, sqlite3.Error) as error:
                raise OperationError(f"MLflow failed: {str(error).splitlines()[0]}") from error

    def _experiment_id(self) -> str:
        experiment = self._client.get_experiment_by_name(self.project)
        if experiment is None:
            location = (self.folder / "artifacts").as_uri() if self.is_embedded else None
            tags = {"mlflow.experimentKind": "custom_model_development"}
            return self._client.create_experiment(self.project, location, tags)
        if experiment.lifecycle_stage == "deleted":
            self._client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id

    def _prepare_database(self) -> None:
        """Start again after a half-made store, and follow a project that was moved or copied."""
        home, here = read_json(self.folder / "home.json"), self.folder.as_uri()
        if home == here:
            return
        if home is None and not (self.folder / "artifacts").exists():
            for file in self.folder.glob("mlflow.db*"):
                file.unlink()
            with synced_once(self._database):
                self._client.search_experiments(max_results=1)
        elif home:
            _move_artifacts(self._database, home, here)
        write_json(self.folder / "home.json", here)

    def _log(self, experiment_id: str, key: str, record: Record) -> Run:
        self._forget_attempts(experiment_id, key)
        tags = {"key": key, "kind": record.kind, "release": release(), **record.tags}
        info = self._client.create_run(experiment_id, tags=tags, run_name=record.name[:200]).info
        self._log_values(info.run_id, record)
        with tempfile.TemporaryDirectory() as scratch:
            write_files(Path(scratch), record.files)
            if record.model:
                from measurement.storage.predictor import save_model

                save_model(record.model, Path(scratch, "model"))
            self._client.log_artifacts(info.run_id, scratch)
        version = self._register(info, key) if record.model else None
        self._client.set_terminated(info.run_id)
        return Run(experiment_id, info.run_id, version)

    def _forget_attempts(self, experiment_id: str, key: str) -> None:
        """Remove what a killed attempt to log this key left behind."""
        for run in self._client.search_runs([experiment_id], f"tags.key = '{key}'"):
            for version in self._client.search_model_versions(f"run_id = '{run.info.run_id}'"):
                self._client.delete_model_version(version.name, version.version)
            self._client.delete_run(run.info.run_id)

    def _log_values(self, run_id: str, record: Record) -> None:
        from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

        now = int(time.time() * 1000)
        metrics = [
            Metric(name, float(x), now, 0) for name, x in record.metrics.items() if isfinite(x)
        ]
        params = [Param(name, _text(value)) for name, value in record.params.items()]
        self._client.log_batch(run_id, metrics, params)
        datasets = [
            DatasetInput(
                Dataset(role, key.rpartition("-")[2], "local", json.dumps({"uri": f"store/{key}"})),
                [InputTag("mlflow.data.context", "training")],
            )
            for role, key in record.inputs.items()
        ]
        if datasets:
            self._client.log_inputs(run_id, datasets)

    def _register(self, info: Any, key: str) -> str:
        if not self._client.search_registered_models(f"name = '{self.project}'"):
            about = "Marketing mix model. Give it future spend; it forecasts the KPI."
            self._client.create_registered_model(self.project, description=about)
        source = f"{info.artifact_uri}/model"
        version = self._client.create_model_version(self.project, source, info.run_id, {"key": key})
        return str(version.version)


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:6000]


def _move_artifacts(database: Path, old: str, new: str) -> None:
    """MLflow keeps absolute paths and has no call that changes them."""
    places = [
        ("experiments", "artifact_location"),
        ("runs", "artifact_uri"),
        ("model_versions", "source"),
        ("model_versions", "storage_location"),
    ]
    with closing(sqlite3.connect(database)) as connection, connection:
        for table, column in places:
            connection.execute(
                f"update {table} set {column} = :new || substr({column}, length(:old) + 1) "
                f"where substr({column}, 1, length(:old) + 1) = :old || '/'",
                {"old": old, "new": new},
            )
