"""The evidence, laid out as the arrays that the graph reads.

A row is one channel and geo of one of the two histories that a contrast compares. A cell is a
period of a row in which those histories differ, and adds to one of the gaps that were measured.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from measurement.estimate import Array
from measurement.model.contrast import Contrast
from measurement.model.panel import Panel
from measurement.response import lagged

_CELL_PLACES = ("cell_column", "cell_pick", "cell_beta", "cell_period", "cell_gap")


def evidence_inputs(panel: Panel, contrasts: Sequence[Contrast], slack: Array) -> dict[str, Array]:
    span = max((len(contrast.periods) for contrast in contrasts), default=1)
    parts, rows, gaps = [_nothing(panel.media.lags - 1 + span)], 0, 0
    for contrast in contrasts:
        for sign, driver in ((1, contrast.actual), (-1, contrast.otherwise)):
            part = _rows(contrast, driver, span) | _cells(panel, contrast, driver, span)
            part["cell_sign"] = sign * part["cell_sign"]
            part["cell_pick"] = part["cell_pick"] + rows * span
            part["cell_gap"] = part["cell_gap"] + gaps
            parts.append(part)
            rows += len(part["row_column"])
        gaps += len(contrast.gaps)
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return joined | _measurements(contrasts) | {"slack": np.asarray(slack, float)}


def _nothing(length: int) -> dict[str, Array]:
    """Gives each array its shape and type when there is no evidence."""
    return {
        **dict.fromkeys(("row_driver", "row_frequency"), np.empty((0, 1, length))),
        **dict.fromkeys(("row_column", *_CELL_PLACES), np.empty(0, int)),
        "cell_sign": np.empty(0),
    }


def _rows(contrast: Contrast, driver: Array, span: int) -> dict[str, Array]:
    def padded(values: Array) -> Array:
        rows = values.reshape(-1, 1, values.shape[-1])
        return np.pad(rows, [(0, 0), (0, 0), (0, span - len(contrast.periods))], "edge")

    return {
        "row_driver": padded(driver),
        "row_frequency": padded(contrast.frequency),
        "row_column": np.repeat(contrast.channels, len(contrast.geos)),
    }


def _cells(panel: Panel, contrast: Contrast, driver: Array, span: int) -> dict[str, Array]:
    differs, runs = (
        lagged(values, panel.media.lags).any(axis=-1)
        for values in (contrast.actual != contrast.otherwise, driver != 0)
    )
    channel, geo, period = np.nonzero(differs & runs)
    column, periods = contrast.channels[channel], panel.kpi.shape[1]
    # In a national model a region has the country's curve per head, times its share of heads.
    is_national = panel.geos == 1
    return {
        "cell_sign": contrast.shares[geo] if is_national else np.ones(len(geo)),
        "cell_column": column,
        "cell_pick": (channel * len(contrast.geos) + geo) * span + period,
        "cell_beta": column * panel.geos + (0 if is_national else contrast.geos[geo]),
        "cell_period": column * periods + np.clip(contrast.periods[period], 0, periods - 1),
        "cell_gap": period if len(contrast.gaps) > 1 else 0 * period,
    }


def _measurements(contrasts: Sequence[Contrast]) -> dict[str, Array]:
    whiteners = [contrast.whitened(np.eye(len(contrast.gaps))).T for contrast in contrasts]
    whitening = block_diag(np.empty((0, 0)), *whiteners)
    numbers = np.arange(len(contrasts))
    owner = np.repeat(numbers, [len(contrast.gaps) for contrast in contrasts])
    return {
        "whitening": whitening,
        "gaps": whitening @ np.concatenate([np.empty(0), *(c.gaps for c in contrasts)]),
        "membership": (owner == numbers[:, None]).astype(float),
    }
