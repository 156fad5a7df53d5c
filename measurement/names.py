"""The form in which names from users' tables are kept, compared and listed."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice

NATIONAL = "national"

# Columns that tell the rows of one channel apart, so that their spend adds up.
LINE_ITEM = re.compile(
    r"(campaign|ad ?set|ad ?group|ad|creative|placement|keyword|(ad )?account|line item|device"
    r"|platform|network|publisher|partner|vendor|station|spot|tactic|audience)( ?(name|id))?"
)
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff"))


def clean_name(value: object) -> str:
    """Text without stray spaces, its accents composed, so that equal names compare equal."""
    return " ".join(unicodedata.normalize("NFC", str(value)).translate(_INVISIBLE).split())


def column_key(name: object) -> str:
    """The form in which column names are compared: `Ad_Set` is `ad set`."""
    return clean_name(str(name).replace("_", " ")).casefold()


def counted(count: float, noun: str) -> str:
    return f"{count:,g} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], count: int, shown: int = 10) -> str:
    """The first few of `count` items, and how many more there are."""
    first = [str(item) for item in islice(items, shown)]
    return ", ".join(first) + (f" and {count - shown:,} more" if count > shown else "")
