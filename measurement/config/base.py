"""What all settings share: they are frozen, refuse unknown keys and fail in plain words."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from measurement.errors import InputError, suggestion

INTERVAL_LEVEL = 0.9


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(_explain(error, type(self))) from None

    # Nested settings must raise pydantic's own error, so that the outermost reports every path.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    def override(self, changes: Mapping[str, Any]) -> Self:
        """A validated copy with some fields replaced."""
        kept = {name: getattr(self, name) for name in self.model_fields_set}
        return type(self)(**{**kept, **changes})


def _explain(error: ValidationError, root: type[BaseModel]) -> str:
    lines = []
    for fault in error.errors():
        place = ".".join(str(part) for part in fault["loc"])
        if fault["type"] == "extra_forbidden":
            known = _field_names(root, fault["loc"][:-1])
            lines.append(f"{place}: no such setting. {suggestion(str(fault['loc'][-1]), known)}")
        elif fault["type"] == "missing":
            lines.append(f"{place}: required, but not given.")
        elif fault["type"] == "value_error":
            reason = fault["msg"].removeprefix("Value error, ")
            lines.append(f"{place}: {reason}" if place else reason)
        else:
            lines.append(f"{place}: {fault['msg']}, not {fault['input']!r}.")
    return "\n".join(lines)


def _field_names(model: type[BaseModel], path: tuple[int | str, ...]) -> list[str]:
    for part in path:
        if field := model.model_fields.get(str(part)):
            model = _nested_model(field.annotation) or model
    return list(model.model_fields)


def _nested_model(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_nested_model, getattr(annotation, "__args__", ()))), None)
