"""YAML as people type it. Every value stays text until a setting says what type it has."""

import unicodedata
from pathlib import Path
from typing import Any

import yaml

from measurement.config.limits import MAX_YAML_BYTES, require_at_most
from measurement.errors import InputError
from measurement.intake.text import decoded

_NOTHING = ("", "~", "null", "Null", "NULL")
_MAX_VALUES = 500_000  # anchors can multiply a short file
_HINTS = {
    "'\\t'": "Indent with spaces, not tabs.",
    "alias": 'Put a value that starts with * in quotes, as in "*_spend".',
    "escape": "Write paths with / or in single quotes.",
}


def read_yaml(path: Path) -> dict[str, Any]:
    """The file's settings. A key without a value counts as not given."""
    try:
        require_at_most(path.stat().st_size, MAX_YAML_BYTES, f"{path}, bytes", "Is it YAML?")
        typed = decoded(path.read_bytes()).unicode_markup or ""
        text = unicodedata.normalize("NFC", typed).replace("\xa0", " ")
        root = yaml.compose(text, yaml.BaseLoader)
        values = None if root is None else _Builder().build(root)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except RecursionError:
        raise InputError(f"{path}: its settings are nested without end.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        reason = ", ".join(filter(None, [error.context, error.problem]))
        hint = next((hint for sign, hint in _HINTS.items() if sign in reason), "")
        raise InputError(f"{path}{line}: {reason}. {hint}".strip()) from None
    except yaml.YAMLError:
        raise InputError(f"{path}: it holds control characters. Save it as plain text.") from None
    if values is not None and not isinstance(values, dict):
        raise InputError(f"{path}: expected lines of the form `name: value`.")
    return values or {}


class _Builder:
    def __init__(self) -> None:
        self.count = 0

    def build(self, node: yaml.Node) -> Any:
        self.count += 1
        if self.count > _MAX_VALUES:
            raise _fault(node, f"there are more than {_MAX_VALUES:,} values")
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in _NOTHING else node.value
        if isinstance(node, yaml.SequenceNode):
            return [item for item in map(self.build, node.value) if item is not None]
        return self._mapping(node)

    def _mapping(self, node: yaml.Node) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _fault(key, "text that starts with a brace or bracket needs quotes")
            if key.value in own:
                raise _fault(key, f"{key.value!r} is given twice. Keep one")
            own[key.value] = self.build(value)
        merged = own.pop("<<", {})
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise _fault(node, "<< must be followed by settings")
            own = base | own
        return {key: value for key, value in own.items() if value is not None}


def _fault(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
