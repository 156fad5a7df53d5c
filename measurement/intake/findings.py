"""What reading the files turned up, gathered so that all of it is reported at once."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from measurement.names import listed

Severity = Literal["fault", "note"]


@dataclass
class Findings:
    """A fault stops the load. A note tells of something that was done to the data."""

    entries: list[tuple[Severity, str]] = field(default_factory=list)
    currency_signs: dict[str, str] = field(default_factory=dict)  # each with its first file

    @property
    def faults(self) -> list[str]:
        return [message for severity, message in self.entries if severity == "fault"]

    def add(self, severity: Severity, message: str) -> None:
        if (severity, message) not in self.entries:
            self.entries.append((severity, message))

    def cells(self, severity: Severity, label: str, cells: pd.Series, problem: str) -> None:
        """Report some cells of one column, if there are any, by their rows and first value."""
        if len(cells):
            rows = cells.index.unique()
            value = str(cells.iloc[0]).strip()[:60]
            shown = repr(value) if value not in ("", "nan") else "empty"
            place = f"{label}, row{'s' * (len(rows) > 1)} {listed(rows, len(rows), 5)}"
            self.add(severity, f"{place}: {cells.name} is {shown}{problem}")
