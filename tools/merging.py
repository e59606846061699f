"""Laying one JSON object over another."""

from collections.abc import Mapping
from typing import Any


def deep_merge(base: Mapping[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
    """Objects merge key by key. Anything else, a list or a null included, is replaced. Neither argument changes."""
    merged = dict(base)
    for key, new in patch.items():
        old = merged.get(key)
        merged[key] = deep_merge(old, new) if isinstance(old, Mapping) and isinstance(new, Mapping) else new
    return merged
