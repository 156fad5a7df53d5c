"""A simulated brand as a project folder, with the truth that a real one never has."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from measurement import simulation
from measurement.errors import InputError
from measurement.storage.atomic import write_files
from measurement.storage.text import csv_bytes
from measurement.workflow.project import SETTINGS_FILE

ANSWER_KEY = "answer_key.csv"
# The simulated dates are fixed, so their age says nothing.
DEMO_SETTINGS = {"refresh": {"max_data_age_days": 36500}}


def brand_files(brand: simulation.Brand, settings: Mapping[str, Any]) -> dict[str, bytes]:
    files = {SETTINGS_FILE: yaml.safe_dump(dict(settings)).encode()}
    for name, table in brand.tables().items():
        files[f"data/{name}.csv"] = table.to_csv(index=False).encode()
    for test in brand.experiments:
        text = yaml.safe_dump(test.to_dict(), sort_keys=False, default_flow_style=None)
        files[f"experiments/{test.id}.yaml"] = text.encode()
    return files


def write_demo(folder: Path, seed: int) -> pd.Series:
    """Write the brand, unless the folder holds it from an earlier demo. Gives its true ROAS."""
    if (folder / ANSWER_KEY).is_file():
        key = pd.read_csv(folder / ANSWER_KEY, index_col="channel")
        if (key["seed"] != seed).any():
            raise InputError(f"{folder} holds the demo of another seed. Name a new folder.")
        return key["roas"]
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Name a new folder for the demo.")
    brand = simulation.demo_brand(seed)
    key = csv_bytes(brand.roas.to_frame().assign(seed=seed))
    write_files(folder, brand_files(brand, DEMO_SETTINGS) | {ANSWER_KEY: key})
    return brand.roas
