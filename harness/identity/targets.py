"""The class or function that a config names as its `_target_`, and the arguments that it takes."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from functools import cache
from typing import Any, get_type_hints

from ..causes import explained
from ..errors import UsageError
from ..internals import locate


def target_of(config: Any, path: str) -> Callable[..., Any]:
    if not isinstance(config, Mapping) or "_target_" not in config:
        raise UsageError(f"{path} needs a _target_ that names a class or function")
    try:
        return locate(config["_target_"])
    except (ImportError, ValueError) as error:
        cause = explained(error.__cause__ or error)
        if isinstance(error.__cause__, ModuleNotFoundError):
            cause += ". Is its folder given with --config-dir?"
        raise UsageError(f"{path}._target_={config['_target_']} cannot be loaded: {cause}") from error


@cache
def signature_of(target: Callable[..., Any]) -> tuple[Mapping[str, inspect.Parameter], dict[str, Any]]:
    """Return the parameters and their annotations."""
    annotated = target.__init__ if isinstance(target, type) and not is_dataclass(target) else target
    try:
        hints = get_type_hints(annotated, include_extras=True)
    except NameError:
        # Only a type checker can resolve these annotations.
        hints = {}
    return inspect.signature(target).parameters, hints
