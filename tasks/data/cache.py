"""Tensors that are slow to compute, kept in the user's cache."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from .datasets import digest_of
from .source import cache_folder

_is_used = ContextVar("is_used", default=True)


@contextmanager
def without_cache() -> Iterator[None]:
    """For rows that are read once, such as those to predict."""
    token = _is_used.set(False)
    try:
        yield
    finally:
        _is_used.reset(token)


def cached(inputs: list[Any], compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    """`inputs` holds all that the result depends on, with a name and revision for the computation."""
    if not _is_used.get():
        return compute()
    path = cache_folder() / "computed" / f"{digest_of(inputs)}.safetensors"
    with suppress(OSError, SafetensorError):
        return load_file(path)
    tensors, partial = compute(), path.with_name(f"{secrets.token_hex(8)}.part")
    # A cache that cannot be written costs time, and nothing else.
    with suppress(OSError, SafetensorError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            save_file({name: values.contiguous() for name, values in tensors.items()}, partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    return tensors
