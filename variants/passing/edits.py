"""Noticing that a user's code has edited, in place, tensors that are meant to be used again."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from ...kernels.structure import Endpoints, Kept, Structure

PLAIN_NAMES = {"node_feat": "the node features", "ids": "the graph's edges", "targets": "the labels"}


class Snapshot:
    """Checksums of the tensors that an object holds. They also show edits through `.data` or NumPy."""

    def __init__(self, owner: Any) -> None:
        self.owner = owner
        self._known: dict[int, tuple[Tensor, int]] = {}
        self.edited()

    def edited(self) -> list[str]:
        """The names of those that have changed since a call first found them."""
        names = []
        for name, values in _tensors(self.owner, "", set()):
            # With the tensor, so that no other takes its id.
            found = values, _checksum(values)
            if self._known.setdefault(id(values), found)[1] != found[1]:
                names.append(PLAIN_NAMES.get(name, name))
        return list(dict.fromkeys(names))


def _checksum(values: Tensor) -> int:
    packed = values.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
    return zlib.crc32(packed.view(-1).view(torch.uint8).numpy().data)


def remade(structure: Structure) -> list[str]:
    """The names of what is no longer kept for the graph, since it was edited."""
    parts = [structure, structure.src, structure.dst]
    kept = [each for part in parts for each in _kept(part)]
    further = [name for _, each in kept if isinstance(each.value, Structure) for name in remade(each.value)]
    return list(dict.fromkeys([name for name, each in kept if each.is_edited] + further))


def _kept(owner: Structure | Endpoints) -> list[tuple[str, Kept]]:
    """Each by the name of the function that made it."""
    named = [(key[0].rpartition(".")[2], each) for key, each in owner.memo.items() if isinstance(each, Kept)]  # pyright: ignore[reportIndexIssue]
    return [(f"the result of {name.lstrip('_')}", each) for name, each in named]


def _tensors(value: Any, name: str, seen: set[int]) -> Iterator[tuple[str, Tensor]]:
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, Tensor):
        if value.numel():
            yield name, value
        return
    parts: list[tuple[Any, Any]] = []
    if isinstance(value, Mapping):
        parts = list(value.items())
    elif isinstance(value, list | tuple):
        # A data set may have millions of names.
        parts = [] if value and isinstance(value[0], str) else [(name, each) for each in value]
    elif type(value).__module__.startswith("gnngrid."):
        parts = [each for each in getattr(value, "__dict__", {}).items() if each[0] != "memo"]
    if isinstance(value, Structure | Endpoints):
        # What torch saw being edited is made anew, and does no harm.
        intact = [(key, each.value) for key, each in _kept(value) if not each.is_edited]
        parts += [(key, each) for key, each in intact if isinstance(each, Tensor | Structure)]
    for key, part in parts:
        # Sparse features have parts with names of their own.
        yield from _tensors(part, key if isinstance(key, str) and name != "node_feat" else name, seen)
