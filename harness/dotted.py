from collections.abc import Mapping
from typing import Any


def dotted(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A nested config's values under the keys that override them, such as `train.lr`."""
    flat = {}
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            flat |= dotted(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat
