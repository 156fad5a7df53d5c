"""Results kept under a key made of their inputs, so that nothing is computed twice."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any, Generic, TypeVar

from measurement.storage import FORMAT_VERSION, release, saved
from measurement.storage.atomic import locked, read_json, staged, write_json
from measurement.storage.codec import own, qualified_name
from measurement.threads import on_one_thread

T = TypeVar("T")
LIBRARIES = ("numpy", "scipy", "pandas", "pymc", "pytensor", "nutpie", "numba")


@dataclass(frozen=True)
class Reference:
    """Stands in a recorded call for an argument that is stored under its own key."""

    key: str


@dataclass(frozen=True)
class Call:
    """Everything that decides a result: its data, settings and seed, and the code's release."""

    function: str
    arguments: dict[str, Any]
    release: str


class Stored(Generic[T]):
    """One entry of the store. Its files are read on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.key = folder.name

    @property
    def exists(self) -> bool:
        return self.folder.is_dir()

    @cached_property
    def value(self) -> T:
        return saved.load(self.folder)

    @cached_property
    def call(self) -> Call:
        return saved.load(self.folder / "call")

    @property
    def provenance(self) -> dict[str, Any]:
        return read_json(self.folder / "provenance.json")


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._opened: dict[str, Stored[Any]] = {}

    def __getitem__(self, key: str) -> Stored[Any]:
        return self._opened.setdefault(key, Stored(self.folder / key))

    def put(self, value: T) -> Stored[T]:
        """Keep an input under a key made of its content."""
        entry = self[f"{type(value).__name__.lower()}-{saved.fingerprint(value)}"]
        self._fill(entry, lambda: value, None)
        return entry

    def compute(self, function: Callable[..., T], /, **arguments: Any) -> Stored[T]:
        """The stored result of a call, made now if there is none.

        An argument may be `Stored`, or a list of such: the function then gets the values.
        """
        recorded = {name: _refer(value) for name, value in arguments.items()}
        call = Call(qualified_name(function), recorded, release())
        entry = self[f"{function.__name__}-{saved.fingerprint(call)}"]
        self._fill(entry, lambda: on_one_thread(function)(**self.arguments(call)), call)
        return entry

    def arguments(self, call: Call) -> dict[str, Any]:
        return {name: self._resolve(value) for name, value in call.arguments.items()}

    def recompute(self, key: str) -> Any:
        """Make a stored result again from its recorded inputs, settings and seed."""
        call = self[key].call
        return on_one_thread(own(call.function))(**self.arguments(call))

    def _resolve(self, argument: Any) -> Any:
        if isinstance(argument, list):
            return [self._resolve(item) for item in argument]
        return self[argument.key].value if isinstance(argument, Reference) else argument

    def _fill(self, entry: Stored[T], make: Callable[[], T], call: Call | None) -> None:
        if entry.exists:
            return
        with locked(self.folder / ".locks" / entry.key):
            if entry.exists:
                return
            value = make()
            with staged(entry.folder) as draft:
                saved.write(value, draft)
                write_json(draft / "provenance.json", _provenance(call))
                if call:
                    saved.write(call, draft / "call")
            entry.value = value


def _refer(argument: Any) -> Any:
    if isinstance(argument, list):
        return [_refer(item) for item in argument]
    return Reference(argument.key) if isinstance(argument, Stored) else argument


def _provenance(call: Call | None) -> dict[str, Any]:
    arguments = call.arguments if call else {}
    settings = arguments.get("settings")
    return {
        "format": FORMAT_VERSION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "function": call and call.function,
        "inputs": {name: x.key for name, x in arguments.items() if isinstance(x, Reference)},
        "settings": settings and settings.model_dump(mode="json"),
        "seed": arguments.get("seed"),
        "versions": {"marketing-measurement": release(), "python": python_version()}
        | {name: version(name) for name in LIBRARIES},
    }
