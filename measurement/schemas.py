"""The long tables that enter the statistics, and what each of their columns must hold."""

import re

import numpy as np
import pandas as pd
import pandera.pandas as pa
from pandera.errors import SchemaErrors

from measurement.config.limits import FIRST_DATE, LAST_DATE
from measurement.errors import InputError, name_key, suggestion
from measurement.names import clean_name, listed

_ISO_DAY = re.compile(r"\d{4}(-\d\d?(-\d\d?)?)?(?=$|[T ])")
_FINITE = pa.Check(np.isfinite, error="a finite number")
_DATE = pa.Column(
    checks=pa.Check.in_range(
        pd.Timestamp(FIRST_DATE),
        pd.Timestamp(LAST_DATE),
        error=f"a date from {FIRST_DATE.year} to {LAST_DATE.year}",
    )
)
_AMOUNT = pa.Column(float, _FINITE, coerce=True)
_GEO = pa.Column(required=False)
_GEO_OR_NATIONAL = pa.Column(required=False, nullable=True)
_EXPOSURE = pa.Column(
    float,
    [_FINITE, pa.Check.ge(0, error="zero or more")],
    coerce=True,
    required=False,
    nullable=True,
)

SCHEMAS = {
    "kpi": pa.DataFrameSchema(
        {
            "date": _DATE,
            "geo": _GEO,
            "kpi": _AMOUNT,
            "value_per_outcome": pa.Column(float, _FINITE, coerce=True, required=False),
        }
    ),
    "spend": pa.DataFrameSchema(
        {
            "date": _DATE,
            "geo": _GEO_OR_NATIONAL,
            "channel": pa.Column(),
            "spend": _AMOUNT,
            "impressions": _EXPOSURE,
            "reach": _EXPOSURE,
            "frequency": _EXPOSURE,
        }
    ),
    "controls": pa.DataFrameSchema({"date": _DATE, "geo": _GEO_OR_NATIONAL}),
    "organic": pa.DataFrameSchema({"date": _DATE, "geo": _GEO_OR_NATIONAL}),
    "geos": pa.DataFrameSchema(
        {
            "geo": pa.Column(),
            "population": pa.Column(
                float, [_FINITE, pa.Check.gt(0, error="above zero")], coerce=True
            ),
        }
    ),
    "events": pa.DataFrameSchema(
        {"name": pa.Column(), "start": _DATE, "end": _DATE, "geo": _GEO_OR_NATIONAL}
    ),
}


def validated(frame: pd.DataFrame, table: str) -> pd.DataFrame:
    """A copy with standard column names, days as timestamps and names as categories."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{table} must be a pandas DataFrame, not a {type(frame).__name__}.")
    schema = SCHEMAS[table]
    frame = _with_standard_columns(frame, table)
    for column in schema.columns.keys() & frame.columns:
        if column in ("date", "start", "end"):
            frame[column] = _days(frame[column], table)
        elif column in ("geo", "channel", "name"):
            frame[column] = names_of(frame[column])
    try:
        return schema.validate(frame, lazy=True, inplace=True)
    except SchemaErrors as errors:
        raise InputError(_explain(errors.failure_cases, table)) from None


def names_of(column: pd.Series) -> pd.Categorical:
    """One category per name, spelt as it first appears. A blank is missing."""
    codes, values = pd.factorize(column, sort=isinstance(column.dtype, pd.CategoricalDtype))
    # A column of numbered geos turns to floats once one of them is missing.
    names = [
        clean_name(int(value) if isinstance(value, float) and value.is_integer() else value)
        for value in values
    ]
    merged, _ = pd.factorize(np.array([name_key(name) or None for name in names], dtype=object))
    spellings = dict(zip(merged[::-1], names[::-1], strict=True))
    categories = pd.Index([spellings[code] for code in range(merged.max(initial=-1) + 1)])
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], categories)


def _with_standard_columns(frame: pd.DataFrame, table: str) -> pd.DataFrame:
    columns = SCHEMAS[table].columns
    if columns.keys() & set(frame.index.names) - set(frame.columns):
        frame = frame.reset_index()
    frame = frame.rename(
        columns=lambda name: name_key(name) if name_key(name) in columns else clean_name(name)
    )
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{table} has two columns named {repeated!r}. Keep one.")
    if missing := [name for name in columns if columns[name].required and name not in frame]:
        others = [name for name in frame if name not in columns]
        raise InputError(
            " ".join(
                f"{table} has no column {name!r}. {suggestion(name, others or frame.columns)}"
                for name in missing
            )
        )
    return frame


def _days(column: pd.Series, table: str) -> np.ndarray:
    """The calendar day of each value, in its own time zone. Only ISO text is unambiguous."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return column.dt.tz_localize(None).to_numpy("datetime64[D]").astype("datetime64[us]")
    if isinstance(column.dtype, pd.PeriodDtype):
        return _days(column.dt.start_time, table)
    codes, values = pd.factorize(column)
    found = [_ISO_DAY.match(str(value).strip().replace("/", "-")) for value in values]
    days = pd.to_datetime([day and day[0] for day in found], format="ISO8601", errors="coerce")
    if days.hasnans:
        bad = int(days.isna().argmax())
        raise InputError(
            f"{table}, row {column.index[(codes == bad).argmax()]}: {column.name} is "
            f"{str(values[bad])!r}. Write dates as 2025-03-31, or pass timestamps."
        )
    return np.append(days.to_numpy("datetime64[us]"), np.datetime64("NaT"))[codes]


def _explain(failures: pd.DataFrame, table: str) -> str:
    lines = []
    failures = failures.dropna(subset="index").drop_duplicates(["column", "index"])
    for (column, check), cases in failures.groupby(["column", "check"], sort=False):
        rows = f"{table}, row {listed(cases['index'], len(cases))}"
        if check == "not_nullable":
            lines.append(f"{rows}: {column} is missing. Fill it in.")
        else:
            wanted = "a number" if "dtype" in str(check) else check
            value = str(cases["failure_case"].iloc[0])
            lines.append(f"{rows}: {column} must be {wanted}, not {value!r}.")
    return "\n".join(lines) or f"{table}: amounts must be numbers."
