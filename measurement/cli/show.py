"""Results on standard output."""

import json
import textwrap
from collections.abc import Iterable
from math import isfinite
from typing import TYPE_CHECKING, Any

from measurement.check import Check

if TYPE_CHECKING:
    import pandas as pd

WIDTH = 100


def say(*paragraphs: str) -> None:
    for text in filter(None, paragraphs):
        print(textwrap.fill(text, WIDTH, break_long_words=False, break_on_hyphens=False))


def table(frame: "pd.DataFrame", title: str = "") -> None:
    rows = frame.reset_index(drop=not any(frame.index.names))
    print(
        f"\n{title}" if title else "",
        rows.to_string(index=False, float_format=number, na_rep="-"),
        sep="\n",
    )
    print()


def number(value: float) -> str:
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.2g}"


def with_interval(frame: "pd.DataFrame", column: str) -> list[str]:
    rows = frame[[column, f"{column}_lower", f"{column}_upper"]].to_numpy()
    return ["{} ({} to {})".format(*map(number, row)) if isfinite(row[0]) else "-" for row in rows]


def warnings(checks: Iterable[Check]) -> None:
    say(*(f"Warning: {check.message}" for check in checks if not check.passed))


def as_json(value: Any) -> None:
    print(json.dumps(_plain(value), indent=1, default=str))


def _plain(value: Any) -> Any:
    """Tables as lists of rows, and null where JSON has no number."""
    if hasattr(value, "reset_index"):
        value = value.reset_index(drop=not any(value.index.names)).to_dict("records")
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not isfinite(value) else value
