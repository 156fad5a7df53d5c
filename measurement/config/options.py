"""A settings class as a flat list of options, for command-line flags and Dagster's launch form."""

from dataclasses import dataclass
from datetime import date
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from measurement.config.base import Settings


@dataclass(frozen=True)
class Option:
    name: str
    kind: type | None  # bool, int, float or str; None for a nested setting
    many: bool
    choices: tuple[str, ...]
    help: str


def options(settings: type[Settings]) -> list[Option]:
    found = []
    for name, field in settings.model_fields.items():
        choices: tuple[str, ...] = ()
        kind = _bare(field.annotation)
        if many := get_origin(kind) is tuple:
            kind = _bare(get_args(kind)[0])
        if get_origin(kind) is Literal:
            kind, choices = str, get_args(kind)
        elif get_origin(kind) is Union and {*map(get_origin, get_args(kind))} == {Literal}:
            kind, choices = str, sum(map(get_args, get_args(kind)), ())
        kind = {date: str, bool: bool, int: int, float: float, str: str}.get(kind)
        has_default = kind and field.default not in (None, ())
        words = [field.description, f"Default: {field.default}." if has_default else None]
        found.append(
            Option(name, kind, many and bool(kind), choices, " ".join(filter(None, words)))
        )
    return found


def _bare(annotation: Any) -> Any:
    """Without constraints and without None."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _bare(arguments[0])
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        return _bare(next(argument for argument in arguments if argument is not NoneType))
    return annotation
