"""Proof that a refresh follows from what was recorded with it."""

from collections.abc import Iterator

from measurement.errors import InputError
from measurement.progress import log
from measurement.storage.history import Refresh
from measurement.storage.saved import fingerprint
from measurement.workflow.project import Project


def reproduce(project: Project, refresh: Refresh) -> Iterator[tuple[str, bool]]:
    """Compute each of its results again. Gives each one's role, and whether it is identical."""
    for role, key in refresh.results.items():
        stored = project.store[key]
        if not stored.exists:
            raise InputError(f"The stored {role} is gone from {stored.folder.parent}.")
        if stored.provenance["function"]:
            log.info("Computing the %s again", role)
            yield role, fingerprint(project.store.recompute(key)) == fingerprint(stored.value)
