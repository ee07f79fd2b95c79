"""Hiding a share of the edges for one training step (Rong et al. 2020)."""

from dataclasses import replace

import torch

from ...kernels import Endpoints
from .inputs import LayerGraph, select_rows

LEVELS = 2**24


def without_some_edges(layer_graph: LayerGraph, rate: float) -> LayerGraph:
    """The edges between two nodes stay or go together, so that an undirected graph remains one."""
    graph = layer_graph.graph
    src, dst = graph.src, graph.dst
    draws = torch.randint(LEVELS, (src.size,), device=graph.device)
    (kept,) = torch.nonzero((draws[src.ids] + draws[dst.ids]) % LEVELS >= rate * LEVELS, as_tuple=True)
    thinned = replace(graph, src=Endpoints(src.ids[kept], src.size), dst=Endpoints(dst.ids[kept], dst.size))
    return replace(layer_graph, graph=thinned, inputs=select_rows(layer_graph.inputs, edge=kept))
