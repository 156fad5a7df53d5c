"""A user's table as it was read, and the finding of its header."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from measurement.config.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, require_at_most
from measurement.names import clean_name, column_key

HEAD_ROWS = 100  # how far down a header is looked for


@dataclass(frozen=True)
class Table:
    """Cells are text, or numbers where the format has types. The index is the row's number."""

    label: str
    cells: pd.DataFrame
    delimiter: str | None = None


def best_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[tuple, int]:
    """The score and position of the row that holds most wanted names, or else most cells."""

    def score(row: Sequence[str]) -> tuple[int, int]:
        names = {column_key(cell) for cell in row} - {""}
        words = sum(any(map(str.isalpha, name)) for name in names)
        return len(names.intersection(wanted)), words

    scores = [score(row) for row in rows] or [(0, 0)]
    return max(scores), scores.index(max(scores))


def require_table_fits(label: str, rows: int, columns: int) -> None:
    require_at_most(rows, MAX_ROWS, f"{label}, rows", "Sum the rows by day, geo and channel.")
    require_at_most(columns, MAX_COLUMNS, f"{label}, columns", "Use one row per date and geo.")
    require_at_most(rows * columns, 2 * MAX_CELLS, f"{label}, cells", "Export fewer columns.")


def header_names(header: list[str]) -> list[str]:
    names = [clean_name(cell) for cell in header]
    return names[: max((place for place, name in enumerate(names, 1) if name), default=0)]
