"""The public marketing mix data sets, as data sets."""

import os
from pathlib import Path

import pandas as pd

from measurement.dataset import Dataset


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["MEASUREMENT_REFERENCE_DATA"]) / name)


def _long(wide: pd.DataFrame, channels: list[str]) -> pd.DataFrame:
    return wide.melt(["date", "geo"], channels, var_name="channel", value_name="spend")


def meridian_geo() -> Dataset:
    wide = _read("meridian/geo_all_channels.csv").rename(columns={"time": "date"})
    controls = ["competitor_sales_control", "sentiment_score_control", "Promo"]
    return Dataset.from_frames(
        kpi=wide[["date", "geo"]].assign(kpi=wide["conversions"] * wide["revenue_per_conversion"]),
        spend=_long(wide, [f"Channel{number}_spend" for number in range(5)]),
        controls=wide[["date", "geo", *controls]],
        geos=wide.groupby("geo")["population"].first().reset_index(),
    )


def recovery(size: str) -> tuple[Dataset, pd.DataFrame]:
    """The data, and each channel's true contribution by date and geo."""
    wide = _read(f"param_recovery/{size}_business.csv")
    truth = _read(f"param_recovery/{size}_business_truth.csv").set_index(["date", "geo"])
    data = Dataset.from_frames(
        kpi=wide[["date", "geo"]].assign(kpi=wide["y"]),
        spend=_long(wide, list(wide.filter(regex=r"^x\d").columns)),
        controls=wide.filter(regex=r"^(date|geo|c\d+)$"),
    )
    return data, truth.rename(columns=lambda name: name.removeprefix("contribution_"))
