"""The cells of one test against each other. Their errors are correlated: they share a control."""

from itertools import combinations
from statistics import NormalDist

import numpy as np
import pandas as pd

from measurement.estimate import Estimate
from measurement.geo.analysis import Analysis
from measurement.geo.inference import normal_quantile
from measurement.geo.layout import geo_mask
from measurement.geo.reading import Reading

_COLUMNS = ["cell", "against", "measure", "difference", "lower", "upper", "p_value"]


def compare_cells(analysis: Analysis, cells: dict[str, Reading]) -> pd.DataFrame:
    """One row for each two cells and measure. `analysis` is that of all cells together."""
    data, layout, covariance = analysis.data, analysis.layout, analysis.panel.ridge.covariance
    treated = np.array([geo_mask(data, cell.test.treated)[layout.used] for cell in cells.values()])
    contrasts = covariance.contrasts(treated, np.broadcast_to(~analysis.treated, treated.shape))
    correlation, alpha = covariance.correlation(contrasts), analysis.settings.alpha
    rows = []
    for (i, (name, one)), (j, (against, other)) in combinations(enumerate(cells.items()), 2):
        lifts = _difference(one.lift, other.lift, correlation[i, j], alpha)
        rows.append((name, against, "lift", *lifts))
        if one.iroas and other.iroas:
            sign = np.sign((one.spend_change or 0) * (other.spend_change or 0))
            returns = _difference(one.iroas, other.iroas, sign * correlation[i, j], alpha)
            rows.append((name, against, "iroas", *returns))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _difference(
    first: Estimate, second: Estimate, correlation: float, alpha: float
) -> tuple[float, float, float, float]:
    """The difference, its bounds and its p-value, by a normal approximation."""
    se = np.sqrt(first.se**2 + second.se**2 - 2 * correlation * first.se * second.se)
    difference, half = first.value - second.value, normal_quantile(alpha) * se
    p_value = 2 * NormalDist().cdf(-abs(difference) / se)
    return difference, difference - half, difference + half, p_value
