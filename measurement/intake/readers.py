"""Files to tables. No cell is interpreted here: `NO` and `01234` must stay as typed."""

import csv
import gzip
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pandas.api.types import union_categoricals

from measurement.config.limits import MAX_FILE_BYTES, require_at_most
from measurement.config.sources import Source
from measurement.errors import InputError
from measurement.intake.table import HEAD_ROWS, Table, best_header, header_names, require_table_fits
from measurement.intake.text import decoded
from measurement.names import clean_name

_CHUNK_CELLS = 2_000_000
_AMOUNT = re.compile(r"\W*[\d.,\s]+\W*")
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException, csv.Error)


def read_file(path: Path, label: str, source: Source, wanted: Collection[str]) -> list[Table]:
    """The file's table, or one per chosen sheet. `wanted` column names help find the header."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".json"):
        raise InputError(f"{label}: {suffix} files are not read. Save it as .xlsx or .csv.")
    if suffix in (".duckdb", ".db"):
        raise InputError(f"{label}: say which table to read, with `table:`.")
    try:
        if suffix in (".xlsx", ".xlsm"):
            from measurement.intake.workbooks import read_workbook

            return read_workbook(path, label, source.sheet, wanted)
        if suffix in (".parquet", ".pq"):
            with pq.ParquetFile(path) as file:
                require_table_fits(label, file.metadata.num_rows, file.metadata.num_columns)
                return [from_arrow(file.read(), label)]
        encoding, lines = _survey(path, label, source.encoding)
        with _open(path, "rt", encoding=encoding) as text:
            return [read_delimited(text, label, wanted, lines)]
    except UnicodeError:
        raise InputError(f"{label} is in another encoding. Name it with `encoding:`.") from None
    except _DAMAGE as error:
        raise InputError(f"{label} cannot be read ({error}). Export it again.") from None


def from_arrow(table: pa.Table, label: str) -> Table:
    """Numbers stay numbers; all else becomes text, a timestamp in its own time zone."""
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
            columns[clean_name(name)] = column.cast(pa.float64()).to_pandas()
        elif not pa.types.is_nested(column.type) and not pa.types.is_binary(column.type):
            columns[clean_name(name)] = column.cast(pa.large_string()).fill_null("").to_pandas()
    return Table(label, pd.DataFrame(columns).set_axis(pd.RangeIndex(1, len(table) + 1)))


def read_delimited(text: IO[str], label: str, wanted: Collection[str], lines: int) -> Table:
    head = text.read(1_000_000).removeprefix("\ufeff")
    layouts = {delimiter: _first_rows(head, delimiter) for delimiter in ",;\t|"}
    delimiter = max(layouts, key=lambda key: best_header(layouts[key], wanted)[0])
    rows = layouts[delimiter]
    if not any(map(any, rows)):
        raise InputError(f"{label} is empty. Export it again.")
    top = best_header(rows, wanted)[1]
    require_table_fits(label, lines, max(map(len, rows[top:])))
    text.seek(0)
    try:
        cells = _all_cells(text, delimiter, top, rows[top:]).iloc[1:]
    except pd.errors.ParserError as error:
        reason = str(error).split("error: ")[-1].strip()
        raise InputError(f"{label}: {reason}. Look for a stray quote or separator.") from None
    cells.index += top + 1
    names = header_names(rows[top])
    _require_whole_rows(cells, len(names), label, delimiter)
    return Table(label, cells.iloc[:, : len(names)].set_axis(names, axis=1), delimiter)


def _require_whole_rows(cells: pd.DataFrame, width: int, label: str, delimiter: str) -> None:
    for place, column in cells.items():
        if place >= width and (long := column.str.strip() != "").any():
            raise InputError(
                f"{label}, row {long.idxmax()}: more cells than the header has names. "
                f"Put values that hold {delimiter!r} in quotes, or name the extra column."
            )
        # Two stray quotes make one cell of all the rows between them.
        broken = column[column.str.contains("\n", regex=False)].astype(str)
        dated = broken.str.contains(r"[0-9][-/. ][0-9A-Za-z]+[-/. ,]+[0-9]")
        swallowed = dated & (broken.str.count(re.escape(delimiter)) >= width - 1)
        if swallowed.any():
            raise InputError(
                f"{label}, row {swallowed.idxmax()}: a stray quote runs on into the next rows. "
                "Remove it."
            )


def _all_cells(text: IO[str], delimiter: str, top: int, sample: list[list[str]]) -> pd.DataFrame:
    # The spare column catches rows with more cells than the header.
    places = range(max(map(len, sample)) + 1)
    # Labels repeat, so they take far less time and memory as categories. Amounts do not.
    amounts = {place for row in sample for place, cell in enumerate(row) if _AMOUNT.fullmatch(cell)}
    with pd.read_csv(
        text,
        sep=delimiter,
        names=places,
        skiprows=top,
        dtype={place: str if place in amounts else "category" for place in places},
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        chunksize=max(_CHUNK_CELLS // len(places), 2),
    ) as reader:
        chunks = list(reader)
    columns = {}
    for place in places:
        parts = [chunk.pop(place) for chunk in chunks]
        joined = pd.concat(parts).array if place in amounts else union_categoricals(parts)
        columns[place] = joined
    return pd.DataFrame(columns, copy=False)


def _open(path: Path, mode: str, **options: str) -> IO[Any]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, **options)


def _survey(path: Path, label: str, encoding: str | None) -> tuple[str, int]:
    """The file's encoding and number of lines, unless it is too large to read."""
    remedy = "Split it, or use Parquet."
    require_at_most(path.stat().st_size, MAX_FILE_BYTES, f"{label}, bytes", remedy)
    with _open(path, "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    require_at_most(len(data), MAX_FILE_BYTES, f"{label}, bytes", remedy)
    return encoding or decoded(data).original_encoding or "utf-8", data.count(b"\n")


def _first_rows(head: str, delimiter: str) -> list[list[str]]:
    lines = (line[: csv.field_size_limit()] + "\n" for line in head.split("\n")[:HEAD_ROWS])
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
