"""Any result as a JSON tree plus its bulky parts, and back again, exactly.

A JSON object with the key "$" stands for something that JSON lacks. Arrays, tables and
posteriors stay outside the tree, as parts named after the fields that held them.
"""

import dataclasses
import json
import math
import re
import sys
from collections.abc import Callable, Mapping
from datetime import date, datetime
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from measurement.config.base import Settings
from measurement.errors import InputError

Node = Any


def qualified_name(thing: Any) -> str:
    return f"{thing.__module__}:{thing.__qualname__}"


def own(name: str) -> Any:
    """The class or function of this package that `qualified_name` gave, and nothing foreign."""
    module, _, attribute = name.partition(":")
    if not module.startswith("measurement."):
        raise InputError(f"The stored result names {name!r}, which is no part of this package.")
    try:
        found = getattr(import_module(module), attribute)
    except (ImportError, AttributeError):
        raise InputError(f"The stored result names {name!r}, which this release lacks.") from None
    if getattr(found, "__module__", None) != module:
        raise InputError(f"The stored result names {name!r}, which is no part of this package.")
    return found


class Encoder:
    """Builds the tree, and collects `parts` by file name: `.npy`, `.parquet` or `.nc`."""

    def __init__(self) -> None:
        self.parts: dict[str, Any] = {}

    def encode(self, value: Any, place: str = "") -> Node:
        if isinstance(value, np.generic):
            plain = str(value) if value.dtype.kind == "M" else value.item()
            return {"$": "scalar", "dtype": value.dtype.str, "value": self.encode(plain)}
        if isinstance(value, float) and not math.isfinite(value):
            return {"$": "float", "value": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, date):
            return _moment(value)
        if isinstance(value, list | tuple):
            items = [self.encode(item, f"{place}.{i}") for i, item in enumerate(value)]
            return items if isinstance(value, list) else {"$": "tuple", "items": items}
        if isinstance(value, dict):
            return {"$": "dict", "items": self._fields(value, place)}
        if isinstance(value, Settings) or dataclasses.is_dataclass(value):
            return self._record(value, place)
        return self._bulky(value, place)

    def _fields(self, values: Mapping[str, Any], place: str) -> dict[str, Node]:
        if not all(isinstance(name, str) for name in values):
            raise TypeError(f"Cannot store the dict at {place!r}: its keys must be strings.")
        return {name: self.encode(value, f"{place}.{name}") for name, value in values.items()}

    def _record(self, value: Any, place: str) -> Node:
        node = {"class": qualified_name(type(value))}
        if not node["class"].startswith("measurement."):
            raise TypeError(f"Cannot store {node['class']}: it is no class of this package.")
        if isinstance(value, Settings):
            fields, given = self._fields(dict(value), place), sorted(value.model_fields_set)
            return {"$": "settings", **node, "fields": fields, "given": given}
        values = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"$": "record", **node, "fields": self._fields(values, place)}

    def _bulky(self, value: Any, place: str) -> Node:
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"$": "objects", "shape": list(value.shape), "items": self.encode([*value.flat])}
        if isinstance(value, np.ndarray):
            return {"$": "array", "file": self._part(value, place, "npy")}
        if isinstance(value, pd.Index):
            return self._index(value)
        if isinstance(value, pd.Series):
            frame = self._frame(value.to_frame("value"), place)
            return {"$": "series", "name": self.encode(value.name), "frame": frame}
        if isinstance(value, pd.DataFrame):
            return self._frame(value, place)
        # Whoever holds a posterior has imported xarray; the others should not pay for it.
        if "xarray" in sys.modules and isinstance(value, sys.modules["xarray"].Dataset):
            return self._posterior(value, place)
        raise TypeError(f"Cannot store the {type(value).__name__} at {place!r}.")

    def _index(self, index: pd.Index) -> Node:
        if isinstance(index, pd.MultiIndex):
            levels = [self._index(index.get_level_values(i)) for i in range(index.nlevels)]
            return {"$": "levels", "items": levels}
        name = self.encode(index.name)
        if isinstance(index, pd.RangeIndex):
            return {"$": "range", "name": name, "items": [index.start, index.stop, index.step]}
        node = {"$": "index", "name": name, "dtype": str(index.dtype)}
        if isinstance(index, pd.DatetimeIndex):
            # A plain DateOffset has no name that pandas can read back.
            freq = None if type(index.freq) is pd.DateOffset else index.freqstr
            return {**node, "items": index.astype(str).tolist(), "freq": freq}
        return {**node, "items": self.encode(index.tolist())}

    def _frame(self, frame: pd.DataFrame, place: str) -> Node:
        columns = {}
        for position, (label, column) in enumerate(frame.items()):
            name = str(label) if str(label) not in columns else f"{label} ({position})"
            if column.dtype == object:
                columns[name] = pd.array([json.dumps(self.encode(x)) for x in column], dtype="str")
            else:
                columns[name] = column.array
        # The index is restored from the tree. The file has it too, for other programs.
        readable = frame.index if frame.index.dtype != object else None
        return {
            "$": "frame",
            "file": self._part(pd.DataFrame(columns, index=readable), place, "parquet"),
            "index": self._index(frame.index),
            "columns": self._index(frame.columns),
            "dtypes": [str(dtype) for dtype in frame.dtypes],
        }

    def _posterior(self, dataset: Any, place: str) -> Node:
        return {
            "$": "posterior",
            "file": self._part(dataset.drop_attrs(deep=False), place, "nc"),
            "attrs": self.encode(dataset.attrs),
            "dtypes": {name: dataset[name].dtype.str for name in sorted(dataset.variables)},
        }

    def _part(self, value: Any, place: str, suffix: str) -> str:
        stem = re.sub(r"[^a-z0-9_.]+", "-", place.lower()).strip(".")[:120] or "value"
        name = f"{stem}.{suffix}"
        if name in self.parts:
            name = f"{stem}~{len(self.parts)}.{suffix}"
        self.parts[name] = value
        return name


def _moment(value: date) -> Node:
    if isinstance(value, pd.Timestamp) or value is pd.NaT:
        unit = getattr(value, "unit", "ns")
        return {"$": "timestamp", "value": value.isoformat(), "unit": unit}
    return {"$": "datetime" if isinstance(value, datetime) else "date", "value": value.isoformat()}


def decode(node: Node, part: Callable[[str], Any]) -> Any:
    """The value behind a tree. `part` reads one bulky part by its file name."""
    if isinstance(node, list):
        return [decode(item, part) for item in node]
    if not isinstance(node, dict):
        return node
    if "$" not in node:
        raise ValueError("an object in the tree has no kind")
    values = {key: _decode_entry(key, entry, part) for key, entry in node.items() if key != "$"}
    return _BUILDERS[node["$"]](values)


def _decode_entry(key: str, entry: Node, part: Callable[[str], Any]) -> Any:
    if key == "file":
        return part(entry)
    if key in ("fields", "items", "dtypes") and isinstance(entry, dict):
        return {name: decode(value, part) for name, value in entry.items()}
    return decode(entry, part)


def _build_record(node: Node) -> Any:
    kind = own(node["class"])
    if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
        raise InputError(f"The stored result names {node['class']!r}, which is no result class.")
    known = {field.name for field in dataclasses.fields(kind)}
    return kind(**{name: value for name, value in node["fields"].items() if name in known})


def _build_settings(node: Node) -> Settings:
    kind = own(node["class"])
    if not (isinstance(kind, type) and issubclass(kind, Settings)):
        raise InputError(f"The stored result names {node['class']!r}, which is no settings class.")
    return kind.model_construct(set(node["given"]) & set(kind.model_fields), **node["fields"])


def _build_index(node: Node) -> pd.Index:
    if "freq" in node:
        return pd.DatetimeIndex(
            node["items"], freq=node["freq"], dtype=node["dtype"], name=node["name"]
        )
    return pd.Index(node["items"], dtype=node["dtype"], name=node["name"], tupleize_cols=False)


def _build_frame(node: Node) -> pd.DataFrame:
    columns = {}
    for position, dtype in enumerate(node["dtypes"]):
        column = node["file"].iloc[:, position].reset_index(drop=True)
        if dtype == "object":
            column = pd.Series([decode(json.loads(x), _no_part) for x in column], dtype=object)
        columns[position] = column.astype(dtype)
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(node["index"])))
    return frame.set_axis(node["index"]).set_axis(node["columns"], axis=1)


def _no_part(name: str) -> None:
    raise ValueError(f"a table cell refers to the file {name}")


def _build_objects(node: Node) -> np.ndarray:
    return np.fromiter(node["items"], dtype=object).reshape(node["shape"])


def _build_posterior(node: Node) -> Any:
    dataset = node["file"]
    for name, dtype in node["dtypes"].items():
        if dataset[name].dtype != dtype:
            dataset[name] = dataset[name].variable.to_base_variable().astype(dtype)
    return dataset.drop_encoding().assign_attrs(node["attrs"])


_BUILDERS: dict[str, Callable[[Node], Any]] = {
    "array": lambda node: node["file"],
    "date": lambda node: date.fromisoformat(node["value"]),
    "datetime": lambda node: datetime.fromisoformat(node["value"]),
    "dict": lambda node: node["items"],
    "float": lambda node: float(node["value"]),
    "frame": _build_frame,
    "index": _build_index,
    "levels": lambda node: pd.MultiIndex.from_arrays(node["items"]),
    "objects": _build_objects,
    "posterior": _build_posterior,
    "range": lambda node: pd.RangeIndex(*node["items"], name=node["name"]),
    "record": _build_record,
    "scalar": lambda node: np.array(node["value"], dtype=node["dtype"])[()],
    "series": lambda node: node["frame"]["value"].rename(node["name"]),
    "settings": _build_settings,
    "timestamp": lambda node: pd.Timestamp(node["value"]).as_unit(node["unit"]),
    "tuple": lambda node: tuple(node["items"]),
}
