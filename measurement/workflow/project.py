"""A project folder as one run sees it: each input is read once, on first use."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from measurement.config.operations import WebhookSettings
from measurement.config.project import ProjectSettings
from measurement.errors import InputError
from measurement.intake.yaml_file import read_yaml
from measurement.storage import release
from measurement.storage.atomic import locked, remove
from measurement.storage.history import History
from measurement.storage.outbox import Outbox
from measurement.storage.text import digest
from measurement.storage.tracking import Tracker
from measurement.storage.warehouse import Warehouse

if TYPE_CHECKING:
    from measurement.dataset import Dataset
    from measurement.storage.store import Store, Stored
    from measurement.workflow.calendar import Entry

SETTINGS_FILE = "measurement.yaml"
PROJECTS_VARIABLE = "MEASUREMENT_PROJECTS"


class Project:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).resolve()
        if not ((self.folder / SETTINGS_FILE).is_file() or (self.folder / "data").is_dir()):
            raise InputError(
                f"{folder} is no project folder: it has no {SETTINGS_FILE}. "
                "`measurement init` writes one."
            )
        # Dagster and dbt read the path as a URL, and would look somewhere else.
        if sign := re.search(r"[?#]|%[0-9a-fA-F]{2}", str(self.folder)):
            raise InputError(f"The path {self.folder} holds {sign[0]!r}. Rename that folder.")
        self.state = self.folder / ".measurement"
        self.results = self.folder / "results"
        self.history = History(self.results)
        self.run_lock = self.state / "run.lock"  # held by `measurement run`
        self.refresh_lock = self.state / "refresh.lock"  # held by a run that may publish
        self.test_data: dict[tuple, Stored[Dataset]] = {}  # by a test's last day and channels

    @cached_property
    def settings(self) -> ProjectSettings:
        path = self.folder / SETTINGS_FILE
        values = read_yaml(path) if path.exists() else {}
        try:
            return ProjectSettings(**values)
        except InputError as error:
            raise InputError(f"{SETTINGS_FILE}: {error}") from None

    @cached_property
    def operations(self) -> ProjectSettings:
        """The name, schedule and webhook, which must outlast a typo in another section."""
        try:
            return self.settings
        except InputError:
            pass
        try:
            values = read_yaml(self.folder / SETTINGS_FILE)
            kept = {key: values[key] for key in ("name", "schedule", "webhook") if key in values}
            return ProjectSettings(**kept)
        except InputError:
            return ProjectSettings(webhook=WebhookSettings())

    @property
    def title(self) -> str:
        return self.operations.name or self.folder.name

    @property
    def name(self) -> str:
        """The title in the letters that Dagster and MLflow allow."""
        plain = re.sub(r"\W+", "_", self.title, flags=re.ASCII).strip("_")[:60] or "project"
        return plain if self.title.isascii() else f"{plain}_{digest(self.title)[:6]}"

    @cached_property
    def warehouse(self) -> Warehouse:
        return Warehouse(self.folder, self.settings.sources)

    @cached_property
    def store(self) -> "Store":
        from measurement.storage.store import Store

        return Store(self.state / "store")

    @cached_property
    def tracker(self) -> Tracker:
        return Tracker(self.state / "mlflow", self.name)

    @cached_property
    def outbox(self) -> Outbox:
        return Outbox(self.state / "outbox", self.title, self.operations.webhook)

    @cached_property
    def experiment_files(self) -> list[Path]:
        """Editors' hidden and backup files, and everything in subfolders, do not count."""
        return sorted(
            path
            for path in (self.folder / "experiments").glob("*")
            if path.suffix.lower() in (".yaml", ".yml") and path.is_file()
            if not path.name.startswith((".", "~"))
        )

    @cached_property
    def stamp(self) -> str:
        """Changes with any input. It is taken before they are read, so it is never too new."""
        files = [(path.name, path.read_bytes().hex()) for path in self.experiment_files]
        settings = self.settings.model_dump(mode="json", exclude={"schedule", "webhook"})
        return digest(release(), settings, files, self.warehouse.content_hash())

    @cached_property
    def data(self) -> "Dataset":
        """At its own grain, as geo tests read it."""
        return self._load("data")

    @cached_property
    def stored_data(self) -> "Stored[Dataset]":
        return self.store.put(self.data)

    @cached_property
    def model_data(self) -> "Stored[Dataset]":
        """At the model's period."""
        return self.store.put(self._load("model"))

    @cached_property
    def calendar(self) -> "dict[str, Entry]":
        from measurement.workflow.calendar import read_calendar

        return read_calendar(self.experiment_files, self.data, self.state / "experiments")

    def _load(self, grain: Literal["data", "model"]) -> "Dataset":
        """Querying and validating the marts costs a second or more, so a copy is kept."""
        from measurement.storage import saved

        _ = self.stamp
        content, folder = self.warehouse.content_hash(), self.state / "datasets"
        copy = folder / f"{grain}-{digest(release(), content, self.settings.sources.model_dump())}"
        with locked(folder / ".lock"):
            if copy.exists():
                return saved.load(copy)
            data = self.warehouse.load_dataset(grain)
            for older in folder.glob(f"{grain}-*"):
                remove(older)
            if content == self.warehouse.content_hash():
                saved.save(data, copy)
            return data


def check_names(folders: Iterable[Path]) -> list[Project]:
    """The projects of one deployment, whose names must tell them apart."""
    projects: dict[str, Project] = {}
    for project in map(Project, folders):
        first = projects.setdefault(project.name, project)
        if first.folder != project.folder:
            raise InputError(
                f"{first.folder} and {project.folder} are both called {project.name!r}. "
                f"Give one of them another `name` in its {SETTINGS_FILE}."
            )
    return list(projects.values())
