"""A cache for what every layer of a stack would compute alike, such as the distances between atoms."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

from torch import Tensor

from ...kernels.torch_internals import version_of

_results: ContextVar[dict[Any, Any] | None] = ContextVar("results", default=None)


@contextmanager
def one_pass() -> Iterator[None]:
    """The cache lasts for one forward pass, since the backward pass frees its results' autograd graphs."""
    token = _results.set({})
    try:
        yield
    finally:
        _results.reset(token)


def _key_of(value: Any) -> Any:
    if isinstance(value, Tensor) and not value.is_inference():
        return id(value), version_of(value)
    return value if isinstance(value, int | float) else id(value)


def once_in_a_pass[Result](compute: Callable[..., Result]) -> Callable[..., Result]:
    """Inside `one_pass`, a repeated call with the same arguments returns the first call's result."""

    @wraps(compute)
    def lookup(*arguments: Any) -> Result:
        if (results := _results.get()) is None:
            return compute(*arguments)
        key = compute, *map(_key_of, arguments)
        if key not in results:
            # The arguments are kept alive, so that no other object takes their ids.
            results[key] = compute(*arguments), arguments
        return results[key][0]

    return lookup
