"""The error that users can mend themselves, and the matching of names they typed."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A fault in the user's input. The message names the place and the remedy."""


class NotEnoughData(InputError):
    """The data is sound, but too little to carry a model."""


class OperationError(RuntimeError):
    """A step or a server failed through no fault of the input. The message is all to show."""


def name_key(name: object) -> str:
    """The form in which names are compared: case and stray spaces do not count."""
    return " ".join(str(name).split()).casefold()


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists the first few."""
    by_key = {name_key(other): other for other in known}
    if near := get_close_matches(name_key(name), by_key, n=1):
        return f"Did you mean {by_key[near[0]]!r}?"
    names = list(by_key.values())
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    return f"Known: {listed or 'none'}."


def find_names(names: Iterable[str], known: Iterable[str], what: str) -> list[int]:
    """Positions of `names` in `known`; `what` says what they are, for the error."""
    known = list(known)
    positions = {name_key(name): position for position, name in enumerate(known)}
    names = list(names)
    if unknown := [name for name in names if name_key(name) not in positions]:
        raise InputError(
            " ".join(f"Unknown {what} {name!r}. {suggestion(name, known)}" for name in unknown[:5])
        )
    return [positions[name_key(name)] for name in names]
