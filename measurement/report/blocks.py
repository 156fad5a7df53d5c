"""What the templates lay out: tables, headline figures and lists of checks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from measurement.report.formats import Format
from measurement.report.intervals import Intervals
from measurement.report.measure import Span

Tone = Literal["", "good", "warn", "bad", "firm", "loose"]


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""  # in small type beneath
    tone: Tone = ""  # makes the text a badge


@dataclass(frozen=True)
class Column:
    title: str
    cells: Sequence[Cell] = ()
    kind: Literal["number", "word", "prose", "plot"] = "number"
    plot: Intervals | None = None


@dataclass(frozen=True)
class Table:
    """`names` heads the rows."""

    title: str
    names: Sequence[Cell]
    columns: Sequence[Column]


@dataclass(frozen=True)
class Tile:
    """A headline figure."""

    title: str
    figure: str
    note: str = ""
    points: Sequence[str] = field(default_factory=tuple)


def names(values: Iterable[object], notes: Iterable[str] | None = None) -> list[Cell]:
    texts = [str(value) for value in values]
    return list(map(Cell, texts, [""] * len(texts) if notes is None else notes))


def numbers(title: str, values: Iterable[float], form: Format) -> Column:
    return Column(title, [Cell(form(value)) for value in values])


def estimates(title: str, values: Iterable[Span], form: Format) -> Column:
    return Column(title, [Cell(form(span.value), span.range(form)) for span in values])


def prose(title: str, texts: Iterable[str]) -> Column:
    return Column(title, names(texts), "prose")


def plot(title: str, intervals: Intervals) -> Column:
    return Column(title, kind="plot", plot=intervals)


def estimate_tile(title: str, span: Span, form: Format) -> Tile:
    return Tile(title, form(span.value), span.range(form))


def evidence(labels: Iterable[str]) -> Column:
    badges = {"experiment": Cell("Experiment", tone="firm")}
    other = Cell("Observational", tone="loose")
    return Column("Evidence", [badges.get(label, other) for label in labels], "word")
