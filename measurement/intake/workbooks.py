"""Excel workbooks to tables."""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from datetime import date
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import load_workbook

from measurement.config.limits import MAX_WORKBOOK_BYTES, require_at_most
from measurement.errors import InputError, name_key, suggestion
from measurement.intake.table import HEAD_ROWS, Table, best_header, header_names, require_table_fits


def read_workbook(
    path: Path, label: str, chosen: str | None, wanted: Collection[str]
) -> list[Table]:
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
    names = header_names(head[top][1])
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
