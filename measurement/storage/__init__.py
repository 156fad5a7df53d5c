"""What a project keeps on disk: the warehouse, stored results, history and MLflow records."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from measurement.errors import InputError

FORMAT_VERSION = 1


@cache
def release() -> str:
    return version("marketing-measurement")


def check_format(found: int, source: Path) -> None:
    if found > FORMAT_VERSION:
        raise InputError(
            f"{source} has format {found}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade marketing-measurement."
        )
