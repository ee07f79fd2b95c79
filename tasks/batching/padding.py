"""Batches of graphs in a few fixed shapes, cut on the device without a wait for it."""

import math
from collections.abc import Iterator
from dataclasses import fields, replace
from functools import partial

import torch
from torch import Tensor

from ...kernels import Endpoints, constant, starts_of
from ...variants.passing.graphs import Padded
from ...variants.stack.inputs import Batch, LayerGraph
from ..supervised.base import edge_inputs
from .packed_graphs import PackedGraphs, in_batches
from .replay import Step, sent

# From one shape's node count to the next.
GROWTH = 1.25


class PaddedGraphs:
    """For graphs without self-loops. Padding has copies of row 0, and edges only among its own nodes."""

    def __init__(self, graphs: PackedGraphs, device: torch.device) -> None:
        data, self.device = graphs.data, device
        self.node_counts, self.edge_counts = data.node_counts, data.edge_counts
        self.edges_per_node = data.edges.shape[1] / len(data.features)
        destinations = data.edges[1] + graphs.node_starts.repeat_interleave(data.edge_counts)
        self.most_in_edges = int(destinations.bincount(minlength=1).max())
        values = {each.name: getattr(data, each.name) for each in fields(data)}
        moved = {name: value.to(device) for name, value in values.items() if isinstance(value, Tensor)}
        encodings = None if graphs.encodings is None else graphs.encodings.to(device)
        self.graphs = PackedGraphs(replace(data, **moved), encodings)

    def steps(self, graphs: Tensor, size: int) -> Iterator[Step]:
        on_device = sent(graphs, self.device)
        for rows, same in zip(in_batches(graphs, size), in_batches(on_device, size), strict=True):
            # At least one node is padding, for the spare edges to end at.
            needed = max(
                int(self.node_counts[rows].sum()) + 1, int(self.edge_counts[rows].sum()) / self.edges_per_node
            )
            nodes = math.ceil(GROWTH ** math.ceil(math.log(needed, GROWTH)))
            edges = math.ceil(nodes * self.edges_per_node) + 1
            yield Step(partial(self.batch, nodes, edges), (nodes, len(rows)), (same,))

    def batch(self, nodes: int, edges: int, graphs: Tensor) -> Batch:
        packed, data = self.graphs, self.graphs.data
        node_counts = data.node_counts[graphs]
        node_rows, graph_of_node, mask = _padded_ranges(packed.node_starts[graphs], node_counts, nodes)
        edge_rows, graph_of_edge, is_edge = _padded_ranges(
            packed.edge_starts[graphs], data.edge_counts[graphs], edges
        )
        spare = nodes - 1 - torch.arange(edges, device=self.device) % (nodes - node_counts.sum())
        src, dst = (data.edges[:, edge_rows] + starts_of(node_counts)[graph_of_edge]).where(is_edge, spare)
        inputs = {name: constant(values) for name, values in edge_inputs(data, edge_rows).items()}
        layer_graph = LayerGraph(
            Padded(Endpoints(src, nodes), Endpoints(dst, nodes), self.most_in_edges, mask),
            {**inputs, "mask": mask},
        )
        return packed.around(layer_graph, graphs, node_rows, graph_of_node)


def _padded_ranges(starts: Tensor, lengths: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """`concatenated_ranges`, filled up to `count` with zeros that the last range owns; and which are real."""
    places, stops = torch.arange(count, device=starts.device), lengths.cumsum(0)
    owners = torch.searchsorted(stops, places, right=True).clamp(max=len(lengths) - 1)
    is_real = places < stops[-1]
    return (places + (starts + lengths - stops)[owners]) * is_real, owners, is_real
