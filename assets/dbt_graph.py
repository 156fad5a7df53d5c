"""The dbt project's models and tests, read from its files: `dbt parse` would cost each run 3 s."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from measurement import dbt_project

FOLDER = Path(dbt_project.__file__).parent


@dataclass(frozen=True)
class Model:
    name: str
    layer: str
    description: str
    sql: str

    @property
    def refs(self) -> list[str]:
        return sorted(set(re.findall(r"\bref\('(\w+)'\)", self.sql)))

    @property
    def reads_raw(self) -> bool:
        return "source(" in self.sql


@dataclass(frozen=True)
class DataTest:
    name: str
    model: str
    description: str


@cache
def models() -> list[Model]:
    about = {model["name"]: model["description"] for model in _entries("models", "models")}
    return [
        Model(path.stem, path.parent.name, about[path.stem], path.read_text(encoding="utf-8"))
        for path in sorted(FOLDER.glob("models/*/*.sql"))
    ]


@cache
def data_tests() -> list[DataTest]:
    return [
        DataTest(
            test["name"],
            test["config"]["meta"]["dagster"]["ref"]["name"],
            test["description"],
        )
        for test in _entries("tests", "data_tests")
    ]


def _entries(folder: str, section: str) -> list[dict]:
    documents = [
        yaml.safe_load(path.read_bytes()) for path in sorted(FOLDER.glob(f"{folder}/**/*.yml"))
    ]
    return [entry for document in documents for entry in document.get(section, [])]
