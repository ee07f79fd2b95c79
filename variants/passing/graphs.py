"""From a DGL graph to its structure, with and without self-loops."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import dgl
import torch
import torch.nn.functional as F
from torch import Tensor

from ...kernels import Endpoints, Structure, one_loop_each, prepared
from .dgl_internals import index_of, peek_at_edge_field
from .shared import once_in_a_pass

type Graph = dgl.DGLGraph | Structure

DEGREES, OWN_IDS, EDGE_STAMPS = "_gnngrid_degrees", "_gnngrid_ids", "_gnngrid_edges"
# An edge's stamp is its id plus this, as DGL fills the fields of added edges with 0 or 1.
FIRST_STAMP = 2
# In a structure's memo: the node counts of the batch that it was read from.
SIZES = "sizes"


@dataclass(frozen=True, eq=False)
class Block(Structure):
    """A sample of a larger graph. Its destination nodes are its first source nodes."""

    parent_degrees: Tensor | None
    """For each source node, what `parent_degrees` gives in that graph."""


@dataclass(frozen=True, eq=False)
class Bipartite(Structure):
    """Edges between two sets of nodes that have none in common."""

    is_sample: bool


@dataclass(frozen=True, eq=False)
class Padded(Structure):
    """A batch in a fixed shape. Only its padding has self-loops, so adding them needs no look at it."""

    most_in_edges: int
    """Of any real node."""
    mask: Tensor
    """True for the real nodes."""


@dataclass(frozen=True, eq=False)
class Looped(Structure):
    """What `with_self_loops` returns."""

    origin: Tensor
    """Each edge's index in the graph that it came from; an added loop has that graph's edge count."""

    def carry(self, edge_values: Tensor, added_loop: Tensor | None = None) -> Tensor:
        """The old graph's edge values on this graph's edges. Added loops get `added_loop`, or zeros."""
        if added_loop is None:
            added_loop = edge_values.new_zeros(edge_values.shape[1:])
        values = torch.cat([edge_values, added_loop.unsqueeze(0)])
        if values.requires_grad and not values.is_cpu:
            # Unlike index_select, indexing sums its gradient in a fixed order on a GPU.
            return values[self.origin]
        return values.index_select(0, self.origin)


_structures: WeakKeyDictionary[dgl.DGLGraph, tuple[Any, Structure]] = WeakKeyDictionary()


def structure_of(graph: Graph) -> Structure:
    """The graph's edges, prepared once. DGL replaces a graph's index whenever its edges change."""
    if isinstance(graph, Structure):
        return graph
    index, structure = _structures.get(graph, (None, None))
    if structure is None or index is not index_of(graph):
        with torch.inference_mode(False):
            structure = _read_structure(graph)
        _structures[graph] = (index_of(graph), structure)
    return structure


def _read_structure(graph: Any) -> Structure:
    if len(graph.canonical_etypes) != 1:
        raise ValueError("the graph has several edge types: convert it with dgl.to_homogeneous")
    src_type, _, dst_type = graph.canonical_etypes[0]
    # A graph that is stored only as CSR or CSC cannot list its edges in the order of their ids.
    src_ids, dst_ids, edge_ids = graph.edges(form="all", order=None)
    by_id = Endpoints(edge_ids.long(), len(edge_ids))
    src = Endpoints(by_id.sort(src_ids).long(), graph.num_src_nodes(src_type))
    dst = Endpoints(by_id.sort(dst_ids).long(), graph.num_dst_nodes(dst_type))
    if src_type != dst_type:
        return Bipartite(src, dst, graph.is_block)
    if not graph.is_block:
        structure = Structure(src, dst)
        if graph.batch_size > 1:
            structure.memo[SIZES] = graph.batch_num_nodes(src_type).long()
        return structure
    if dgl.NID in graph.srcdata and not graph.srcdata[dgl.NID][: dst.size].equal(graph.dstdata[dgl.NID]):
        raise ValueError("a block's destination nodes must be its first sources (include_dst_in_src=True)")
    if OWN_IDS in graph.srcdata and _has_stale_degrees(graph):
        raise ValueError(
            "the block has another graph's degrees, or those from before its edges were edited: sample with "
            "gnngrid.variants.DegreeSampler(sampler), or call attach_degrees on the graph as it is now"
        )
    return Block(src, dst, graph.srcdata.get(DEGREES))


def _has_stale_degrees(block: Any) -> bool:
    """Whether the block shows that its graph is not the one that `attach_degrees` saw."""
    if dgl.NID in block.srcdata and not block.srcdata[OWN_IDS].equal(block.srcdata[dgl.NID].long()):
        return True
    if not block.num_edges():
        return False
    if EDGE_STAMPS not in list(block.edata):
        return True
    field, edges_now = peek_at_edge_field(block, EDGE_STAMPS)
    stamps, edges_then = field.unbind(1)
    if (stamps < FIRST_STAMP).any() or edges_now > max(edges_then[0], len(stamps)):
        return True
    # A block made by hand numbers its edges from 0, and not as the graph does.
    ids = block.edata.get(dgl.EID)
    return ids is not None and ids.max() >= len(ids) and not stamps.equal(ids.long() + FIRST_STAMP)


def graph_sizes(graph: Graph, graph_ids: Tensor | None) -> Tensor:
    """The node counts of a batch's consecutive graphs: from `graph_ids`, else as `dgl.batch` set them."""
    if graph_ids is not None:
        return graph_ids.unique_consecutive(return_counts=True)[1]
    if isinstance(graph, Structure) or graph.is_block:
        structure = structure_of(graph)
        return structure.memo.get(SIZES, torch.tensor([structure.src.size], device=graph.device))
    return torch.as_tensor(graph.batch_num_nodes()).long()


def with_self_loops(graph: Graph) -> Looped:
    """The graph's other edges in their order, then exactly one loop for each destination node.

    A node that has a loop keeps its first one. A bipartite graph gets none.
    """
    return _with_self_loops(structure_of(graph))


@prepared
def _with_self_loops(structure: Structure) -> Looped:
    if isinstance(structure, Bipartite):
        return Looped(
            structure.src, structure.dst, torch.arange(structure.num_edges, device=structure.device)
        )
    if (on_host := structure.on_host) is not None:
        return with_self_loops(on_host).to(structure.device)  # pyright: ignore[reportReturnType]
    src, dst, origin = one_loop_each(structure, has_none=isinstance(structure, Padded))
    looped = Looped(Endpoints(src, structure.src.size), Endpoints(dst, structure.dst.size), origin)
    if SIZES in structure.memo:
        looped.memo[SIZES] = structure.memo[SIZES]
    return looped


@once_in_a_pass
def mark_added_loops(looped: Looped, edge_feat: Tensor) -> Tensor:
    """The original edges' features on these edges, with one more column that is 1 on the added loops."""
    marked = F.pad(edge_feat, (0, 1, 0, 1))
    marked[-1, -1:].fill_(1)
    return marked.index_select(0, looped.origin)
