"""Joins panel, priors and evidence into a compiled program."""

from collections.abc import Sequence

import numpy as np

from measurement.config.model import ModelSettings
from measurement.model.contrast import Contrast, slack_variances
from measurement.model.evidence_inputs import evidence_inputs
from measurement.model.inputs import history_inputs
from measurement.model.panel import Panel
from measurement.model.priors import (
    CURVE_ROWS,
    Knowledge,
    curve_priors,
    return_priors,
    scale_priors,
)
from measurement.sampling.machine_code import Definition
from measurement.sampling.program import Program

_MODULES = ("measurement.model.graph", "measurement.model.likelihood", "measurement.response")


def build_program(
    panel: Panel,
    settings: ModelSettings,
    knowledge: Knowledge,
    contrasts: Sequence[Contrast],
    uses_history: bool = True,
) -> Program:
    columns = knowledge.columns(len(panel.media.names))
    timed = {n for c in contrasts if c.cooldown < panel.media.lags - 1 for n in c.channels}
    data = {
        **history_inputs(panel, columns, learn_trend=settings.knots is None),
        **curve_priors(panel, knowledge, settings.hidden_demand, timed),
        **return_priors(panel, knowledge),
        **scale_priors(panel),
    }
    count, length = len(columns), data["kpi"].shape[1]
    slack = slack_variances(contrasts, panel.media, settings.yearly_drift)
    data |= evidence_inputs(panel, contrasts, slack)

    start = {
        "curve": np.zeros((len(CURVE_ROWS), count)),
        "raw_returns": np.full(count, 1.5),
        "scales": np.zeros(len(data["scale_mean"])),
    }
    reports: dict[str, tuple[int, ...]] = {
        "returns": (count,),
        "weights": (count, panel.media.lags),
        "curve_values": (len(CURVE_ROWS), count),
        "scale_values": data["scale_mean"].shape,
        "bend": (count,),
        "beta": (count, panel.geos),
    }
    slope = CURVE_ROWS.index("slope")
    features = {
        "slope": data["curve_mean"][slope].any() or data["curve_sd"][slope].any(),
        "logistic": data["is_logistic"].any(),
        "reach": "frequency" in data,
        "time_varying": "varies" in data,
        "regional": panel.geos > 1,
        "history": uses_history,
    }
    if uses_history:
        start["doubt"] = np.zeros(data["apparent_doubt"].shape[1])
        reports |= dict.fromkeys(("rotated", "trend", "noise"), (panel.fitted_periods,))
        reports |= {
            "explained": (length,),
            "hidden": (2, count),
            "prior": data["is_seasonal"].shape,
        }
    if features["reach"]:
        start["frequency_curve"] = np.zeros((2, count))
        reports["frequency_shape"] = (2, count)
    if features["time_varying"]:
        start["drift"] = np.zeros((count, len(data["drift_basis"])))
        reports["effectiveness"] = (count, length)
    if features["regional"]:
        rows, controls = len(data["information"]), len(panel.regional_terms)
        start["spread"] = np.zeros(rows)
        start["control_means"] = np.zeros(controls)
        start["offsets"] = np.zeros((rows, panel.geos))
        start["noise_offsets"] = data["expected_log_precision"]
        reports |= {"geo_spread": (rows,), "geo_offsets": (rows, panel.geos)}
        reports |= {"precision": (panel.geos,), "local_variance": (panel.fitted_periods,)}
    in_use = frozenset(name for name, is_on in features.items() if is_on)
    return Program(Definition(_MODULES, in_use), data, start, reports)
