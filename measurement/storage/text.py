"""Users' names in places that would act on them: paths, metric names and spreadsheets."""

import hashlib
import json
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

FORMULA_START = ("=", "+", "-", "@")


def digest(*values: Any) -> str:
    """A short hash of plain values."""
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:20]


def safe_name(name: str, allowed: str = r"\w\-") -> str:
    """The name itself if it is plain, else a plain form that no other name shares."""
    plain = re.sub(f"[^{allowed}]+", "_", name, flags=re.ASCII).strip("_-")[:60]
    return name if name and plain == name else f"{plain or 'name'}_{digest(name)[:6]}"


def csv_bytes(frame: "pd.DataFrame") -> bytes:
    """A table whose text a spreadsheet shows as text. A named index becomes its first columns."""
    table = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    text = table.astype(object).map(_cell).rename(columns=_cell).to_csv(index=False)
    # Excel reads UTF-8 only after a byte order mark, which plain ASCII does without.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _cell(value: Any) -> Any:
    if isinstance(value, tuple | list):
        value = ", ".join(map(str, value))
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(FORMULA_START) else value
    return (
        str(value).removesuffix(" 00:00:00").replace("NaT", "") if hasattr(value, "year") else value
    )
