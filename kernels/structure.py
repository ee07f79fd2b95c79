"""A graph's edges as plain tensors, with the sorted forms that the kernels read."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import torch
from torch import Tensor

Owner = TypeVar("Owner")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


def prepared(
    build: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Compute a function once for each owner (its first argument) and keep the result in `owner.memo`."""

    @wraps(build)
    def lookup(owner: Any, *args: Any) -> Result:
        key = (build.__module__, build.__qualname__, *args)
        if key not in owner.memo:
            # A tensor made in inference mode could not take part in later training.
            with torch.inference_mode(False):
                owner.memo[key] = build(owner, *args)  # pyright: ignore[reportCallIssue]
        return owner.memo[key]

    return lookup  # pyright: ignore[reportReturnType]


def take_rows(x: Tensor, rows: Tensor) -> Tensor:
    if x.dim() == 2 and x.shape[1] == 1:
        # Three times as fast as selecting rows of one element.
        return x.squeeze(1).index_select(0, rows).unsqueeze(1)
    return x.index_select(0, rows)


@dataclass(frozen=True, eq=False)
class Ends:
    """One end of every edge: edge e touches node `ids[e]`, one of `size` nodes."""

    ids: Tensor
    size: int
    memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def one_each(size: int, device: torch.device) -> Ends:
        return Ends(torch.arange(size, device=device), size)

    @prepared
    def degrees(self) -> Tensor:
        return torch.bincount(self.ids, minlength=self.size)

    @prepared
    def offsets(self) -> Tensor:
        """Where each node's edges start among the sorted edges, and then the number of edges."""
        return torch.nn.functional.pad(self.degrees().cumsum(0), (1, 0))

    @prepared
    def order(self) -> Tensor | None:
        """The stable permutation that sorts edges by node; None if they are sorted already."""
        if not (self.ids[1:] < self.ids[:-1]).any():
            return None
        if self.ids.is_cpu and self.size <= 2**16:
            # NumPy sorts 16-bit keys by radix, ten times as fast as torch sorts a small batch.
            return torch.from_numpy(self.ids.numpy().astype(np.uint16).argsort(kind="stable"))
        return self.ids.argsort(stable=True)

    def sort(self, edge_values: Tensor) -> Tensor:
        order = self.order()
        return edge_values if order is None else take_rows(edge_values, order)


@dataclass(frozen=True, eq=False)
class Structure:
    """Directed edges from source nodes to destination nodes. It is never changed, so it can cache.

    Nothing in `memo` points back at its owner: a batch's memory is freed without the cycle collector.
    """

    src: Ends
    dst: Ends
    memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def from_edges(src: Tensor, dst: Tensor, num_src: int, num_dst: int | None = None) -> Structure:
        return Structure(Ends(src.long(), num_src), Ends(dst.long(), num_src if num_dst is None else num_dst))

    @property
    def num_edges(self) -> int:
        return len(self.src.ids)

    @property
    def device(self) -> torch.device:
        return self.src.ids.device

    def to(self, device: torch.device) -> Structure:
        src, dst = (Ends(ends.ids.to(device), ends.size) for ends in (self.src, self.dst))
        if src.ids is self.src.ids:
            return self
        tensors = {name: value.to(device) for name, value in vars(self).items() if isinstance(value, Tensor)}
        return replace(self, src=src, dst=dst, **tensors)

    @prepared
    def reverse(self) -> Structure:
        return Structure(self.dst, self.src)

    @prepared
    def src_to_edges(self) -> Structure:
        """Each edge as a node of its own that hears its source. A sum over this is a gather."""
        return Structure(self.src, self._edges_as_nodes())

    @prepared
    def dst_to_edges(self) -> Structure:
        return Structure(self.dst, self._edges_as_nodes())

    @prepared
    def edges_to_dst(self) -> Structure:
        """Each edge as a node of its own that sends to its destination."""
        return Structure(self._edges_as_nodes(), self.dst)

    @prepared
    def _edges_as_nodes(self) -> Ends:
        return Ends.one_each(self.num_edges, self.device)
