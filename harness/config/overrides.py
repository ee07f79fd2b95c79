"""Reading and writing Hydra's KEY=VALUE overrides."""

import json
import re
from collections.abc import Mapping
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString

from ..identity import SETTINGS

EXECUTION_KEYS = re.compile(
    r"(results|device|backend|fast_gpu|workers|threads|checkpoint_seconds|launcher|wandb|hydra)\b"
)


def key_of(override: str) -> str:
    return override.split("=")[0].lstrip("+~")


def is_execution(override: str) -> bool:
    """Whether the override says only where and how the runs are made."""
    return bool(EXECUTION_KEYS.match(key_of(override)))


def is_setting(override: str) -> bool:
    """Whether the override says what is run, apart from the seed."""
    return key_of(override) != "seed" and not is_execution(override)


def as_override(key: str, value: Any) -> str:
    return f"{key}={as_hydra_value(value)}"


def as_hydra_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{as_hydra_value(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(as_hydra_value, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    is_plain = re.fullmatch(r"(?!(true|false|null|inf|nan)$)[a-z_][\w./-]*", value, re.IGNORECASE | re.ASCII)
    return value if is_plain else QuotedString(value, Quote.single).with_quotes()


def dotted(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A nested config's values under the keys that override them, such as `train.lr`."""
    flat = {}
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            flat |= dotted(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def values_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """The values that decide a score."""
    flat = dotted({group: config.get(group, {}) for group in SETTINGS})
    if config.get("folds"):
        flat["folds"] = config["folds"]
    flat |= {key: "per_split" for key in dotted(config.get("per_split") or {}) if key in flat}
    return {key: value for key, value in flat.items() if value != {}}


def settings_of(config: Mapping[str, Any]) -> dict[str, str]:
    """Those values as they would be typed."""
    return {key: as_hydra_value(value) for key, value in values_of(config).items()}
