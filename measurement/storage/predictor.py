"""A stored fit as an MLflow model: future spend in, a forecast of the KPI out."""

from pathlib import Path
from typing import Any

import pandas as pd

from measurement.storage import release
from measurement.storage.saved import load

SPEND_COLUMNS = ("date", "geo", "channel", "spend")


class Predictor:
    def __init__(self, fit: Any) -> None:
        self.fit = fit

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """Rows of date, channel, spend and optionally geo. Further columns are controls."""
        spend = model_input[[name for name in SPEND_COLUMNS if name in model_input]]
        controls = model_input.drop(columns=["channel", "spend"], errors="ignore")
        has_controls = not set(controls.columns) <= set(SPEND_COLUMNS)
        forecast = self.fit.forecast(spend, controls.drop_duplicates() if has_controls else None)
        return forecast.reset_index()

    def get_raw_model(self) -> Any:
        return self.fit


def save_model(fit_folder: Path, target: Path) -> None:
    import mlflow.pyfunc

    mlflow.pyfunc.save_model(
        str(target),
        loader_module=__name__,
        data_path=str(fit_folder),
        pip_requirements=[f"marketing-measurement=={release()}"],
    )


def _load_pyfunc(path: str) -> Predictor:
    """MLflow calls this by name."""
    return Predictor(load(path))
