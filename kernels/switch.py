"""The switch that turns all compiled loops off, so that a reference result does not depend on them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_plain = ContextVar("is_plain", default=False)
is_plain_torch = _is_plain.get


@contextmanager
def plain_torch(on: bool = True) -> Iterator[None]:
    """Meanwhile, operations are written in ordinary torch, and neither Numba nor Triton runs.

    Their gradients are then torch's own, so the backward pass may come after the switch is left.
    """
    token = _is_plain.set(on)
    try:
        yield
    finally:
        _is_plain.reset(token)
