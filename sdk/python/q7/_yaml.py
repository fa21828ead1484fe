"""Prints a description that is given as Python values."""

from __future__ import annotations

import json
import numbers
import re
from collections.abc import Iterable, Mapping
from typing import Any

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9]x[0-9]")
_YAML_KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}


def _flow(value: object) -> str:
    if isinstance(value, str):
        is_plain = _PLAIN.fullmatch(value) and value.lower() not in _YAML_KEYWORDS
        return value if is_plain else json.dumps(value, ensure_ascii=False)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, Iterable):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return str(value)
    return json.dumps(value)


def print_description(description: Mapping[str, Any]) -> str:
    """Each item of a list gets one line."""
    lines = []
    for key, value in description.items():
        if isinstance(value, (list, tuple)) and value:
            lines += [f"{_flow(key)}:", *(f"  - {_flow(item)}" for item in value)]
        else:
            lines.append(f"{_flow(key)}: {_flow(value)}")
    return "\n".join(lines) + "\n"
