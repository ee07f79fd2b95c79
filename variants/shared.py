"""What several layers compute alike from the same inputs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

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


def once_in_a_pass(compute: Callable[..., Result]) -> Callable[..., Result]:
    @wraps(compute)
    def lookup(*arguments: Any) -> Result:
        if (results := _results.get()) is None:
            return compute(*arguments)
        key = compute, *(each if isinstance(each, int | float) else id(each) for each in arguments)
        if key not in results:
            # With the arguments, so that no other object takes their ids.
            results[key] = compute(*arguments), arguments
        return results[key][0]

    return lookup
