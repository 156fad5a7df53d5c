"""Writes that appear whole or not at all, and the locks that keep writers apart."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from measurement.progress import log


@contextmanager
def locked(path: Path, holder: str = "another run") -> Iterator[None]:
    """Hold a lock that the system frees when its process dies."""
    lock = FileLock(path)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.info("Waiting for %s to finish", holder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def is_locked(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Give a path beside `target` to build a file, folder or link at, then move it into place.

    Callers that may race for one target hold a lock. A killed writer's draft has the same name
    as the next one's, so it is cleared away then. A real folder in the way is moved aside first,
    since the system replaces only files and links in one step.
    """
    draft, old = (target.with_name(f".{target.name}.{role}") for role in ("draft", "old"))
    target.parent.mkdir(parents=True, exist_ok=True)
    remove(draft)
    try:
        yield draft
        flush(draft)
        if target.is_dir() and not target.is_symlink():
            remove(old)
            target.rename(old)
        draft.replace(target)
        remove(old)
    finally:
        remove(draft)


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    with staged(folder) as draft:
        write_files(draft, files)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def write_json(path: Path, value: Any) -> None:
    with staged(path) as draft:
        draft.write_text(json.dumps(value, indent=1), encoding="utf-8")


def read_json(path: Path, default: Any = None) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return default


def flush(path: Path) -> None:
    """Put the bytes on disk before the name, or a power cut leaves empty files."""
    if path.is_symlink():
        return
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb") as handle:
            os.fsync(handle.fileno())
