"""A table of KPI, spend, controls or organic activity, in the one long form that dbt reads."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from measurement.config.limits import MAX_LEVELS, require_at_most
from measurement.errors import InputError, name_key
from measurement.estimate import Array, Mask
from measurement.intake.cells import TOTAL, Cells, Numbers
from measurement.intake.dates import read_dates
from measurement.intake.findings import Findings
from measurement.intake.layout import ALL, Layout, Measure, labels_in, layout_of
from measurement.intake.locate import Located
from measurement.intake.table import Table
from measurement.names import clean_name

_NOT_A_NUMBER = ", not a number. Correct it."


def observations_in(
    table: Table, located: Located, findings: Findings
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Per column of amounts: its series (each distinct set of labels) and its rows."""
    if located.source.columns.get("date") == ALL:
        table, located = _dates_down(table, located)
    layout = layout_of(table, located)
    cells = Cells(table, located, findings)
    days = cells.days(layout.labels["date"])[0]
    days = days[cells.set_aside(np.isnat(days), layout.amount_columns)]
    cells.require_rows()
    dated = cells.valid_days(layout.labels["date"], days)
    numbers = cells.numbers(layout.amount_columns)
    _check_currency_signs(cells, layout, numbers)
    labels = _labels(cells, layout)
    for measure in layout.measures:
        values, levels = _values(cells, measure, numbers[measure.column])
        rows = pd.DataFrame({"row": cells.frame.index, "date": days, "value": values}, copy=False)
        for role, column in measure.extras.items():
            rows[role] = _extra(cells, role, column, numbers[column])
        own = labels if levels is None else labels.assign(level=levels)
        rows["series_id"], series = _distinct(own)
        fixed = {"geo": measure.geo, "name": measure.name}
        series = series.assign(**{key: name for key, name in fixed.items() if name})
        yield series.assign(column=measure.column), rows if dated.all() else rows[dated]


def _dates_down(table: Table, located: Located) -> tuple[Table, Located]:
    """A plan with one column per date, turned to one row per date."""
    source, names = located.source, table.cells.columns
    try:
        is_date = ~np.isnat(read_dates(pd.Series(names), source))
    except InputError as error:
        raise InputError(f"{table.label}: {error} under {located.setting}.") from None
    if not is_date.any() or names[is_date].has_duplicates:
        raise InputError(f'{table.label}: `date: "*"` needs a header of distinct dates.')
    labels = table.cells.loc[:, ~is_date & (names != "") & ~names.duplicated()].astype(str)
    labels = labels.drop(columns=["date", located.kind], errors="ignore")
    amounts = table.cells.loc[:, is_date].astype(str).fillna("")
    totals = labels.apply(lambda cells: cells.str.strip().str.fullmatch(TOTAL, case=False))
    keep = ~totals.any(axis=1) & (amounts != "").any(axis=1)
    long = amounts[keep].melt(var_name="date", value_name=located.kind, ignore_index=False)
    columns = {**source.columns, "date": ("date",), located.kind: (located.kind,)}
    blank_is_zero = source.blank_is_zero or located.kind == "spend"
    turned = source.override({"columns": columns, "blank_is_zero": blank_is_zero})
    return replace(table, cells=long.join(labels)), replace(located, source=turned)


def _labels(cells: Cells, layout: Layout) -> pd.DataFrame:
    source, frame = cells.located.source, cells.frame
    labels = pd.DataFrame(index=pd.RangeIndex(len(frame)))
    for role, key in (("geo", "geo"), ("channel", "name"), ("currency", "currency")):
        if role in layout.labels:
            labels[key] = labels_in(frame[layout.labels[role]])
        else:
            fixed = [clean_name(getattr(source, role) or "")]
            labels[key] = pd.Categorical.from_codes(np.zeros(len(frame), np.int8), fixed)
    for number, column in enumerate(layout.line_items):
        labels[f"item {number}" if number else "campaign"] = labels_in(frame[column])
    needed = {"currency": "Name its currency."}
    if cells.located.kind == "kpi":
        needed["geo"] = "Name its geo, or remove the row if it is a total."
    for role in needed.keys() & layout.labels.keys():
        if not (blank := (labels[role] == "").to_numpy()).all():
            cells.report("fault", layout.labels[role], blank, f". {needed[role]}")
    return labels


def _distinct(labels: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Each row's number among the distinct rows, and those rows."""
    ids = np.zeros(len(labels), np.int64)
    for _, column in labels.items():
        if len(column.cat.categories) > 1:
            ids = pd.factorize(ids * len(column.cat.categories) + column.cat.codes.to_numpy())[0]
    examples = np.zeros(ids.max() + 1, np.int64)
    examples[ids] = np.arange(len(ids))
    series = labels.iloc[examples].astype(str).reset_index(drop=True)
    items = [name for name in series if name.startswith("item ")]
    joined = series[items[0]].str.cat(series[items[1:]], sep="\n") if items else ""
    return ids.astype(np.int32), series.drop(columns=items).assign(
        line_item=joined, rows=np.bincount(ids)
    )


def _values(
    cells: Cells, measure: Measure, numbers: Numbers
) -> tuple[Array, pd.Categorical | None]:
    """The amounts, NaN for a gap; and for a categorical control, its levels."""
    kind, column = cells.located.kind, measure.column
    unreadable = numbers.unreadable
    if kind == "controls" and unreadable.any() and _is_categorical(cells, column, numbers):
        levels = labels_in(cells.frame[column])
        count = len({name_key(level) for level in levels.categories}) - 1
        remedy = "Group them, or list the controls with `columns: {values: [...]}`."
        require_at_most(count, MAX_LEVELS, f"{cells.label}, levels of {column!r}", remedy)
        return np.ones(len(levels)), levels
    cells.report("fault", column, unreadable, _NOT_A_NUMBER)
    # A cell at fault counts as 0, so that it is not also reported as a gap.
    zero: Mask = unreadable
    blank_is_zero = cells.located.source.blank_is_zero
    if kind in ("spend", "organic"):
        in_a_grid = bool(measure.name or measure.geo)
        if not blank_is_zero:
            unknown = numbers.unknown if in_a_grid else numbers.unknown | numbers.blank
            remedy = f"Fill it in, or set `blank_is_zero: true` under {cells.located.setting}."
            cells.report("fault", column, unknown, f". {remedy}")
        zero = np.isnan(numbers.values)
    elif blank_is_zero:
        zero = np.isnan(numbers.values)
    if kind == "organic":
        cells.report("fault", column, numbers.values < 0, ", below zero. Correct it.")
    return np.where(zero, 0.0, numbers.values), None


def _is_categorical(cells: Cells, column: str, numbers: Numbers) -> bool:
    """Words, and not numbers with a typo or a spreadsheet's error among them."""
    words = cells.frame[column][numbers.unreadable].astype(str)
    mostly_words = len(words) > np.isfinite(numbers.values).sum()
    return bool(mostly_words and not words.str.match(r"\W*\d[\d.,\s]*\w?$|#").any())


def _extra(cells: Cells, role: str, column: str, numbers: Numbers) -> Array:
    cells.report("fault", column, numbers.unreadable, _NOT_A_NUMBER)
    if role != "value_per_outcome":
        cells.report("fault", column, numbers.values < 0, ", below zero. Correct it.")
    return np.where(numbers.dash, 0.0, numbers.values)


def _check_currency_signs(cells: Cells, layout: Layout, numbers: dict[str, Numbers]) -> None:
    """A sign does not name a currency, as $ shows, but two different ones rule out a shared one."""
    if cells.located.kind not in ("kpi", "spend") or "currency" in layout.labels:
        return
    seen = {} if cells.located.source.currency else cells.findings.currency_signs
    before = len(seen)
    for measure in layout.measures:
        for sign in numbers[measure.column].currencies:
            seen.setdefault(sign, cells.label)
    if len(seen) > max(before, 1):
        cells.findings.add(
            "fault",
            f"{' and '.join(dict.fromkeys(seen.values()))}: amounts are in {' and '.join(seen)}. "
            "Give each source a `currency:` or a currency column, and rates in data/rates.csv.",
        )
