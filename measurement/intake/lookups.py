"""The small tables beside the time series: populations, regions, events and exchange rates."""

import numpy as np
import pandas as pd

from measurement.config.sources import COLUMNS
from measurement.errors import name_key
from measurement.intake.cells import Cells
from measurement.intake.findings import Findings
from measurement.intake.layout import Header, labels_in
from measurement.intake.locate import Located
from measurement.intake.table import Table

_OPTIONAL = {("events", "geo"), ("events", "end"), ("rates", "date")}
_KEYS = {"geos": ["geo"], "regions": ["geo"], "rates": ["currency", "date"]}


def lookup_in(table: Table, located: Located, findings: Findings) -> pd.DataFrame:
    """The table with standard columns and `row`. A row that is only repeated counts once."""
    kind, header = located.kind, Header(table, located)
    found = {
        role: header.one(role, required=(kind, role) not in _OPTIONAL) for role in COLUMNS[kind]
    }
    columns = {role: name for role, name in found.items() if name}
    cells = Cells(table, located, findings)
    key, *others = (name for role, name in columns.items() if (kind, role) not in _OPTIONAL)
    if kind != "regions":
        amounts = cells.frame[others[0]].astype(str).fillna("")
        unnamed = np.asarray(labels_in(cells.frame[key]) == "")
        repeated = (amounts.str.strip() == others[0]).to_numpy()
        cells.set_aside(unnamed | repeated, others)
    else:
        cells.keep(np.asarray(labels_in(cells.frame[key]) != ""))
    typed = pd.DataFrame({"row": cells.frame.index})
    for role, name in columns.items():
        if role in ("population", "rate"):
            typed[role] = cells.numbers([name])[name].values
            bad = ~(typed[role] > 0).to_numpy()
            cells.report("fault", name, bad, ", not a number above zero. Correct it.")
            typed.loc[bad, role] = 1.0
        elif role not in ("date", "start", "end"):
            typed[role] = labels_in(cells.frame[name]).astype(str)
            if (kind, role) not in _OPTIONAL:
                cells.report("fault", name, (typed[role] == "").to_numpy(), ". Fill it in.")
    _add_dates(cells, columns, typed)
    return _without_repeats(cells, typed, key)


def _add_dates(cells: Cells, columns: dict[str, str], typed: pd.DataFrame) -> None:
    roles = [role for role in ("date", "start", "end") if role in columns]
    if not roles or typed.empty:
        return
    for role, days in zip(roles, cells.days(*(columns[role] for role in roles)), strict=True):
        if role == "end":  # an event without an end lasts one day
            blank = np.asarray(labels_in(cells.frame[columns[role]]) == "")
            days = np.where(blank, typed["start"], days)
            early = (days < typed["start"]).to_numpy()
            cells.report("fault", columns[role], early, ", before its start. Correct it.")
        cells.valid_days(columns[role], days)
        typed[role] = days


def _without_repeats(cells: Cells, typed: pd.DataFrame, key: str) -> pd.DataFrame:
    plain = typed.drop(columns="row")
    for role in plain.columns.intersection(["geo", "region", "currency"]):
        plain[role] = plain[role].map({name: name_key(name) for name in plain[role].unique()})
    first = ~plain.duplicated().to_numpy()
    if keys := [role for role in _KEYS.get(cells.located.kind, []) if role in plain]:
        clash = first & plain.duplicated(keys).to_numpy()
        cells.report("fault", key, clash, ", a duplicate with another value. Keep one.")
        first &= ~clash
    return typed[first]
