"""Results as self-contained pages and as PNG charts. Nothing here touches a file.

Names load on first use, so that commands which draw nothing start without matplotlib.
"""

from measurement.lazy import loader

_HOMES = {
    "charts": "gallery",
    "design_page": "pages",
    "experiment_page": "pages",
    "refresh_page": "pages",
}
__all__ = sorted(_HOMES)
__getattr__ = loader(__name__, _HOMES)
