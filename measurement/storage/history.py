"""Every refresh of a project, and which of them `results/latest` shows.

The ledger is the one record of what was accepted. `results/latest` is a link that follows it,
so a run killed between the two leaves whole results, and the next run moves the link.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from measurement.errors import InputError
from measurement.storage import FORMAT_VERSION, check_format
from measurement.storage.atomic import locked, read_json, staged, write_folder, write_json

Status = Literal["accepted", "refused", "waiting", "rolled back"]


@dataclass(frozen=True)
class Refresh:
    """One candidate and its fate. `results` maps each role, such as "fit", to a store key."""

    number: int
    key: str
    status: Status
    reason: str
    data_end: str
    results: dict[str, str]
    roas: dict[str, list[float]] = field(default_factory=dict)  # by channel: mean, lower, upper
    advice: list[str] = field(default_factory=list)  # the plan and the next test, in words
    files: list[str] = field(default_factory=list)
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


class History:
    def __init__(self, results: Path) -> None:
        self.latest = results / "latest"
        self._root = results / "history"
        self._ledger = self._root / "ledger.json"

    def lock(self) -> AbstractContextManager[None]:
        """To be held around every change."""
        return locked(self._root / ".lock")

    def refreshes(self) -> list[Refresh]:
        return self._read()[0]

    def accepted(self) -> Refresh | None:
        refreshes, number = self._read()
        return refreshes[number - 1] if number else None

    def get(self, number: int) -> Refresh:
        refreshes = self.refreshes()
        if not 1 <= number <= len(refreshes):
            raise InputError(f"There is no refresh {number}. `measurement history` lists them.")
        return refreshes[number - 1]

    def find(self, key: str) -> Refresh | None:
        """The refresh that already answers for these inputs: the accepted one or the newest."""
        current = [self.accepted(), *self.refreshes()[-1:]]
        return next((refresh for refresh in current if refresh and refresh.key == key), None)

    def folder(self, refresh: Refresh) -> Path:
        return self._root / f"{refresh.number:04d}"

    def add(self, refresh: Refresh, files: Mapping[str, bytes]) -> Refresh:
        """Write a refresh's files, then enter it in the ledger under the next number."""
        refreshes, accepted = self._read()
        refresh = replace(refresh, number=len(refreshes) + 1, files=sorted(files))
        write_folder(self.folder(refresh), files)
        self._write(
            [*refreshes, refresh], refresh.number if refresh.status == "accepted" else accepted
        )
        return refresh

    def accept(self, number: int, reason: str) -> Refresh:
        """Make an earlier or waiting refresh the accepted one."""
        refreshes, accepted = self._read()
        if accepted > number:
            refreshes[accepted - 1] = replace(
                refreshes[accepted - 1],
                status="rolled back",
                reason=f"Rolled back to refresh {number}.",
            )
        refreshes[number - 1] = replace(refreshes[number - 1], status="accepted", reason=reason)
        self._write(refreshes, number)
        return refreshes[number - 1]

    def is_whole(self, refresh: Refresh) -> bool:
        return all((self.folder(refresh) / name).is_file() for name in refresh.files)

    def is_published(self) -> bool:
        """Whether `results/latest` shows the accepted refresh, with all its files."""
        refresh = self.accepted()
        if refresh is None:
            return True
        return self.latest.resolve() == self.folder(refresh).resolve() and self.is_whole(refresh)

    def publish(self, refresh: Refresh) -> None:
        with staged(self.latest) as draft:
            draft.symlink_to(self.folder(refresh).relative_to(self.latest.parent))

    def _read(self) -> tuple[list[Refresh], int]:
        ledger = read_json(self._ledger)
        if ledger is None:
            return [], 0
        check_format(ledger["format"], self._ledger)
        return [Refresh(**entry) for entry in ledger["refreshes"]], ledger["accepted"]

    def _write(self, refreshes: list[Refresh], accepted: int) -> None:
        entries = [asdict(refresh) for refresh in refreshes]
        write_json(
            self._ledger, {"format": FORMAT_VERSION, "accepted": accepted, "refreshes": entries}
        )
