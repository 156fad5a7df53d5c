"""Amounts as people write them. The decimal mark is settled once, by all of a file's amounts."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from measurement.errors import InputError
from measurement.estimate import Array, Mask

_EXPONENT = r"[-+]?[0-9]+([.,][0-9]+)?[eE][-+]?[0-9]+"
_FORMS = {
    ".": r"-?(([0-9]+|[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3})(\.[0-9]*)?|\.[0-9]+)",
    ",": r"-?(([0-9]+|[1-9][0-9]{0,2}(\.[0-9]{3})+)(,[0-9]*)?|,[0-9]+)",
}
_UNIT = r"[^0-9\s.,()+-]+\.?"
_DRESSED = re.compile(
    rf"(?P<before>[-+(\s]*)(?P<prefix>{_UNIT})?(?P<between>[-+(\s]*)"
    rf"(?P<digits>[0-9]{{1,3}}([ '\u2019][0-9]{{3}})+([.,][0-9]*)?|[0-9.,]+|-+)"
    rf"(?P<after>[-)\s]*)(?P<suffix>{_UNIT})?(?P<last>[)\s]*)"
)
_DASHES = str.maketrans(dict.fromkeys("\u2212\u2013\u2014", "-"))
_SIGN_WORDS = ("kr", "kr.", "zł", "Kč", "Ft", "lei", "Fr.", "Rs", "Rs.", "Rp", "R", "円", "元", "%")
_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥"}
_SAMPLE = 20_000
_UNKNOWN = ("na", "n/a", "#n/a", "nan", "null", "none")


@dataclass(frozen=True)
class Amounts:
    """One column's values, without their currency signs, brackets and spaces."""

    codes: NDArray[np.intp]
    digits: pd.Series
    units: pd.Series
    has_point_form: pd.Series  # most values do, and then need no other pass

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        sample = column.iloc[:_SAMPLE]
        if len(column) > _SAMPLE and sample.nunique() > 0.9 * _SAMPLE:
            codes, values = np.arange(len(column)), column.array
        else:
            codes, values = pd.factorize(column)
        digits = pd.Series(values).astype(str)
        has_point_form = digits.str.fullmatch(_FORMS["."])
        rest = digits[~has_point_form]
        dressed = rest[~rest.str.fullmatch(rf"-?[0-9.,]+|{_EXPONENT}")]
        bare = pd.DataFrame(map(_undress, dressed), dressed.index, ["digits", "unit"], dtype=str)
        if len(bare):
            digits[bare.index] = bare["digits"]
            has_point_form[bare.index] = bare["digits"].str.fullmatch(_FORMS["."])
        return cls(codes, digits, bare["unit"], has_point_form)

    @property
    def currencies(self) -> list[str]:
        """The currency signs that were seen, with the commonest codes turned to theirs."""
        units = set(self.units.unique()) - {"", "%"}
        return sorted({_SIGNS.get(unit.upper(), unit) for unit in units})

    def values(self, mark: str) -> Array:
        """Each row's number, or NaN."""
        if mark == ".":
            valid, plain = self.has_point_form, self.digits.str.replace(",", "")
        else:
            valid = self.digits.str.fullmatch(_FORMS[","])
            plain = self.digits.str.replace(".", "").str.replace(",", ".")
        numbers = np.full(len(plain), np.nan)
        numbers[valid] = plain[valid].astype("float64[pyarrow]")
        rest = self.digits[~valid]
        powers = rest[rest.str.fullmatch(_EXPONENT)]
        numbers[powers.index] = powers.str.replace(",", ".").astype("float64[pyarrow]")
        numbers[self.units.index[self.units == "%"]] /= 100
        return np.where(np.abs(numbers) < 1e100, numbers, np.nan)[self.codes]

    def rows_with(self, *texts: str) -> Mask:
        """Which rows hold one of these marks, which are no numbers."""
        rest, found = self.digits[~self.has_point_form], np.zeros(len(self.digits), bool)
        found[rest.index[rest.isin(texts)]] = True
        return found[self.codes]


def decimal_mark(columns: Collection[Amounts], delimiter: str | None) -> str:
    """The mark under which more values are numbers. Raises if 1.234 could be either."""
    if not columns:
        return "."
    digits = pd.concat([column.digits for column in columns], ignore_index=True)
    point = pd.concat([column.has_point_form for column in columns], ignore_index=True)
    only_comma = digits[~point].str.fullmatch(_FORMS[","]).sum()
    if (~digits[:_SAMPLE].str.fullmatch(_FORMS[","]) & point[:_SAMPLE]).sum() > only_comma:
        return "."
    comma = digits.str.fullmatch(_FORMS[","])
    if point.sum() != comma.sum():
        return "." if point.sum() > comma.sum() else ","
    marked = digits[(point | comma) & digits.str.contains("[.,]")]
    if marked.empty:
        return "."
    # No program writes 12.500 beside 950 unless the point separates thousands.
    padded = (
        marked.str.fullmatch(r".*\.[0-9][0-9]0").any()
        and digits.str.fullmatch(r"[1-9][0-9]*").any()
    )
    english = delimiter == "," or (delimiter == "\t" and not marked.str.contains(",").any())
    if english and not padded and point.equals(comma):
        return "."
    raise InputError(
        f"{marked.iloc[0]!r} may have a decimal mark or a thousands separator, and no other "
        'value settles it. Set `decimal: "."` or `decimal: ","`'
    )


def _undress(text: str) -> tuple[str, str]:
    """The signed digits and the unit. "" is a blank, "-" a dash and "?" a value not known."""
    text = unicodedata.normalize("NFKC", text).translate(_DASHES).strip()
    if text.lower() in _UNKNOWN:
        return "?", ""
    if not (parts := _DRESSED.fullmatch(text)):
        return text, ""
    units = [unit for unit in (parts["prefix"], parts["suffix"]) if unit]
    signs = "".join("".join(parts[name] for name in ("before", "between", "after", "last")).split())
    if not all(map(_is_unit, units)):
        return text, ""
    if parts["digits"].startswith("-"):
        return "-", ""
    if signs not in ("", "+", "-", "()"):
        return text, ""
    digits = re.sub(r"[ '\u2019]", "", parts["digits"])
    return ("-" if signs in ("-", "()") else "") + digits, units[0] if units else ""


@cache
def _is_unit(text: str) -> bool:
    """A currency, and not a multiplier such as the K of 5K."""
    from babel.numbers import is_currency

    is_sign = unicodedata.category(text[-1]) == "Sc" and re.fullmatch(
        r"([A-Z]{2,3}|[ACRS])?.", text
    )
    return bool(is_sign) or text in _SIGN_WORDS or is_currency(text.upper())
