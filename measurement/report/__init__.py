"""Results as self-contained pages and as PNG charts. Nothing here touches a file.

Names load on first use, so that commands which draw nothing start without matplotlib.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "charts": "gallery",
    "design_page": "pages",
    "experiment_page": "pages",
    "refresh_page": "pages",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
