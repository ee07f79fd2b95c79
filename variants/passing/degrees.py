"""Weights that depend on degrees, on whole graphs and on blocks sampled from them."""

from typing import Literal

import dgl
import torch
from torch import Tensor

from ...kernels import Structure, constant, first_loops, gather_dst, gather_src, prepared, segment_sum
from .graphs import (
    DEGREES,
    EDGE_STAMPS,
    FIRST_STAMP,
    OWN_IDS,
    Bipartite,
    Block,
    Graph,
    structure_of,
    with_self_loops,
)

type Norm = Literal["symmetric", "mean", "none"]


POWERS = {"symmetric": -0.5, "mean": -1}


def attach_degrees(graph: dgl.DGLGraph, edge_weight: Tensor | None = None) -> None:
    """Store the graph's degrees on its nodes, so that blocks sampled from it carry them.

    They go stale if its edges are edited, which `DegreeSampler`'s do not.
    """
    graph.ndata[DEGREES] = parent_degrees(structure_of(graph), edge_weight)
    # A subgraph inherits these too, and so gives itself away.
    graph.ndata[OWN_IDS] = torch.arange(graph.num_nodes(), device=graph.device)
    # So do most edits of the edges, which add to these or renumber them.
    stamps = torch.arange(graph.num_edges(), device=graph.device) + FIRST_STAMP
    graph.edata[EDGE_STAMPS] = torch.stack([stamps, torch.full_like(stamps, len(stamps))], dim=1)


def parent_degrees(structure: Structure, edge_weight: Tensor | None = None) -> Tensor:
    """For each node: its in-edges, its loops, its weighted out- and in-degree, and how much those two
    change when it gets exactly one loop. The last column says whether there were weights.
    """
    src, dst, size = structure.src.ids, structure.dst.ids, structure.dst.size
    is_loop = src == dst
    loops = dst[is_loop].bincount(minlength=size)
    change = 1 - loops
    if edge_weight is not None:
        edge_weight = edge_weight.detach().flatten()
        kept = torch.cat([edge_weight, edge_weight.new_ones(1)])[first_loops(structure)]
        change = kept - dst[is_loop].bincount(edge_weight[is_loop], size)
    columns = (
        structure.dst.degrees(),
        loops,
        src.bincount(edge_weight, size),
        dst.bincount(edge_weight, size),
        change,
        torch.full_like(loops, edge_weight is not None),
    )
    return torch.stack([column.float() for column in columns], dim=1)


def for_all_neighbours(graph: Graph, sums: Tensor) -> Tensor:
    """On a block that carries degrees, scale sums over sampled neighbours up to stand for all of them."""
    factor = _sampling_factor(structure_of(graph))
    return sums if factor is None else sums * factor.to(sums.dtype).view(-1, *[1] * (sums.dim() - 1))


def sampling_prior(graph: Graph) -> dict[str, Tensor]:
    """Fields for the edges of `with_self_loops(graph)`, by which a loop weighs against a sample of the
    neighbours as it would against them all.
    """
    if _sampling_factor(structure_of(graph)) is None:
        return {}
    return {"prior": degree_norm(graph, "none", True, torch.float32).log()[:, None]}


@prepared
def _sampling_factor(block: Structure) -> Tensor | None:
    """All neighbours over sampled ones; None if it has them all, or does not know."""
    if not isinstance(block, Block) or block.parent_degrees is None:
        return None
    whole, sampled = block.parent_degrees[: block.dst.size, 0], block.dst.degrees()
    return None if (whole == sampled).all() else whole / sampled.clamp(min=1)


def degree_norm(
    graph: Graph, norm: Norm, self_loops: bool, dtype: torch.dtype, edge_weight: Tensor | None = None
) -> Tensor:
    """The weight of each edge j → i, of `with_self_loops(graph)` if `self_loops`.

    It is the edge's own weight, over √(out-degree of j · in-degree of i) if "symmetric", or over i's
    in-degree if "mean". On a block the degrees are the parent graph's, and a node's sampled neighbours
    stand for all of them: the expected sum is the one on the whole graph.
    """
    structure = structure_of(graph)
    settings = structure, norm, self_loops, torch.promote_types(dtype, torch.float32)
    return _degree_norm(*settings) if edge_weight is None else _norm(*settings, edge_weight)


@prepared
def _degree_norm(structure: Structure, norm: Norm, self_loops: bool, dtype: torch.dtype) -> Tensor:
    return constant(_norm(structure, norm, self_loops, dtype, None))


def _norm(
    structure: Structure, norm: Norm, self_loops: bool, dtype: torch.dtype, given: Tensor | None
) -> Tensor:
    edges = with_self_loops(structure) if self_loops else structure
    if given is None:
        weight = torch.ones(edges.num_edges, dtype=dtype, device=edges.device)
    else:
        weight = given.flatten().to(dtype)
        weight = with_self_loops(structure).carry(weight, weight.new_ones(())) if self_loops else weight
    parent = structure.parent_degrees if isinstance(structure, Block) else None
    if parent is not None:
        if norm != "none" and (parent[:1, -1] != (given is not None)).any():
            raise ValueError(
                "give edge weights both to DegreeSampler or attach_degrees and to the layer, or to neither"
            )
        counts, loops, out_degrees, in_degrees, change, _ = parent.to(dtype).unbind(1)
        is_sampled = (edges.src.ids != edges.dst.ids) | (not self_loops)
        neighbours, sampled = counts - self_loops * loops, edges.dst.degrees() - int(self_loops)
        factor = neighbours[edges.dst.ids] / sampled[edges.dst.ids]
        weight = weight * factor.where(is_sampled, 1)
        out_degrees, in_degrees = out_degrees + self_loops * change, in_degrees + self_loops * change
    elif norm == "symmetric" and (
        isinstance(structure, Block) or (isinstance(structure, Bipartite) and structure.is_sample)
    ):
        raise ValueError(
            "a block does not tell its nodes' degrees in the whole graph, which GCN divides by: "
            "sample with gnngrid.variants.DegreeSampler(sampler), or on a graph "
            'with several types give norm="mean"'
        )
    elif given is None:
        return weight if norm == "none" else _degree_products(edges, norm).to(dtype).pow_(POWERS[norm])
    else:
        out_degrees, in_degrees = segment_sum(edges.reverse(), weight), segment_sum(edges, weight)
    if norm == "none":
        return weight
    # Edges whose weights are all zero must not divide by their sum.
    out_degrees, in_degrees = (degrees.where(degrees != 0, 1) for degrees in (out_degrees, in_degrees))
    if norm == "mean":
        return weight / gather_dst(edges, in_degrees)
    return weight * (gather_src(edges, out_degrees) * gather_dst(edges, in_degrees)).rsqrt()


def _degree_products(edges: Structure, norm: Norm) -> Tensor:
    in_degrees = gather_dst(edges, edges.dst.degrees())
    return in_degrees if norm == "mean" else in_degrees.mul_(gather_src(edges, edges.src.degrees()))
