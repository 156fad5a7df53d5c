"""A plan that the user wrote, read as forgivingly as their other files."""

from pathlib import Path

import pandas as pd

from measurement.config.sources import Source
from measurement.errors import InputError, name_key
from measurement.intake.dates import read_dates
from measurement.intake.numbers import Amounts, decimal_mark
from measurement.intake.readers import read_file

AMOUNTS = ("spend", "planned")


def read_plan(path: Path) -> pd.DataFrame:
    """Columns channel and spend, and optionally geo and date. An edited `plan.csv` serves."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    table = read_file(path, str(path), Source(), ("channel", *AMOUNTS))[0]
    cells = table.cells.rename(columns=name_key).filter(["date", "geo", "channel", *AMOUNTS])
    cells = cells[(cells.fillna("") != "").any(axis=1)]
    for name in cells:
        if name == "date":
            cells[name] = read_dates(cells[name], Source())
        elif name not in AMOUNTS:
            # Our own tables put a quote before names that a spreadsheet would compute.
            cells[name] = cells[name].astype(str).str.replace(r"^'([=+@-])", r"\1", regex=True)
        elif not pd.api.types.is_float_dtype(cells[name]):
            amounts = Amounts.of(cells[name])
            cells[name] = amounts.values(decimal_mark([amounts], table.delimiter))
    return cells
