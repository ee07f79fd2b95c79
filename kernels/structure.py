"""A graph's edges as plain tensors, with the sorted forms that the kernels read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, Concatenate, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from .cpu import sorting
from .cpu.launch import has_loops_for
from .gpu import has_triton
from .sending import sent
from .torch_internals import version_of

# With at most so many edges and nodes, a GPU's time goes into launches and not into work.
FEW = 2**14
ON_HOST = "on host"


class Kept(NamedTuple):
    """What `prepared` has in a memo."""

    value: Any
    version: int | None
    """Of a tensor, as it was made."""

    @property
    def is_edited(self) -> bool:
        return self.version is not None and self.version != version_of(self.value)


def prepared[Owner, **Arguments, Result](
    build: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Compute a function once for each owner (its first argument) and keep the result in `owner.memo`.

    Once a caller has edited a resulting tensor in place, every later call gets one of its own.
    """

    name = f"{build.__module__}.{build.__qualname__}"

    @wraps(build)
    def lookup(owner: Any, *args: Any) -> Result:
        key = (name, *args)
        if (kept := owner.memo.get(key)) is not None and not kept.is_edited:
            return kept.value
        # A tensor made in inference mode could not take part in later training.
        with torch.inference_mode(False) if torch.is_inference_mode_enabled() else nullcontext():
            value = build(owner, *args)  # pyright: ignore[reportCallIssue]
        has_version = isinstance(value, Tensor) and not value.is_inference()
        if kept is None:
            owner.memo[key] = Kept(value, version_of(value) if has_version else None)
        elif has_version:
            # What is computed from it must not be kept either, or each call would add to the memo.
            _constants.pop(value, None)
        return value

    return lookup  # pyright: ignore[reportReturnType]


def take_rows(x: Tensor, rows: Tensor) -> Tensor:
    if x.dim() == 2 and x.shape[1] == 1:
        # Three times as fast as selecting rows of one element.
        return x.squeeze(1).index_select(0, rows).unsqueeze(1)
    return x.index_select(0, rows)


def require_rows(values: Tensor | None, count: int, row_shape: Sequence[int]) -> None:
    """A compiled loop would read past the end of a tensor that is too small."""
    if values is not None and values.shape != (count, *row_shape):
        raise ValueError(f"expected a tensor of shape {(count, *row_shape)}, not {tuple(values.shape)}")


@dataclass(frozen=True, eq=False)
class Endpoints:
    """One end of every edge: edge e touches node `ids[e]`, one of `size` nodes."""

    ids: Tensor
    size: int
    memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def on_host(self) -> Endpoints | None:
        """The original of a copy on a GPU. It is sorted sooner there, and can be read without a wait."""
        return self.memo.get(ON_HOST)

    def to(self, device: torch.device) -> Endpoints:
        if (ids := sent(self.ids, device)) is self.ids:
            return self
        moved = type(self)(ids, self.size)
        if has_loops_for(self.ids):
            moved.memo[ON_HOST] = self
        return moved

    @staticmethod
    def one_each(size: int, device: torch.device) -> Endpoints:
        return OneEach(torch.arange(size, device=device), size)

    @prepared
    def _grouped(self) -> tuple[Any, ...]:
        if max(len(self.ids), self.size) >= 2**31:
            raise ValueError("a graph must have fewer than 2³¹ nodes and edges")
        return sorting.group(self.ids.long(), self.size)

    @prepared
    def groups(self) -> sorting.Groups:
        """On a CPU, for the compiled loops."""
        return sorting.Groups(*self._grouped()[:3])

    def is_sorted(self) -> bool:
        """On a CPU."""
        return self._grouped()[3]

    def across(self, other: Endpoints) -> Any:
        """Another end of each edge, in the order of `groups`."""
        known = self.memo.get(Endpoints) or self.memo.setdefault(Endpoints, WeakKeyDictionary())
        if (ends := known.get(other)) is None:
            require_rows(other.ids, len(self.ids), ())
            ends = known[other] = sorting.other_ends(other.ids.long(), other.size, self.groups().edges)
        return ends

    @prepared
    def degrees(self) -> Tensor:
        return self.offsets().diff()

    @prepared
    def sorted(self) -> tuple[Tensor, Tensor, Tensor]:
        """The sorted ids, their stable permutation and `offsets`, without a wait for the device."""
        if (on_host := self.on_host) is not None:
            _, offsets, edges = on_host.groups()
            both = torch.from_numpy(np.concatenate([edges[: len(self.ids)], offsets]))
            order, offsets = sent(both, self.ids.device).split([len(self.ids), len(offsets)])
            return self.ids.index_select(0, order), order, offsets
        if max(len(self.ids), self.size) <= FEW and has_triton(self.ids.device):
            from .gpu.sorting import sort

            return sort(self.ids, self.size)
        # A radix sort takes a pass for each byte.
        ids, order = self.ids.to(torch.int16 if self.size < 2**15 else torch.int32).sort(stable=True)
        ids = ids.long()
        return ids, order, torch.searchsorted(ids, torch.arange(self.size + 1, device=ids.device))

    @prepared
    def offsets(self) -> Tensor:
        """Where each node's edges start among the sorted edges, and then the number of edges."""
        if has_loops_for(self.ids):
            return torch.from_numpy(self.groups().offsets)
        return self.sorted()[2]

    @prepared
    def order(self) -> Tensor | None:
        """The stable permutation that sorts edges by node; None if they are known to be sorted."""
        if not has_loops_for(self.ids):
            return self.sorted()[1]
        return (
            None
            if self.is_sorted()
            else torch.from_numpy(self.groups().edges[: len(self.ids)].astype(np.int64))
        )

    @prepared
    def checked(self) -> Tensor:
        """The ids, for a kernel that would read past a table's end. As in torch's indexing, a GPU asserts."""
        return torch.arange(self.size, device=self.ids.device).index_select(0, self.ids)

    def sort(self, edge_values: Tensor) -> Tensor:
        order = self.order()
        return edge_values if order is None else take_rows(edge_values, order)


class OneEach(Endpoints):
    """Edge e touches node e, so there is nothing to sort."""

    @prepared
    def sorted(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.ids, self.ids, torch.arange(self.size + 1, device=self.ids.device)

    def order(self) -> None:
        return None

    def checked(self) -> Tensor:
        return self.ids


@dataclass(frozen=True, eq=False)
class Structure:
    """Directed edges from source nodes to destination nodes. It is never changed, so it can cache.

    Nothing in `memo` points back at its owner: a batch's memory is freed without the cycle collector.
    """

    src: Endpoints
    dst: Endpoints
    memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def from_edges(src: Tensor, dst: Tensor, num_src: int, num_dst: int | None = None) -> Structure:
        return Structure(
            Endpoints(src.long(), num_src), Endpoints(dst.long(), num_src if num_dst is None else num_dst)
        )

    @staticmethod
    def gathering(rows: Endpoints) -> Structure:
        """A sum over this takes those rows."""
        return Structure(rows, Endpoints.one_each(len(rows.ids), rows.ids.device))

    @property
    def num_edges(self) -> int:
        return self.src.ids.shape[0]

    @property
    def device(self) -> torch.device:
        return self.src.ids.device

    def to(self, device: torch.device) -> Structure:
        if (src := self.src.to(device)) is self.src:
            return self
        tensors = {name: sent(each, device) for name, each in vars(self).items() if isinstance(each, Tensor)}
        moved = replace(self, src=src, dst=self.dst.to(device), **tensors)
        if src.on_host is not None:
            moved.memo[ON_HOST] = self
        return moved

    @property
    def on_host(self) -> Structure | None:
        return self.memo.get(ON_HOST)

    @prepared
    def reverse(self) -> Structure:
        return Structure(self.dst, self.src)

    @prepared
    def by_destination(self) -> Structure:
        """The same edges, sorted. Values on them are then read in one sweep."""
        if self.dst.order() is None:
            return Structure(self.src, self.dst)
        return Structure(*(Endpoints(self.dst.sort(ends.ids), ends.size) for ends in (self.src, self.dst)))

    @prepared
    def src_to_edges(self) -> Structure:
        """Each edge as a node of its own that hears its source. A sum over this is a gather."""
        return Structure(self.src, self.edges_as_nodes())

    @prepared
    def dst_to_edges(self) -> Structure:
        return Structure(self.dst, self.edges_as_nodes())

    @prepared
    def edges_to_dst(self) -> Structure:
        """Each edge as a node of its own that sends to its destination."""
        return Structure(self.edges_as_nodes(), self.dst)

    @prepared
    def edges_as_nodes(self) -> Endpoints:
        return Endpoints.one_each(self.num_edges, self.device)


@prepared
def walk(structure: Structure) -> tuple[Any, ...]:
    """The first arguments of a compiled loop over each destination's in-edges."""
    return *structure.dst.groups(), structure.dst.across(structure.src)


_constants = WeakIdKeyDictionary()


def constant(values: Tensor) -> Tensor:
    """Allow what is computed from the tensor and a graph to be kept, until torch sees it change."""
    _constants.setdefault(values, None if values.is_inference() else version_of(values))
    return values


def is_constant(values: Any) -> bool:
    if not isinstance(values, Tensor) or values.requires_grad:
        return False
    return (version := _constants.get(values)) is not None and version == version_of(values)
