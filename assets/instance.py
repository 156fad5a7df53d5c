"""The Dagster instance that lives inside a project folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import dagster as dg
from sqlalchemy import Engine, event

from measurement.storage.atomic import locked, staged
from measurement.workflow.project import Project

SETTINGS = Path(__file__).with_name("dagster.yaml")
BUSY_SECONDS = 30


def dagster_home(project: Project) -> Path:
    """Made whole before it gets its name: Dagster cannot mend half-made databases."""
    home = project.state / "dagster"
    with locked(project.state / "dagster.lock"):
        if not home.exists():
            with staged(home) as draft:
                draft.mkdir()
                (draft / SETTINGS.name).write_bytes(SETTINGS.read_bytes())
                with open_instance(draft) as instance:
                    # Each store is created on first use.
                    instance.get_runs(limit=1)
                    instance.all_asset_keys()
                    instance.all_instigator_state()
    return home


@contextmanager
def open_instance(home: Path) -> Iterator[dg.DagsterInstance]:
    """The instance, without the waits for the disk that would take a quarter of a small refresh.

    Dagster opens and closes a database for each event. SQLite syncs at each commit, and again when
    the last connection closes. So one stays open here, and commits go to the write-ahead log
    unsynced: a power cut may lose the last events, but cannot damage a database.
    """
    held: dict[str, sqlite3.Connection] = {}

    def connected(connection: object, _: object) -> None:
        if not isinstance(connection, sqlite3.Connection):
            return
        with closing(connection.execute("pragma database_list")) as databases:
            file = databases.fetchone()[2]
        if not Path(file).is_relative_to(home.resolve()):
            return
        if file not in held:
            held[file] = sqlite3.connect(file, timeout=BUSY_SECONDS, check_same_thread=False)
            held[file].executescript("pragma journal_mode = wal; select * from sqlite_master")
        connection.execute("pragma synchronous = normal")

    event.listen(Engine, "connect", connected)
    try:
        with dg.DagsterInstance.from_config(str(home)) as instance:
            yield instance
    finally:
        event.remove(Engine, "connect", connected)
        for connection in held.values():
            connection.close()
