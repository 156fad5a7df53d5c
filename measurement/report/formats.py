"""Numbers, dates and lists as a reader expects them."""

import math
from collections.abc import Callable, Iterable
from datetime import date

Format = Callable[[float], str]
MINUS = "\N{MINUS SIGN}"
MISSING = "\N{EN DASH}"
NO_LIMIT = "no limit"
_SCALES = ((1e12, "tn"), (1e9, "bn"), (1e6, "M"), (1e3, "k"))


def _number(digits: Format) -> Format:
    """Extends a format of sizes to signs, and to what is missing or infinite."""

    def written(value: float) -> str:
        if not math.isfinite(value):
            return MISSING if math.isnan(value) else NO_LIMIT
        text = digits(abs(value))
        return MINUS + text if value < 0 and _is_nonzero(text) else text

    return written


def _is_nonzero(text: str) -> bool:
    return any(digit in text for digit in "123456789")


def _significant(size: float, digits: int) -> str:
    size = float(f"{size:.{digits}g}")
    places = digits - 1 - math.floor(math.log10(size)) if size else 0
    return f"{size:,.{min(max(places, 0), 9)}f}"


def _scaled(size: float, digits: Format) -> str:
    scale, suffix = next(((scale, suffix) for scale, suffix in _SCALES if size >= scale), (1, ""))
    return digits(size / scale) + suffix


@_number
def amount(size: float) -> str:
    """Three significant digits: an estimate has no more."""
    size = float(f"{size:.3g}")
    if size < 1e6:
        return _significant(size, 3) if size >= 0.1 else f"{round(size, 3):g}"
    return _scaled(size, lambda part: _significant(part, 3))


@_number
def exact(size: float) -> str:
    """For spend, which someone has to book."""
    return f"{size:,.0f}" if size >= 100 else amount(size)


@_number
def ratio(size: float) -> str:
    if size >= 99.995:
        return amount(size)
    return f"{size:.2f}" if size >= 0.1 or size < 1e-6 else _significant(size, 2)


@_number
def tick(size: float) -> str:
    return _scaled(round(size, 10), lambda part: f"{part:.5g}")


@_number
def percent_tick(size: float) -> str:
    return f"{round(100 * size, 6):g}%"


@_number
def percent(size: float) -> str:
    return f"{size:,.0%}"


@_number
def fine_percent(size: float) -> str:
    return f"{size:,.1%}" if size >= 0.001 or not size else f"{size:.2%}"


def signed(form: Format) -> Format:
    def written(value: float) -> str:
        text = form(value)
        return f"+{text}" if value > 0 and _is_nonzero(text) else text

    return written


def chance(share: float) -> str:
    """Draws never show a certainty."""
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else percent(share)


def p_value(value: float) -> str:
    return "under 0.001" if value < 0.001 else f"{value:.3f}"


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def days(first: date, last: date) -> str:
    return f"{day(first)} to {day(last)}"


def listed(names: Iterable[str], most: int = 3) -> str:
    """The first few, and a count of the rest."""
    shown = list(names)
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def label(name: str, most: int) -> str:
    """A name that fits in a chart. Long names often differ only at the end, so the middle goes."""
    text = "".join(character if character.isprintable() else " " for character in name)
    if len(text) <= most:
        return text
    tail = most // 2 - 1
    return f"{text[: most - tail - 1].rstrip()}\N{HORIZONTAL ELLIPSIS}{text[-tail:].lstrip()}"


def named(name: str) -> str:
    """A name that a sentence can carry: in quotes, and shortened, unless it is one plain word."""
    is_word = len(name) <= 24 and len(name.split()) == 1 and "," not in name
    return name if is_word else f"“{label(name, 40)}”"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]
