"""The `sources` section for some files, as YAML for the user to confirm."""

import glob
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from measurement.config.sources import COLUMNS, Source
from measurement.errors import InputError
from measurement.intake.guess import NAMES, Guess, Guesser
from measurement.intake.readers import read_file
from measurement.intake.table import Table
from measurement.names import column_key

_WANTED = {word for names in NAMES.values() for word in names.split("|")} | {"spend", "cost"}


def propose_sources(folder: Path, files: Sequence[Path]) -> str:
    """The lines that go under `sources:`. The files stay where they are."""
    found = [entry for path, place in _exports(folder, files) for entry in _tables(path, place)]
    guesses = [Guesser(table, stem).run(wants_kpi=False) for _, table, stem in found]
    places = frozenset[str]().union(*(guess.places for guess in guesses))
    for number, (_, table, stem) in enumerate(found):
        if places and not guesses[number].places:
            guesses[number] = Guesser(table, stem, places).run(wants_kpi=False)
    # Ad platforms report conversions too, so a file without spend is asked for the KPI first.
    order = sorted(range(len(found)), key=lambda number: "spend" in guesses[number].tables)
    attempts = (
        (number, Guesser(*found[number][1:], places).run(wants_kpi=True, insist=insist))
        for insist in (False, True)
        for number in order
    )
    if chosen := next((attempt for attempt in attempts if "kpi" in attempt[1].tables), None):
        guesses[chosen[0]] = chosen[1]
    lines = [] if chosen else ["# No KPI was found. Map it under `kpi:`, or add data/kpi.csv."]
    for (_, table, _), guess in zip(found, guesses, strict=True):
        for remark in guess.remarks:
            lines += [f"# {line}" for line in textwrap.wrap(f"{table.label!r}: {remark}", 94)]
    section = _section([place for place, _, _ in found], guesses)
    text = yaml.safe_dump(section, sort_keys=False, allow_unicode=True)
    return textwrap.indent("\n".join([*lines, text if section else ""]), "  ")


def _exports(folder: Path, files: Sequence[Path]) -> list[tuple[Path, str]]:
    """One file and `path` per source. Names that differ only in digits share a pattern."""
    groups: dict[Path, list[Path]] = {}
    for path in dict.fromkeys(file.resolve() for file in files):
        if not path.is_file():
            raise InputError(f"{path} is not a file.")
        pattern = re.sub(r"\d+([-_.]\d+)*", "[0-9]*", glob.escape(path.name))
        groups.setdefault(Path(glob.escape(str(path.parent))) / pattern, []).append(path)
    root, exports = folder.resolve(), []
    for shared, paths in groups.items():
        place = shared if len(paths) > 1 else paths[0]
        place = place.relative_to(root) if place.is_relative_to(root) else place
        exports.append((paths[0], place.as_posix()))
    return exports


def _tables(path: Path, place: str) -> list[tuple[dict[str, str], Table, str]]:
    """Each table's place, its cells, and the name that hints at what it holds."""
    stem = path.name.split(".")[0]
    tables = read_file(path, path.name, Source(sheet="*"), _WANTED)
    if len(tables) == 1:
        return [({"path": place}, tables[0], stem)]
    sheets = [table.label.removeprefix(path.name)[2:-1] for table in tables]
    return [
        ({"path": place, "sheet": sheet}, table, sheet)
        for sheet, table in zip(sheets, tables, strict=True)
    ]


def _section(places: list[dict[str, str]], guesses: list[Guess]) -> dict[str, Any]:
    section: dict[str, Any] = {}
    for kind in COLUMNS:
        sources = [
            place | _shortened(guess.tables[kind])
            for place, guess in zip(places, guesses, strict=True)
            if kind in guess.tables
        ]
        if sources:
            section[kind] = sources if len(sources) > 1 else sources[0]
    if any(guess.is_count for guess in guesses):
        section["kpi_kind"] = "count"
    return section


def _shortened(source: dict[str, Any]) -> dict[str, Any]:
    """Without the columns that already have their default names."""
    given = source.get("columns", {})
    columns = {role: name for role, name in given.items() if column_key(name) != column_key(role)}
    rest = {key: value for key, value in source.items() if key != "columns"}
    return ({"columns": columns} if columns else {}) | rest
