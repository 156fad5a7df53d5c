"""DuckDB and PostgreSQL connections. The user's own databases are opened read-only."""

import io
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from measurement.config.limits import MAX_FILE_BYTES, require_at_most
from measurement.config.sources import Source
from measurement.errors import InputError
from measurement.names import column_key

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from pandas import DataFrame

    from measurement.intake.table import Table

_CONNECT_SECONDS = 15


def connect_duckdb(path: Path, name: str, *, read_only: bool = True) -> "DuckDBPyConnection":
    """Attached to a new connection, so that a file that was replaced is never read from cache."""
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    literal = str(path).replace("'", "''")
    mode = ", read_only" if read_only else ""
    connection.execute(f"attach '{literal}' as {name} (type duckdb{mode}); use {name}")
    connection.execute("set enable_progress_bar = false; set timezone = 'UTC'")
    return connection


def insert(database: "DuckDBPyConnection", table: str, rows: "DataFrame") -> None:
    """Append by column name. NaN becomes null."""
    if len(rows):
        database.register("new_rows", rows)
        database.execute(f"insert into {table} by name from new_rows")
        database.unregister("new_rows")


def read_duckdb(path: Path, label: str, source: Source) -> "Table":
    import duckdb

    from measurement.intake.readers import from_arrow
    from measurement.intake.table import require_table_fits

    label = f"{label} [{source.table}]"
    try:
        # Under the file's own name, which its views may use.
        with connect_duckdb(path, _quoted(path.stem)) as connection:
            rows = connection.sql(f"from {_table_name(source)}")
            require_table_fits(label, *rows.shape)
            return from_arrow(rows.to_arrow_table(), label)
    except duckdb.Error as error:
        reason = " ".join(str(error).split("\n")[:2])
        raise InputError(
            f"{label} cannot be read: {reason} Check the table's name, and that no program "
            "has the file open for writing."
        ) from None


def read_postgres(source: Source) -> "Table":
    from measurement.intake.readers import read_delimited
    from measurement.intake.table import Table, require_table_fits

    label, table, text = _postgres_label(source), _table_name(source), io.BytesIO()
    with _postgres(source) as cursor:
        cursor.execute(f"select count(*), coalesce(sum(length(t::text)), 0) from {table} t")
        rows, size = cursor.fetchone()
        require_table_fits(label, rows, 1)
        require_at_most(size, MAX_FILE_BYTES, f"{label}, bytes", "Read a narrower view.")
        cursor.copy_expert(f"copy (select * from {table}) to stdout (format csv, header)", text)
        cursor.execute(f"select * from {table} limit 0")
        names = [column_key(column.name) for column in cursor.description]
    text.seek(0)
    cells = read_delimited(io.TextIOWrapper(text, "utf-8"), label, names, rows).cells
    return Table(label, cells.set_axis(cells.index - 1), ",")


def postgres_checksum(source: Source) -> str:
    """Changes when any row does. The server scans the table, and sends one line."""
    with _postgres(source) as cursor:
        cursor.execute(
            f"select count(*), sum(hashtextextended(t::text, 0)) from {_table_name(source)} t"
        )
        return str(cursor.fetchone())


@contextmanager
def _postgres(source: Source) -> Iterator[Any]:
    label, variable = _postgres_label(source), source.postgres_env
    try:
        import psycopg2
    except ImportError:
        raise InputError(f"{label}: install marketing-measurement[postgres] to read it.") from None
    if not (url := os.environ.get(variable or "")):
        raise InputError(f"{label}: set the environment variable {variable} to the database's URL.")
    try:
        connection = psycopg2.connect(url, connect_timeout=_CONNECT_SECONDS, client_encoding="utf8")
    except psycopg2.Error as error:
        # The driver quotes parts of a malformed URL, so none of its words are passed on.
        causes = ("authentication failed", "does not exist", "Connection refused", "timeout")
        cause = next((f" ({cause.lower()})" for cause in causes if cause in str(error)), "")
        raise InputError(
            f"{label}: cannot connect{cause}. Check the URL in {variable}, which has the form "
            "postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
        ) from None
    with closing(connection), connection.cursor() as cursor:
        try:
            connection.set_session(readonly=True)
            cursor.execute("set datestyle = 'ISO'; set timezone = 'UTC'")
            yield cursor
        except psycopg2.Error as error:
            reason = error.diag.message_primary or "the connection was lost"
            raise InputError(f"{label}: {reason}. Check `table:` and the user's rights.") from None


def _postgres_label(source: Source) -> str:
    return f"PostgreSQL table {source.table}"


def _table_name(source: Source) -> str:
    return ".".join(map(_quoted, (source.table or "").split(".")))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
