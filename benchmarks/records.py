"""Long studies over seeds that can be stopped, resumed and extended."""

import argparse
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def seed_options(description: str | None, count: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--first-seed", type=int, default=1000, help="under 1000 is for tuning")
    parser.add_argument("--count", type=int, default=count)
    parser.add_argument("--record", type=Path, help="JSON lines; start a new one after any change")
    return parser


def run_once(
    study: Callable[..., Row], cases: Iterable[tuple], record: Path | None
) -> dict[tuple, Row]:
    """`study(*case)` for each case that the record does not hold yet."""
    lines = record.read_text().splitlines() if record and record.exists() else []
    done = {tuple(case): row for case, row in map(json.loads, lines)}
    rows = {}
    for case in cases:
        rows[case] = done.get(case) or study(*case)
        if record and case not in done:
            with record.open("a") as file:
                print(json.dumps([case, rows[case]]), file=file)
    return rows
