"""What several layers compute alike from the same inputs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

from torch import Tensor

from ...kernels.torch_internals import version_of

Result = TypeVar("Result")

_results: ContextVar[dict[Any, Any] | None] = ContextVar("results", default=None)


@contextmanager
def one_pass() -> Iterator[None]:
    """A result cannot be kept for longer, since a backward pass uses up its graph of gradients."""
    token = _results.set({})
    try:
        yield
    finally:
        _results.reset(token)


def _identity(value: Any) -> Any:
    if isinstance(value, Tensor) and not value.is_inference():
        return id(value), version_of(value)
    return value if isinstance(value, int | float) else id(value)


def once_in_a_pass(compute: Callable[..., Result]) -> Callable[..., Result]:
    @wraps(compute)
    def lookup(*arguments: Any) -> Result:
        if (results := _results.get()) is None:
            return compute(*arguments)
        key = compute, *map(_identity, arguments)
        if key not in results:
            # With the arguments, so that no other object takes their ids.
            results[key] = compute(*arguments), arguments
        return results[key][0]

    return lookup


def note_origin(h: Tensor, origin: Any) -> None:
    """Say, for the rest of the pass, how `h` was made."""
    if (results := _results.get()) is not None and not h.is_inference():
        results[note_origin, _identity(h)] = origin, h


def origin_of(h: Any) -> Any:
    """None if nothing was noted, or `h` has changed since."""
    return (_results.get() or {}).get((note_origin, _identity(h)), [None])[0]
