"""What a table's columns probably are, judged by their names and a sample of their cells."""

import re
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from measurement.config.sources import Source
from measurement.errors import InputError
from measurement.estimate import Mask
from measurement.intake.dates import read_dates
from measurement.intake.numbers import Amounts
from measurement.intake.table import Table
from measurement.names import LINE_ITEM, column_key

_SAMPLE_ROWS = 5_000
# Likelier names come first.
NAMES = {
    "date": "date|day|week|time|reporting starts|month|period|dt|datum|year",
    "geo": "geo|dma|market|location|city|metro|region|state|province|territory|bundesland|area"
    "|county|country",
    "channel": "channel|medium|media|source",
    "currency": "currency",
    "kpi": "kpi|revenue|sales|gmv|turnover|umsatz|response|conversions|orders|bookings|signups|y",
    "population": "population",
}
_COUNTS = r"\b(conversions|orders|bookings|signups|units)\b"
_RATIO = r"\b(per|avg|average|rate|share|cpc|cpm|id)\b|/|%"
_MARKS = {
    "spend": r"(?i:spend|spent|costs?|kosten|investment|mdsp)|(?<=_)S$",
    "impressions": r"(?i:impressions?|impr\.?|imps|mdip)|(?<=_)I$",
    "reach": r"(?i:reach)",
    "frequency": r"(?i:frequency)",
}
_CONTROL = r"control|price|promo|discount|holiday|temperature|weather|competitor|events"
_MEDIA_FILE = r"spend|cost|media|\b(tv|radio|ooh|print|offline|ads)\b"


@dataclass
class Guess:
    """Settings for each table that one file seems to hold, and what the user should confirm."""

    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    is_count: bool = False
    places: frozenset[str] = frozenset()  # the names in its geo column


class Guesser:
    def __init__(self, table: Table, stem: str, places: frozenset[str] = frozenset()) -> None:
        """`places` are other files' geos, by which a column of any name is known for the geo."""
        self.places = places
        names = table.cells.columns
        self.cells = table.cells.loc[:, (names != "") & ~names.duplicated()]
        self.sample = self.cells.head(_SAMPLE_ROWS)
        self.stem = column_key(re.sub(r"[\d\W]+", " ", stem)) or stem
        self.free = list(self.sample.columns)
        self.numeric = [name for name in self.free if _is_numeric(self.sample[name])]
        self.guess = Guess()

    def _is_lookup(self) -> bool:
        """Recognise the tables that are no time series, by their default columns."""
        keys = {column_key(name) for name in self.free}
        needs = {"events": {"name", "start"}, "rates": {"currency", "rate"}}
        for kind in (kind for kind in needs if needs[kind] <= keys):
            self.guess.tables[kind] = {}
        return bool(self.guess.tables)

    def run(self, *, wants_kpi: bool, insist: bool = False) -> Guess:
        if self._is_lookup():
            return self.guess
        date = self._date()
        geo = self._geo()
        keys = {"date": date} | ({"geo": geo} if geo else {})
        if geo and (population := self._take("population", self.numeric)):
            self.guess.tables["geos"] = {"columns": {"geo": geo, "population": population}}
        if date:
            by_line = self._spend(keys)
            if wants_kpi and not by_line:
                self._kpi(keys, insist)
            if not by_line:
                self._controls(keys)
            if re.search(r"\bend(ing|s)?\b", column_key(date)):
                for kind in self.guess.tables.keys() - {"geos"}:
                    self.guess.tables[kind]["date_label"] = "end"
        elif not self.guess.tables:
            self.guess.remarks.append("no column of dates was found")
        if self.free:
            self.guess.remarks.append(f"not used: {', '.join(map(repr, self.free[:30]))}")
        return self.guess

    def _date(self) -> str | None:
        headers = _are_dates(pd.Series(self.free, dtype=str))
        if headers.sum() >= 3:
            self.free = list(compress(self.free, ~headers))
            return "*"
        spelt = self._dated([name for name in self.free if name not in self.numeric])
        chosen = self._take("date", spelt) or (self._use(spelt[0]) if spelt else None)
        # Amounts can pass for years or serial numbers, so a column of those needs a date's name.
        chosen = chosen or self._take("date", self._dated(_named("date", self.free)))
        try:
            if chosen:
                read_dates(self.cells[chosen], Source())
        except InputError as error:
            self.guess.remarks.append(str(error))
        return chosen

    def _geo(self) -> str | None:
        varying = [name for name in self.free if self._varies(name)]
        words = (name for name in varying if name not in self.numeric)
        alike = (self._use(name) for name in words if self._holds_places(name))
        if chosen := self._take("geo", varying) or next(alike, None):
            self.guess.places = self._names_in(chosen)
        return chosen

    def _holds_places(self, column: str) -> bool:
        """A third is enough: platforms translate some names, and leave out small places."""
        names = self._names_in(column)
        return len(names & self.places) >= max(2, len(names) / 3)

    def _names_in(self, column: str) -> frozenset[str]:
        return frozenset(map(column_key, self.cells[column].dropna().unique())) - {""}

    def _dated(self, names: list[str]) -> list[str]:
        filled = {name: self.sample[name][self.sample[name] != ""] for name in names}
        return [
            name for name, cells in filled.items() if _are_dates(cells).sum() > 0.8 * len(cells)
        ]

    def _spend(self, keys: dict[str, Any]) -> bool:
        """Tells whether rows are channels or campaigns, as in an ad platform's export."""
        marked = {role: self._marked(role) for role in _MARKS}
        if not marked["spend"] and re.search(_MEDIA_FILE, self.stem):
            rest = [name for name in self._amounts() if not re.match(r"(?i)total|grp", name)]
            marked["spend"] = {name: name for name in rest}
        if not marked["spend"] and keys["date"] != "*":
            return False
        words = [name for name in self.free if name not in self.numeric]
        channel = self._take("channel", words)
        items = [self._use(name) for name in words if LINE_ITEM.fullmatch(column_key(name))]
        columns = keys | ({"channel": channel} if channel else {})
        source: dict[str, Any] = {"columns": columns}
        if currency := self._take("currency", words):
            columns["currency"] = currency
        if len(marked["spend"]) > 1 and not (channel or items):
            for role, found in marked.items():
                if paired := {key: found[key] for key in marked["spend"] if key in found}:
                    columns[role] = {key: self._use(name) for key, name in paired.items()}
            self.guess.remarks.append(
                'each column is a channel: `channels: {NAME: "*"}` joins them'
            )
        else:
            firsts = {role: next(iter(found.values())) for role, found in marked.items() if found}
            columns |= {role: self._use(name) for role, name in firsts.items()}
            if not channel:
                source["channel"] = re.sub(r" ?\b(spend|costs?|export)\b", "", self.stem) or "media"
                self.guess.remarks.append("all its spend is one channel: rename or split it")
        self.guess.tables["spend"] = source
        return bool(channel or items) or keys["date"] == "*"

    def _kpi(self, keys: dict[str, Any], insist: bool) -> None:
        amounts = [name for name in self._amounts() if not re.search(_CONTROL, name.lower())]
        kpi = self._take("kpi", amounts)
        if not kpi and insist and amounts:
            kpi = self._use(max(amounts, key=lambda name: _size(self.sample[name])))
            self.guess.remarks.append(f"{kpi!r} is taken for the KPI only because it is largest")
        if not kpi:
            return
        columns = keys | {"kpi": kpi}
        self.guess.is_count = bool(re.search(_COUNTS, column_key(kpi)))
        values = [name for name in self.free if re.search("(revenue|value) per", column_key(name))]
        if values and self.guess.is_count:
            columns["value_per_outcome"] = self._use(values[0])
        self.guess.tables["kpi"] = {"columns": columns}
        if self.cells[list(keys.values())].duplicated().mean() > 0.3:
            self.guess.tables["kpi"]["duplicates"] = "sum"
            self.guess.remarks.append(
                "it has several rows per date and geo, which are added up"
                if "geo" in keys
                else "NO GEO COLUMN WAS FOUND, so each date's rows are added up to a national KPI, "
                "which allows no geo test. If a column holds places, add `geo: ITS NAME` to "
                "`columns` and delete `duplicates`"
            )

    def _controls(self, keys: dict[str, Any]) -> None:
        organic = [name for name in self.numeric if name in self.free and "organic" in name.lower()]
        named = [name for name in self.free if re.search(_CONTROL, name.lower())]
        alone = not self.guess.tables and re.search(_CONTROL, self.stem)
        for kind, names in (("organic", organic), ("controls", self.free if alone else named)):
            if values := [self._use(name) for name in list(names) if name in self.free]:
                self.guess.tables[kind] = {"columns": keys | {"values": values}}

    def _marked(self, role: str) -> dict[str, str]:
        """Channel to column, for the columns whose names bear the role's mark."""
        mark = re.compile(rf"(?<![^\W_])({_MARKS[role]})(?![^\W\d_])")
        found = (name for name in self._amounts() if mark.search(name))
        channels = {mark.sub("", name).strip(" _-.") or name: name for name in found}
        return {key: name for key, name in channels.items() if key.lower() != "total"} or channels

    def _amounts(self) -> list[str]:
        free = (name for name in self.numeric if name in self.free)
        return [name for name in free if not re.search(_RATIO, column_key(name))]

    def _take(self, role: str, among: list[str]) -> str | None:
        free = [name for name in among if name in self.free]
        return next(map(self._use, _named(role, free)), None)

    def _use(self, name: str) -> str:
        if name in self.free:
            self.free.remove(name)
        return name

    def _varies(self, name: str) -> bool:
        return column_key(name) == "geo" or self.cells[name].nunique() > 1


def _named(role: str, columns: list[str]) -> list[str]:
    """The columns whose names suit the role, the likeliest first."""
    by_key, words = {column_key(name): name for name in columns}, NAMES[role].split("|")
    exact = [by_key[word] for word in words if word in by_key]
    partial = [by_key[key] for word in words for key in by_key if word in re.split(r"\W+", key)]
    return exact + partial


def _is_numeric(column: pd.Series) -> bool:
    amounts = Amounts.of(column.dropna().astype(str))
    filled = ~amounts.rows_with("", "-", "?")
    numbers = np.isfinite(amounts.values(".")) | np.isfinite(amounts.values(","))
    return bool(filled.any() and numbers[filled].mean() > 0.8)


def _size(column: pd.Series) -> float:
    return float(np.nansum(np.abs(Amounts.of(column.dropna().astype(str)).values("."))))


def _are_dates(cells: pd.Series) -> Mask:
    """With the day or the month first, whichever makes more of them dates."""
    if not cells.astype(str).str.contains(r"\d").any():
        return np.zeros(len(cells), bool)
    orders = (Source(date_order="day_first"), Source(date_order="month_first"))
    return max((~np.isnat(read_dates(cells, order)) for order in orders), key=np.sum)
