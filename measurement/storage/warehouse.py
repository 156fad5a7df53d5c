"""A project's DuckDB warehouse. It is built in a copy, which replaces it only if its tests pass.

Importing this module and asking whether the warehouse is current load neither pandas nor dbt.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from measurement.check import Check
from measurement.config.sources import SourcesSettings
from measurement.errors import InputError
from measurement.intake.databases import connect_duckdb, postgres_checksum
from measurement.intake.locate import Located, locate
from measurement.progress import log, ticking
from measurement.storage import atomic, warehouse_dbt
from measurement.storage.text import digest

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from measurement.dataset import Dataset
    from measurement.storage.warehouse_summary import DataSummary

_NAME = "warehouse"  # dbt writes the file's name into its views


@dataclass
class Build:
    """A candidate warehouse whose sources are staged."""

    path: Path
    target_path: Path
    destination: Path
    fingerprint: str
    dbt_errors: str = ""

    def run_dbt(self) -> None:
        log.info("Cleaning and testing the data with dbt")
        with ticking("Cleaning"):
            self.dbt_errors = warehouse_dbt.run_dbt(self.path, self.target_path)

    def checks(self) -> tuple[Check, ...]:
        with connect_duckdb(self.path, _NAME) as database:
            try:
                return warehouse_dbt.checks_in(database)
            except LookupError as error:
                raise RuntimeError(f"{error}:\n{self.dbt_errors[-3000:]}") from None

    def publish(self) -> None:
        """Replace the warehouse, or raise with every fault that the tests found."""
        from measurement.storage import warehouse_marts

        if faults := [check for check in self.checks() if check.blocking and not check.passed]:
            raise InputError("\n".join(check.message for check in faults))
        log.info("Validating the cleaned data")
        with connect_duckdb(self.path, _NAME, read_only=False) as database:
            warehouse_marts.load_dataset(database, "data")
            warehouse_marts.stamp(database, self.fingerprint)
            database.execute("checkpoint")
        with atomic.staged(self.destination) as draft:
            self.path.rename(draft)


@dataclass(frozen=True)
class Warehouse:
    folder: Path
    settings: SourcesSettings

    @property
    def path(self) -> Path:
        return self.folder.absolute() / ".measurement" / f"{_NAME}.duckdb"

    def fingerprint(self) -> str:
        """Changes with any source, any setting that concerns them, and the cleaning logic."""
        states = [_state(located) for located in locate(self.folder, self.settings)]
        return digest(warehouse_dbt.project_hash(), self.settings.model_dump(), states)

    def is_current(self) -> bool:
        return self._published("fingerprint") == self.fingerprint()

    def content_hash(self) -> str:
        """The same for the same marts, whichever files they came from. Empty before a build."""
        return self._published("content_hash") or ""

    def last_day(self) -> date | None:
        """The last day that the published data covers."""
        return self._published("last_day")

    def refresh(self, tested: Callable[[Sequence[Check]], None] | None = None) -> bool:
        """Build and publish unless nothing changed, and tell whether it did.

        `tested` hears dbt's tests, passed or not.
        """
        if self.is_current():
            return False
        with self.staged() as build:
            build.run_dbt()
            if tested:
                tested(build.checks())
            build.publish()
        return True

    @contextmanager
    def staged(self) -> Iterator[Build]:
        from measurement.intake.staging import stage

        # Always the same path, since another would make dbt parse its project anew.
        work = self.path.with_name("build")
        work.parent.mkdir(exist_ok=True)
        with atomic.locked(self.path.with_suffix(".lock"), "another load of the data"):
            shutil.rmtree(work, ignore_errors=True)
            work.mkdir()
            try:
                # Taken first, so that a file that changes meanwhile is read again next time.
                fingerprint = self.fingerprint()
                build = Build(work / self.path.name, work.with_name("dbt"), self.path, fingerprint)
                with connect_duckdb(build.path, _NAME, read_only=False) as database:
                    stage(database, self.folder, self.settings)
                yield build
            finally:
                shutil.rmtree(work, ignore_errors=True)

    def load_dataset(self, grain: Literal["data", "model"] = "model") -> "Dataset":
        """At the data's own period, for geo tests, or in the model's whole periods."""
        from measurement.storage.warehouse_marts import load_dataset

        with self.connect() as database:
            return load_dataset(database, grain)

    def summary(self) -> "DataSummary":
        from measurement.storage.warehouse_summary import summarise

        with self.connect() as database:
            return summarise(database)

    def connect(self) -> "DuckDBPyConnection":
        """A read-only connection, which never holds up a build."""
        if not self.path.exists():
            raise InputError(f"No data is loaded yet. Run `measurement check {self.folder}`.")
        return connect_duckdb(self.path, _NAME)

    def _published(self, column: str) -> Any:
        """None if there is no sound warehouse: the next refresh makes one from the sources."""
        import duckdb

        try:
            with self.connect() as database:
                return database.execute(f"select {column} from published").fetchall()[0][0]
        except (InputError, duckdb.Error):
            return None


def _state(located: Located) -> object:
    try:
        if located.source.postgres_env:
            return postgres_checksum(located.source)
        paths = located.paths()
    except InputError as error:
        return str(error)  # the build reports it, with every other fault
    logs = [path.with_name(f"{path.name}.wal") for path in paths if located.source.table]
    stats = {located.label(path): path.stat() for path in paths + logs if path.exists()}
    # Copying can set a file's modification time back, but never its change time.
    return {
        name: (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats.items()
    }
