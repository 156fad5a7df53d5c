"""Fewer waits for the disk in the SQLite databases that Dagster and MLflow open for themselves."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from measurement.storage.atomic import flush

BUSY_SECONDS = 30


@contextmanager
def logged_ahead(folder: Path) -> Iterator[None]:
    """For Dagster, which opens and closes a database for each event.

    SQLite syncs at each commit, and again when the last connection closes. So one stays open here,
    and commits go to the write-ahead log unsynced: a power cut may lose the last of them, but
    cannot damage a database.
    """
    held: dict[str, sqlite3.Connection] = {}

    def prepare(connection: sqlite3.Connection, file: str) -> None:
        if file not in held:
            held[file] = sqlite3.connect(file, timeout=BUSY_SECONDS, check_same_thread=False)
            held[file].executescript("pragma journal_mode = wal; select * from sqlite_master")
        connection.execute("pragma synchronous = normal")

    try:
        with _preparing(folder, prepare):
            yield
    finally:
        for connection in held.values():
            connection.close()


@contextmanager
def synced_once(database: Path) -> Iterator[None]:
    """For making a database by hundreds of commits. One that is cut short must be made again."""
    opened: list[sqlite3.Connection] = []

    def prepare(connection: sqlite3.Connection, _: str) -> None:
        opened.append(connection)
        connection.execute("pragma synchronous = off")

    try:
        with _preparing(database, prepare):
            yield
        flush(database)
    finally:
        # Those that are not closed wait in a pool for later work.
        for connection in opened:
            with suppress(sqlite3.ProgrammingError):
                connection.execute("pragma synchronous = full")


@contextmanager
def _preparing(place: Path, prepare: Callable[[sqlite3.Connection, str], None]) -> Iterator[None]:
    """`prepare` gets each connection that SQLAlchemy opens to a file at or under `place`."""
    from sqlalchemy import Engine, event

    def connected(connection: object, _: object) -> None:
        if isinstance(connection, sqlite3.Connection):
            with closing(connection.execute("pragma database_list")) as databases:
                file = databases.fetchone()[2]
            if Path(file).is_relative_to(place.resolve()):
                prepare(connection, file)

    event.listen(Engine, "connect", connected)
    try:
        yield
    finally:
        event.remove(Engine, "connect", connected)
