"""Checking a config against the signatures of the code that it goes to."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import is_dataclass
from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

from hydra._internal.utils import _locate
from pydantic import ConfigDict, TypeAdapter, ValidationError

from ..causes import explained
from ..errors import UsageError, suggestion

LENIENT = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True, allow_inf_nan=False)
HYDRA_KEYS = ("_target_", "_partial_", "_convert_", "_recursive_", "_args_")


def target_of(config: Any, path: str) -> Callable[..., Any]:
    if not isinstance(config, Mapping) or "_target_" not in config:
        raise UsageError(f"{path} needs a _target_ that names a class or function")
    try:
        # Hydra's public get_object would also log the error.
        return _locate(config["_target_"])
    except (ImportError, ValueError) as error:
        cause = explained(error.__cause__ or error)
        if isinstance(error.__cause__, ModuleNotFoundError):
            cause += ". Is its folder given with --config-dir?"
        raise UsageError(f"{path}._target_={config['_target_']} cannot be loaded: {cause}") from error


def checked(
    target: Callable[..., Any], values: Mapping[str, Any], prefix: str = "", supplied: Collection[str] = ()
) -> dict[str, Any]:
    """The values as `target`'s annotations want them, so that `0` and `0.0` are one setting.

    `supplied` names the arguments that gnngrid fills in itself.
    """
    parameters, hints = signature_of(target)
    names = [
        name for name, each in parameters.items() if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    ]
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    if isinstance(target, type) and is_dataclass(target):
        for name in (
            name
            for name in names
            if name not in values and parameters[name].default is inspect.Parameter.empty
        ):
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


def checked_value(key: str, value: Any, annotation: Any) -> Any:
    if isinstance(annotation, type) and is_dataclass(annotation) and not isinstance(value, Mapping):
        raise UsageError(f"{key} is a group of settings, and cannot be {value}")
    if isinstance(value, Mapping) and "_target_" in value:
        return checked(target_of(value, key), value, f"{key}.")
    if isinstance(annotation, type) and is_dataclass(annotation):
        return checked(annotation, value, f"{key}.")
    try:
        converted = _adapter(annotation).validate_python(value)
    except ValidationError as error:
        options = [str(option) for option in _literal_options(annotation)]
        hint = suggestion(str(value), options) if options else f"{error.errors()[0]['msg']}."
        hint += " For no value, write null." * (value == "None")
        raise UsageError(f"{key} cannot be {'null' if value is None else value}. {hint}") from error
    return converted if type(converted) in (bool, int, float, str, list) else value


@cache
def signature_of(target: Callable[..., Any]) -> tuple[Mapping[str, inspect.Parameter], dict[str, Any]]:
    annotated = target.__init__ if isinstance(target, type) and not is_dataclass(target) else target
    try:
        hints = get_type_hints(annotated, include_extras=True)
    except NameError:
        # Annotations that only a type checker can resolve.
        hints = {}
    return inspect.signature(target).parameters, hints


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=LENIENT)


def _literal_options(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [option for part in get_args(annotation) for option in _literal_options(part)]
