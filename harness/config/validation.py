"""Checking a config against the signatures of the code that it goes to."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import is_dataclass
from functools import cache
from typing import Any, Literal, TypeAliasType, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ..errors import UsageError, suggestion
from ..identity.targets import signature_of, target_of

LENIENT = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True, allow_inf_nan=False)
HYDRA_KEYS = ("_target_", "_partial_", "_convert_", "_recursive_", "_args_")


def checked(
    target: Callable[..., Any], values: Mapping[str, Any], prefix: str = "", supplied: Collection[str] = ()
) -> dict[str, Any]:
    """Check the values against `target`'s annotations and convert them, so that `0` and `0.0` are the same.

    `supplied` names the arguments that gnngrid fills in itself.
    """
    parameters, hints = signature_of(target)
    variadic = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
    names = [name for name, each in parameters.items() if each.kind not in variadic]
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    for name in names if _is_group(target) else ():
        if name not in values and parameters[name].default is inspect.Parameter.empty:
            raise UsageError(f"{prefix}{name} is missing")
    result = {}
    for name, value in values.items():
        key = f"{prefix}{name}"
        if name in supplied:
            raise UsageError(f"{key} is set by gnngrid and cannot be configured")
        if name not in (*names, *HYDRA_KEYS) and not takes_any:
            choices = [f"{prefix}{each}" for each in names if each not in supplied]
            raise UsageError(f"there is no key {key}. {suggestion(key, choices)}")
        is_default = value is None and name in parameters and parameters[name].default is None
        result[name] = value if is_default else checked_value(key, value, hints.get(name, Any))
    return result


def _is_group(annotation: Any) -> bool:
    return isinstance(annotation, type) and is_dataclass(annotation)


def checked_value(key: str, value: Any, annotation: Any) -> Any:
    if _is_group(annotation) and not isinstance(value, Mapping):
        raise UsageError(f"{key} is a group of settings, and cannot be {value}")
    if isinstance(value, Mapping) and "_target_" in value:
        return checked(target_of(value, key), value, f"{key}.")
    if _is_group(annotation):
        return checked(annotation, value, f"{key}.")
    try:
        converted = _adapter(annotation).validate_python(value)
    except ValidationError as error:
        options = [str(option) for option in _literal_options(annotation)]
        hint = suggestion(str(value), options) if options else f"{error.errors()[0]['msg']}."
        if value == "None":
            hint += " For no value, write null."
        raise UsageError(f"{key} cannot be {'null' if value is None else value}. {hint}") from error
    return converted if type(converted) in (bool, int, float, str, list) else value


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=LENIENT)


def _literal_options(annotation: Any) -> list[Any]:
    if isinstance(annotation, TypeAliasType):
        return _literal_options(annotation.__value__)
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [option for part in get_args(annotation) for option in _literal_options(part)]
