"""From a DGL graph to its structure, and the self-loops and norms that variants derive from that."""

from dataclasses import dataclass
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import dgl
import torch
from torch import Tensor

from ..kernels import Ends, Structure, prepared

Graph: TypeAlias = dgl.DGLGraph | Structure

DEGREES = "gnngrid_degrees"


@dataclass(frozen=True, eq=False)
class Block(Structure):
    """A sample of a larger graph. Its destination nodes are its first source nodes."""

    parent_degrees: Tensor | None
    """Each source node's (out, in) degree in the larger graph, without self-loops."""


@dataclass(frozen=True, eq=False)
class Bipartite(Structure):
    """Edges between two sets of nodes that have none in common."""


@dataclass(frozen=True, eq=False)
class Looped(Structure):
    """What `with_self_loops` returns."""

    origin: Tensor
    """Each edge's index in the graph that it came from; an added loop has that graph's edge count."""

    def carry(self, edge_values: Tensor, added_loop: Tensor) -> Tensor:
        """The old graph's edge values on this graph's edges, with one more row for the added loops."""
        return torch.cat([edge_values, added_loop.unsqueeze(0)]).index_select(0, self.origin)


_structures: WeakKeyDictionary[dgl.DGLGraph, tuple[Any, Structure]] = WeakKeyDictionary()


def structure_of(graph: Graph) -> Structure:
    """The graph's edges, prepared once. DGL replaces a graph's index whenever its edges change."""
    if isinstance(graph, Structure):
        return graph
    index, structure = _structures.get(graph, (None, None))
    if structure is None or index is not graph._graph:
        with torch.inference_mode(False):
            structure = _read_structure(graph)
        _structures[graph] = (graph._graph, structure)
    return structure


def _read_structure(graph: Any) -> Structure:
    if len(graph.canonical_etypes) != 1:
        raise ValueError(
            "the graph has several edge types: convert it with dgl.to_homogeneous, "
            "and give R-GCN its edata[dgl.ETYPE] as edge_type"
        )
    src_type, _, dst_type = graph.canonical_etypes[0]
    # A graph that is stored only as CSR or CSC cannot list its edges in the order of their ids.
    src_ids, dst_ids, edge_ids = graph.edges(form="all", order=None)
    by_id = Ends(edge_ids.long(), len(edge_ids))
    src = Ends(by_id.sort(src_ids).long(), graph.num_src_nodes(src_type))
    dst = Ends(by_id.sort(dst_ids).long(), graph.num_dst_nodes(dst_type))
    if src_type != dst_type:
        return Bipartite(src, dst)
    if not graph.is_block:
        return Structure(src, dst)
    if dgl.NID in graph.srcdata and not graph.srcdata[dgl.NID][: dst.size].equal(graph.dstdata[dgl.NID]):
        raise ValueError("a block's destination nodes must be its first sources (include_dst_in_src=True)")
    return Block(src, dst, graph.srcdata.get(DEGREES))


def attach_degrees(graph: dgl.DGLGraph) -> None:
    """Store the graph's degrees on its nodes, so that blocks sampled from it carry them. GCN needs this."""
    graph.ndata[DEGREES] = torch.stack(_degrees_without_loops(structure_of(graph)), dim=1)


def _degrees_without_loops(structure: Structure) -> tuple[Tensor, Tensor]:
    kept = structure.src.ids != structure.dst.ids
    src, dst = structure.src, structure.dst
    return src.ids[kept].bincount(minlength=src.size), dst.ids[kept].bincount(minlength=dst.size)


def with_self_loops(graph: Graph) -> Looped:
    """The graph's other edges in their order, then exactly one loop for each destination node.

    A node that has a loop keeps its first one. A bipartite graph gets none.
    """
    return _with_self_loops(structure_of(graph))


@prepared
def _with_self_loops(structure: Structure) -> Looped:
    src, dst = structure.src, structure.dst
    edges = torch.arange(structure.num_edges, device=structure.device)
    if isinstance(structure, Bipartite):
        return Looped(src, dst, edges)
    nodes = torch.arange(dst.size, device=structure.device)
    is_loop = src.ids == dst.ids
    loops, others = edges[is_loop], edges[~is_loop]
    first_loops = torch.full_like(nodes, len(edges)).scatter_reduce_(0, dst.ids[loops], loops, "amin")
    src, dst = (Ends(torch.cat([ends.ids[others], nodes]), ends.size) for ends in (src, dst))
    return Looped(src, dst, torch.cat([others, first_loops]))


def symmetric_norm(graph: Graph, dtype: torch.dtype) -> Tensor:
    """1 / √(out-degree of j · in-degree of i) for each edge j → i of `with_self_loops(graph)`.

    On a block the degrees are the parent graph's, and a sample of a node's neighbours is scaled up to
    stand for all of them: the expected sum is the one on the whole graph.
    """
    return _symmetric_norm(structure_of(graph), torch.promote_types(dtype, torch.float32))


@prepared
def _symmetric_norm(structure: Structure, dtype: torch.dtype) -> Tensor:
    looped = with_self_loops(structure)
    src, dst = looped.src, looped.dst
    if not isinstance(structure, Block):
        return (src.degrees()[src.ids] * dst.degrees()[dst.ids]).to(dtype).rsqrt()
    if structure.parent_degrees is None:
        raise ValueError(
            "a block does not tell its nodes' degrees in the whole graph, which GCN divides by: "
            "call gnngrid.variants.attach_degrees(graph) once before sampling"
        )
    out_degrees, in_degrees = structure.parent_degrees.to(dtype).unbind(1)
    norm = ((out_degrees[src.ids] + 1) * (in_degrees[dst.ids] + 1)).rsqrt()
    sampled = dst.degrees()[dst.ids] - 1
    return torch.where(src.ids == dst.ids, norm, norm * in_degrees[dst.ids] / sampled)
