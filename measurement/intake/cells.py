"""A table's cells, typed column by column, with the rows that hold no data set aside."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from measurement.config.limits import FIRST_DATE, LAST_DATE
from measurement.errors import InputError, name_key, suggestion
from measurement.estimate import Array, Mask
from measurement.intake.dates import read_dates
from measurement.intake.findings import Findings, Severity
from measurement.intake.layout import Header, labels_in
from measurement.intake.locate import Located
from measurement.intake.numbers import Amounts, decimal_mark
from measurement.intake.table import Table
from measurement.names import clean_name

TOTAL = r"(grand |sub-? ?)?totals?|sum|summe|gesamt(summe|ergebnis)?|totale|totaal|合計"


@dataclass(frozen=True)
class Numbers:
    values: Array  # NaN where the cell is no number
    blank: Mask
    dash: Mask
    unknown: Mask  # n/a and the like
    currencies: Sequence[str] = ()

    @property
    def unreadable(self) -> Mask:
        return np.isnan(self.values) & ~(self.blank | self.dash | self.unknown)


class Cells:
    def __init__(self, table: Table, located: Located, findings: Findings) -> None:
        self.label, self.frame, self.delimiter = table.label, table.cells, table.delimiter
        self.located, self.findings = located, findings
        header = Header(table, located)
        for name, wanted in located.source.where.items():
            self._keep_where(header.find(name, "where"), wanted)

    def report(self, severity: Severity, column: str, rows: Mask, problem: str) -> None:
        if rows.any():
            self.findings.cells(severity, self.label, self.frame[column][rows], problem)

    def keep(self, rows: Mask) -> None:
        if not rows.all():
            self.frame = self.frame[rows]

    def require_rows(self) -> None:
        if self.frame.empty:
            raise InputError(f"{self.label} has a header but no data. Export it again.")

    def days(self, *columns: str) -> np.ndarray:
        """(column, row). The columns share one order of day and month."""
        joined = pd.concat([self.frame[column] for column in columns])
        try:
            return read_dates(joined, self.located.source).reshape(len(columns), -1)
        except InputError as error:
            raise self._ambiguous(error) from None

    def valid_days(self, column: str, days: np.ndarray) -> Mask:
        """Report the cells that are no dates, and tell which are."""
        self.report("fault", column, np.isnat(days), ", not a date. Write it as 2025-03-31.")
        far = (days < np.datetime64(FIRST_DATE)) | (days > np.datetime64(LAST_DATE))
        limits = f"{FIRST_DATE.year} to {LAST_DATE.year}"
        self.report("fault", column, far, f", outside the years {limits}. Is its year mistyped?")
        return ~np.isnat(days) & ~far

    def numbers(self, columns: Sequence[str]) -> dict[str, Numbers]:
        texts = {
            name: Amounts.of(self.frame[name])
            for name in columns
            if not pd.api.types.is_float_dtype(self.frame[name])
        }
        typed = self.delimiter is None and self.located.source.table is not None
        try:
            mark = self.located.source.decimal or decimal_mark(
                texts.values(), "," if typed else self.delimiter
            )
        except InputError as error:
            raise self._ambiguous(error) from None
        return {
            name: _from_text(texts[name], mark) if name in texts else _from_floats(self.frame[name])
            for name in columns
        }

    def set_aside(self, suspect: Mask, amounts: Sequence[str]) -> Mask:
        """Of the rows that lack a key, drop those that are blank, headings, notes or totals."""
        if not suspect.any():
            return ~suspect
        rows = self.frame[suspect].astype(str).fillna("").apply(lambda cells: cells.str.strip())
        blank = (rows == "").all(axis=1).to_numpy()
        heading = (rows.to_numpy() == rows.columns.to_numpy()).all(axis=1)
        wordy = ~_any_cell(rows[list(amounts)], r".*\d")
        total = _any_cell(rows, rf"({TOTAL})([\s:(].*)?$")
        if len(filled := np.flatnonzero(~blank & ~wordy & ~total)) == 1:
            total[filled[0]] = self._adds_up(rows.iloc[filled[0]], suspect, amounts)
        aside = blank | heading | wordy | total
        for row in rows[aside & ~blank].head(5).itertuples(name=None):
            text = clean_name(" ".join(row[1:]))[:60]
            self.findings.add("note", f"{self.label}, row {row[0]} is not data: {text!r}.")
        kept = ~suspect
        kept[np.flatnonzero(suspect)[~aside]] = True
        self.keep(kept)
        return kept

    def _adds_up(self, row: pd.Series, suspect: Mask, amounts: Sequence[str]) -> bool:
        """Whether a row without a label, below the data, is the sum of the data."""
        if suspect.all() or row.name < self.frame.index[~suspect][-1]:
            return False
        values = self.numbers(amounts)[amounts[0]].values
        stated = values[self.frame.index == row.name][0]
        return bool(np.isclose(stated, np.nansum(values[~suspect]), rtol=1e-4))

    def _keep_where(self, column: str, wanted: Sequence[str]) -> None:
        names = labels_in(self.frame[column])
        keys = {name_key(value) for value in wanted}
        rows = np.asarray(names.isin([name for name in names.categories if name_key(name) in keys]))
        if not rows.any():
            hint = suggestion(" ".join(wanted), filter(None, names.categories))
            raise InputError(f"{self.label}: `where` leaves no row of {column!r}. {hint}")
        if not rows.all():
            self.findings.add("note", f"{self.label}: `where` leaves out {(~rows).sum():,} rows.")
        self.keep(rows)

    def _ambiguous(self, error: InputError) -> InputError:
        return InputError(f"{self.label}: {error} under {self.located.setting}.")


def _any_cell(rows: pd.DataFrame, pattern: str) -> Mask:
    found = np.zeros(len(rows), bool)
    for _, cells in rows.items():
        found |= cells.str.match(re.compile(pattern, re.IGNORECASE)).to_numpy()
    return found


def _from_text(amounts: Amounts, mark: str) -> Numbers:
    blank, dash, unknown = map(amounts.rows_with, ("", "-", "?"))
    return Numbers(amounts.values(mark), blank, dash, unknown, amounts.currencies)


def _from_floats(column: pd.Series) -> Numbers:
    values, none = column.to_numpy(), np.zeros(len(column), bool)
    return Numbers(np.where(np.abs(values) < 1e100, values, np.nan), np.isnan(values), none, none)
