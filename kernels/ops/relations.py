"""Messages that go through a linear map chosen by the edge's relation."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ..cpu.launch import has_loops_for, is_on_host
from ..cpu.sorting import distinct_pairs
from ..gpu import is_triton_for
from ..lazy.sparse_rows import SparseRows
from ..ranges import Groups, concatenated_ranges, starts_of
from ..structure import Endpoints, OneEach, Structure, is_constant, prepared
from ..switch import is_plain_torch
from ..torch_internals import version_of
from .weighted_sum import weighted_sum

# A GPU maps every source by every relation, if that makes at most so many rows for each edge.
MOST_PAIRS = 4


@dataclass(frozen=True, eq=False)
class TypedEdges:
    """Edges with a relation each, and what can be prepared from them."""

    src: Endpoints
    dst: Endpoints
    types: Tensor
    memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @prepared
    def same_type_degrees(self) -> Tensor:
        """For each edge, how many in-edges of its relation its destination has."""
        if not is_on_host(self.types):
            keys = self.types * self.dst.size + self.dst.ids
            ordered = keys.sort().values
            return torch.searchsorted(ordered, keys, right=True) - torch.searchsorted(ordered, keys)
        pair_of_edge, examples = self._pairs(self.dst)
        return Endpoints(pair_of_edge, len(examples)).degrees()[pair_of_edge]

    @prepared
    def through_pairs(self, relations: int) -> tuple[Structure, Groups, Structure]:
        """Sources → distinct (relation, source) pairs, the pairs in each relation, pairs → destinations."""
        if len(self.types) and not 0 <= self.types.min() <= self.types.max() < relations:
            raise ValueError(
                f"edge_type must lie between 0 and {relations - 1}, as num_relations={relations}"
            )
        pair_of_edge, examples = self._pairs(self.src)
        return (
            Structure.gathering(Endpoints(self.src.ids[examples], self.src.size)),
            Groups(torch.bincount(self.types[examples], minlength=relations).tolist(), examples.device),
            Structure(Endpoints(pair_of_edge, len(examples)), self.dst),
        )

    @prepared
    def is_in_order(self) -> bool:
        """Whether edge e is pair e, from node e to node e. Finding that out would wait for a GPU."""
        is_identity = isinstance(self.src, OneEach) and isinstance(self.dst, OneEach)
        return is_identity and self.types.is_cpu and bool((self.types.diff() >= 0).all())

    @prepared
    def from_all_pairs(self, relations: int) -> Structure:
        """Every (source, relation) pair → destinations. Its shape is known without a wait for the device."""
        types = Endpoints(self.types, relations).checked()
        return Structure(
            Endpoints(types.add(self.src.ids, alpha=relations), self.src.size * relations), self.dst
        )

    def _pairs(self, ends: Endpoints) -> tuple[Tensor, Tensor]:
        """Each edge's number among the sorted distinct (relation, node) pairs, and an edge of each pair."""
        edges = torch.arange(len(self.types), device=self.types.device)
        if not has_loops_for(self.types) or not len(edges):
            pairs, numbers = (self.types * ends.size + ends.ids).unique(return_inverse=True)
            return numbers, torch.empty_like(pairs).scatter_(0, numbers, edges)
        order = Endpoints(ends.sort(self.types), int(self.types.max()) + 1).sort(ends.sort(edges))
        numbers, examples = distinct_pairs(self.types, ends.ids, order)
        return torch.from_numpy(numbers), torch.from_numpy(examples)


def typed_edges(structure: Structure, types: Tensor) -> TypedEdges:
    """The structure with these types. What was prepared is reused for as long as the types stay equal."""
    typed, given, version = structure.memo.get(TypedEdges, (None, None, None))
    version_now = None if types.is_inference() else version_of(types)
    # Comparing the values would wait for a GPU, where an edit cannot come through NumPy unnoticed.
    if given is types and (is_constant(types) or (not types.is_cpu and version == version_now is not None)):
        return typed
    if typed is None or not torch.equal(typed.types, types.long()):
        typed = TypedEdges(structure.src, structure.dst, types.long().clone())
    structure.memo[TypedEdges] = typed, types, version_now
    return typed


def relation_sum(
    edges: TypedEdges, x: Tensor | SparseRows, maps: Tensor, weight: Tensor | None = None
) -> Tensor:
    """out[i] = Σ weight[e] · x[j] W_r over the edges e = j → i of relation r.

    `maps` holds each W_r as its diagonal blocks: (relations, blocks, block inputs, block outputs). A source
    is multiplied once for each relation that leaves it, not once for each edge. First derivatives only.
    """
    is_few = len(maps) * edges.src.size <= MOST_PAIRS * len(edges.types)
    if is_few and isinstance(x, Tensor) and not is_on_host(x):
        mapped = torch.einsum("nbi,rbio->nrbo", x.unflatten(1, maps.shape[1:3]), maps.to(x.dtype))
        return weighted_sum(edges.from_all_pairs(len(maps)), mapped.flatten(2).flatten(0, 1), weight)
    to_pairs, groups, from_pairs = edges.through_pairs(len(maps))
    if isinstance(x, SparseRows) and maps.shape[1] == 1:
        # Each relation's map is a stretch of rows in one tall matrix.
        rows = x[to_pairs.src.ids]
        relations = groups.owners()
        columns = rows.entries.src.ids + relations[rows.entries.dst.ids] * x.shape[1]
        entries = Structure(Endpoints(columns, len(maps) * x.shape[1]), rows.entries.dst)
        return weighted_sum(from_pairs, weighted_sum(entries, maps.flatten(0, 2), rows.values), weight)
    return weighted_sum(
        from_pairs, grouped_linear(weighted_sum(to_pairs, x.to_dense()), maps, groups), weight
    )


def grouped_linear(rows: Tensor, maps: Tensor, groups: Groups) -> Any:
    """Each group's rows, which follow one another, times that group's map. First derivatives only."""
    if is_plain_torch():
        pairs = zip(rows.unflatten(1, maps.shape[1:3]).split(groups.counts), maps.to(rows.dtype), strict=True)
        return torch.cat([torch.einsum("nbi,bio->nbo", *pair) for pair in pairs]).flatten(1)
    product = _GroupedProduct.apply if is_on_host(rows) or is_triton_for(rows, maps) else _tiled_product
    return product(rows, maps.to(rows.dtype), groups)


@prepared
def _tiles(groups: Groups) -> tuple[Structure, Structure]:
    """Pad each group to whole tiles of one height. Return rows → their places, and groups → their tiles."""
    counts = torch.tensor(groups.counts)
    # At most twice as many tiles as groups, and so twice the rows.
    height = sum(groups.counts) // len(counts) + 1
    tiles = (counts + height - 1) // height
    places, _ = concatenated_ranges(starts_of(tiles) * height, counts)
    owners = torch.repeat_interleave(tiles)
    to_places = Structure(
        Endpoints.one_each(len(places), places.device), Endpoints(places, len(owners) * height)
    )
    return to_places.to(groups.device), Structure.gathering(Endpoints(owners, len(counts))).to(groups.device)


def _tiled_product(rows: Tensor, maps: Tensor, groups: Groups) -> Tensor:
    """One batched product in place of one for each relation, each of which a GPU would launch."""
    if not len(rows):
        return rows.new_zeros(0, maps.shape[1] * maps.shape[3]) + 0 * maps.sum()
    to_places, to_tiles = _tiles(groups)
    tiled = weighted_sum(to_places, rows).view(to_tiles.dst.size, -1, *maps.shape[1:3])
    products = torch.einsum("tnbi,tbio->tnbo", tiled, weighted_sum(to_tiles, maps))
    return weighted_sum(to_places.reverse(), products.reshape(to_places.dst.size, -1))


def _by_block(rows: Tensor, blocks: int, counts: list[int]) -> tuple[Tensor, ...]:
    """Each relation's rows as (blocks, rows, block width), without the first axis if there is one block."""
    return rows.unflatten(1, (blocks, -1)).transpose(0, 1).squeeze(0).split(counts, dim=-2)


def _grouped_product(rows: Tensor, maps: Tensor, groups: Groups) -> Tensor:
    if is_triton_for(rows, maps):
        from ..gpu.products import grouped_product

        return grouped_product(rows, maps, groups)
    _, blocks, _, block_outputs = maps.shape
    products = rows.new_empty(len(rows), blocks * block_outputs)
    inputs, outputs = (_by_block(each, blocks, groups.counts) for each in (rows, products))
    for group, matrices, product in zip(inputs, maps.squeeze(1), outputs, strict=True):
        if blocks == 1:
            torch.mm(group, matrices, out=product)
        else:
            # bmm is several times slower when it writes to a strided output itself.
            product.copy_(torch.bmm(group, matrices))
    return products


class _GroupedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, maps: Tensor, groups: Groups) -> Tensor:
        ctx.groups = groups
        ctx.save_for_backward(rows, maps)
        return _grouped_product(rows, maps, groups)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, Tensor, None]:  # pyright: ignore
        grad, (rows, maps) = grads[0].contiguous(), ctx.saved_tensors
        grad_rows = _grouped_product(grad, maps.mT, ctx.groups) if ctx.needs_input_grad[0] else None
        grad_maps = maps.new_empty(maps.shape)
        if is_triton_for(rows, grad):
            from ..gpu.products import map_gradients

            map_gradients(rows, grad, ctx.groups, grad_maps)
            return grad_rows, grad_maps, None
        inputs, outputs = (_by_block(each, maps.shape[1], ctx.groups.counts) for each in (rows, grad))
        for group, grad_group, grad_map in zip(inputs, outputs, grad_maps.squeeze(1), strict=True):
            torch.matmul(group.mT, grad_group, out=grad_map)
        return grad_rows, grad_maps, None
