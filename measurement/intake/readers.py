"""Files to tables. No cell is interpreted here: `NO` and `01234` must stay as typed."""

import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from datetime import date
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from measurement.config.limits import MAX_FILE_BYTES, MAX_WORKBOOK_BYTES, require_at_most
from measurement.config.sources import Source
from measurement.errors import InputError, name_key, suggestion
from measurement.intake.table import HEAD_ROWS, Table, best_header, require_table_fits
from measurement.intake.text import decode
from measurement.names import clean_name

_CHUNK_CELLS = 2_000_000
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
            return _read_workbook(path, label, source.sheet, wanted)
        if suffix in (".parquet", ".pq"):
            with pq.ParquetFile(path) as file:
                require_table_fits(label, file.metadata.num_rows, file.metadata.num_columns)
                return [from_arrow(file.read(), label)]
        return [read_delimited(_utf8(path, label, source.encoding), label, wanted)]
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


def read_delimited(data: bytes, label: str, wanted: Collection[str]) -> Table:
    head = data[:1_000_000].decode(errors="ignore")
    layouts = {delimiter: _first_rows(head, delimiter) for delimiter in ",;\t|"}
    delimiter = max(layouts, key=lambda key: best_header(layouts[key], wanted)[0])
    rows = layouts[delimiter]
    if not any(map(any, rows)):
        raise InputError(f"{label} is empty. Export it again.")
    top = best_header(rows, wanted)[1]
    # The spare column catches rows with more cells than the header.
    width = max(map(len, rows[top:])) + 1
    require_table_fits(label, data.count(b"\n"), width - 1)
    try:
        with pd.read_csv(
            io.BytesIO(data),
            sep=delimiter,
            names=range(width),
            skiprows=top,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=max(_CHUNK_CELLS // width, 2),
        ) as chunks:
            cells = pd.concat(chunks, ignore_index=True).iloc[1:]
    except pd.errors.ParserError as error:
        reason = str(error).split("error: ")[-1].strip()
        raise InputError(f"{label}: {reason}. Look for a stray quote or separator.") from None
    cells.index += top + 1
    names = _names(rows[top])
    overflow = cells.iloc[:, len(names) :].apply(lambda column: column.str.strip() != "")
    if len(cells) and (long := overflow.any(axis=1)).any():
        raise InputError(
            f"{label}, row {long.idxmax()}: more cells than the header has names. "
            f"Put values that hold {delimiter!r} in quotes, or name the extra column."
        )
    return Table(label, cells.iloc[:, : len(names)].set_axis(names, axis=1), delimiter)


def _utf8(path: Path, label: str, encoding: str | None) -> bytes:
    remedy = "Split it, or use Parquet."
    require_at_most(path.stat().st_size, MAX_FILE_BYTES, f"{label}, bytes", remedy)
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            data = file.read(MAX_FILE_BYTES + 1)
        require_at_most(len(data), MAX_FILE_BYTES, f"{label}, bytes", remedy)
    else:
        data = path.read_bytes()
    try:
        data = (data.decode(encoding).removeprefix("\ufeff") if encoding else decode(data)).encode()
    except UnicodeError:
        raise InputError(f"{label} is not {encoding} text. Correct `encoding:`.") from None
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _first_rows(head: str, delimiter: str) -> list[list[str]]:
    lines = (line[: csv.field_size_limit()] + "\n" for line in head.split("\n")[:HEAD_ROWS])
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def _names(header: list[str]) -> list[str]:
    names = [clean_name(cell) for cell in header]
    return names[: max((place for place, name in enumerate(names, 1) if name), default=0)]


def _read_workbook(
    path: Path, label: str, chosen: str | None, wanted: Collection[str]
) -> list[Table]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    require_at_most(size, MAX_WORKBOOK_BYTES, f"{label}, unpacked bytes", "Save it as CSV.")
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
            picked = _pick_sheets(sheets, label, chosen, wanted)
            return [_read_sheet(sheet, f"{label} [{sheet.title}]", wanted) for sheet in picked]
        except (KeyError, SyntaxError) as error:
            raise OSError(f"not a whole workbook: {error}") from None


def _pick_sheets(sheets: list, label: str, chosen: str | None, wanted: Collection[str]) -> list:
    shown = [sheet for sheet in sheets if sheet.sheet_state == "visible" and any(_rows(sheet))]
    if not shown and not chosen:
        raise InputError(f"{label} is empty. Export it again.")
    if chosen:
        pattern = re.sub(r"[\[?]", r"[\g<0>]", name_key(chosen))
        named = [sheet for sheet in sheets if name_key(sheet.title) == name_key(chosen)]
        if picked := named or [s for s in shown if fnmatchcase(name_key(s.title), pattern)]:
            return picked
        hint = suggestion(chosen, [sheet.title for sheet in sheets])
        raise InputError(f"{label} has no sheet {chosen!r}. {hint}")
    scores = {
        sheet: best_header([row for _, row in islice(_rows(sheet), HEAD_ROWS)], wanted)[0]
        for sheet in shown
    }
    best = max(scores, key=scores.__getitem__)
    equals = [sheet.title for sheet in scores if scores[sheet][0] == scores[best][0] > 0]
    if len(equals) > 1:
        raise InputError(
            f"{label}: the sheets {', '.join(equals)} all look like the data. "
            'Name one with `sheet:`, or read them all with `sheet: "*"`.'
        )
    return [best]


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some writers state them wrongly
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if any(value is not None for value in row):
            yield number, [_cell_text(value) for value in row]


def _read_sheet(sheet: Any, label: str, wanted: Collection[str]) -> Table:
    rows = _rows(sheet)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise InputError(f"{label} is empty.")
    top = best_header([row for _, row in head], wanted)[1]
    names = _names(head[top][1])
    body = {number: row[: len(names)] for part in (head[top + 1 :], rows) for number, row in part}
    require_table_fits(label, len(body), len(names))
    cells = pd.DataFrame(list(body.values()), list(body)).reindex(columns=range(len(names)))
    return Table(label, cells.fillna("").astype(str).set_axis(names, axis=1))


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        # With an exponent, the point cannot be taken for a thousands separator.
        return f"{value:.0f}" if value.is_integer() else f"{value:.16e}"
    if isinstance(value, date):
        return value.isoformat()
    return "" if value is None else str(value)
