"""Which of a table's columns play which part, in long and in wide layouts."""

import re
from dataclasses import dataclass, field

import pandas as pd

from measurement.config.sources import COLUMNS, Source
from measurement.errors import InputError, name_key, suggestion
from measurement.intake.locate import Located
from measurement.intake.table import Table
from measurement.names import LINE_ITEM, clean_name, column_key

EXTRAS = ("impressions", "reach", "frequency", "value_per_outcome")
ALL = ("*",)


@dataclass(frozen=True)
class Measure:
    """A column of amounts. In a wide layout, its header also names its channel or geo."""

    column: str
    name: str | None = None
    geo: str | None = None
    extras: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    labels: dict[str, str]  # date, geo, channel, currency: those that the table has
    line_items: list[str]
    measures: list[Measure]

    @property
    def amount_columns(self) -> list[str]:
        used = (name for item in self.measures for name in (item.column, *item.extras.values()))
        return list(dict.fromkeys(used))


class Header:
    """Finds columns by the mapping, or by their default names."""

    def __init__(self, table: Table, located: Located) -> None:
        self.table, self.located = table, located
        self.names = [name for name in table.cells.columns if name]
        self.by_key: dict[str, list[str]] = {}
        for name in self.names:
            self.by_key.setdefault(column_key(name), []).append(name)

    def one(self, role: str, *, required: bool = False) -> str | None:
        spec = self.located.source.columns.get(role)
        if spec is not None and (isinstance(spec, dict) or len(spec) > 1):
            raise InputError(f"{self.located.setting}: columns.{role} must be one column.")
        if spec == () or not (spec or required or column_key(role) in self.by_key):
            return None
        return self.find(spec[0] if spec else role, role)

    def many(self, role: str, taken: list[str]) -> dict[str, str]:
        """Name to column. A pattern's name is the part that its * matched."""
        spec = self.located.source.columns.get(role, ALL)
        if isinstance(spec, dict):
            return {clean_name(name): self.find(column, role) for name, column in spec.items()}
        found: dict[str, str] = {}
        for item in spec:
            if "*" not in item or column_key(item) in self.by_key:
                found[self.find(item, role)] = self.find(item, role)
                continue
            parts = map(re.escape, clean_name(item).split("*"))
            pattern = re.compile("(.*)".join(parts), re.IGNORECASE)
            matches = [pattern.fullmatch(name) for name in self.names if name not in taken]
            if not any(matches):
                raise InputError(self._absent(item, role))
            for match in filter(None, matches):
                name = match[0] if role == "values" else clean_name(" ".join(match.groups()))
                found[name or match[0]] = self.find(match[0], role)
        return found

    def is_wide(self, role: str) -> bool:
        spec = self.located.source.columns.get(role, (role,))
        if isinstance(spec, dict) or len(spec) != 1:
            return bool(spec)
        return "*" in spec[0] and column_key(spec[0]) not in self.by_key

    def find(self, name: str, role: str) -> str:
        found = self.by_key.get(column_key(name), [])
        if len(found) > 1:
            raise InputError(f"{self.table.label} has two columns named {name!r}. Keep one.")
        if not found:
            raise InputError(self._absent(name, role))
        return found[0]

    def _absent(self, name: str, role: str) -> str:
        known = [other[:40] for other in self.names]
        return (
            f"{self.table.label} has no column {name!r}. {suggestion(name, known)} Add it, or "
            f"name yours with `columns: {{{role}: ...}}` under {self.located.setting}."
        )


def wanted_names(kind: str, source: Source) -> set[str]:
    """The column names by which a header row can be told from a title."""
    specs = [source.columns.get(role, (role,)) for role in COLUMNS[kind]]
    names = (spec.values() if isinstance(spec, dict) else spec for spec in specs)
    return {column_key(name) for group in names for name in group}


def layout_of(table: Table, located: Located) -> Layout:
    header, kind, source = Header(table, located), located.kind, located.source
    roles = [role for role in ("date", "geo", "channel", "currency") if role in COLUMNS[kind]]
    # A value set for the whole source stands in for its column.
    roles = [role for role in roles if role in source.columns or not getattr(source, role, None)]
    found = {role: header.one(role, required=role == "date") for role in roles}
    labels = {role: name for role, name in found.items() if name}
    items = _line_items(header, list(labels.values())) if kind == "spend" else []
    taken = [*labels.values(), *items]
    if kind in ("controls", "organic"):
        named = header.many("values", taken)
        return Layout(labels, items, [Measure(column, name) for name, column in named.items()])
    extras = [role for role in EXTRAS if role in COLUMNS[kind]]
    if header.is_wide(kind):
        by_geo = kind == "kpi" or bool(source.channel or "channel" in labels)
        return Layout(labels, items, _wide(header, taken, extras, by_geo and "geo" not in labels))
    if kind == "spend" and not (source.channel or source.channels or "channel" in labels):
        header.find("channel", "channel")
    given = {role: name for role in extras if (name := header.one(role))}
    return Layout(labels, items, [Measure(header.one(kind, required=True) or "", extras=given)])


def _line_items(header: Header, taken: list[str]) -> list[str]:
    """Campaigns and the like. Rules read the first; all of them tell rows apart."""
    mapped = "campaign" in header.located.source.columns
    chosen = list(header.many("campaign", taken).values()) if mapped else []
    usual = [name for name in header.names if LINE_ITEM.fullmatch(column_key(name))]
    usual.sort(key=lambda name: column_key(name) not in ("campaign", "campaign name"))
    usual = [header.find(name, "campaign") for name in usual]
    return [name for name in dict.fromkeys(chosen + usual) if name not in taken]


def _wide(header: Header, taken: list[str], extras: list[str], by_geo: bool) -> list[Measure]:
    mapped = header.located.source.columns
    beside = {role: header.many(role, taken) for role in extras if role in mapped}
    taken = taken + [column for found in beside.values() for column in found.values()]
    measures = []
    for name, column in header.many(header.located.kind, taken).items():
        own = {
            role: extra
            for role, found in beside.items()
            for other, extra in found.items()
            if name_key(other) == name_key(name)
        }
        measures.append(Measure(column, None if by_geo else name, name if by_geo else None, own))
    for role, found in beside.items():
        if found and not any(role in measure.extras for measure in measures):
            raise InputError(
                f"{header.table.label}: no {role} column is named like an amount's. Pair them, "
                f"as in `{role}: {{{measures[0].name or measures[0].geo}: {next(iter(found))}}}`."
            )
    return measures


def labels_in(column: pd.Series) -> pd.Categorical:
    """A column of names, cleaned. Blank cells are the name ""."""
    codes, values = pd.factorize(column)
    names = [clean_name(f"{value:.15g}" if isinstance(value, float) else value) for value in values]
    # Numbered geos are exported as 501.0 once one of them is blank.
    whole = pd.Index([*names, ""], dtype=str).str.replace(r"^([0-9]+)\.0$", r"\1", regex=True)
    merged, distinct = pd.factorize(whole)
    return pd.Categorical.from_codes(merged[codes], distinct)
