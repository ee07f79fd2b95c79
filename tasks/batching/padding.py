"""Batches of graphs in a few fixed shapes, which are cut on the device without a wait for it."""

import math
from collections.abc import Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ...kernels import Endpoints, constant, sent, starts_of
from ...variants.passing.graphs import Padded
from ...variants.stack.inputs import INPUTS, Batch, LayerGraph
from .further_inputs import further_inputs
from .packed_graphs import PackedGraphs, in_batches
from .replay import Step

# Each shape has this many times the nodes of the one before it.
GROWTH = 1.25


class PaddedGraphs:
    """The graphs must have no self-loops. Padding is one more graph, whose values are copies of row 0."""

    def __init__(self, graphs: PackedGraphs, device: torch.device) -> None:
        data = graphs.data
        self.device = device
        self.node_counts = data.node_counts
        self.edge_counts = data.edge_counts
        self.edges_per_node = data.edges.shape[1] / len(data.features)
        destinations = data.edges[1] + graphs.node_starts.repeat_interleave(data.edge_counts)
        self.most_in_edges = int(destinations.bincount(minlength=1).max())
        self.has_graph_inputs = any(INPUTS[name].level == "graph" for name in data.inputs or ())

        def moved(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: moved(each) for name, each in value.items()}
            return value.to(device) if isinstance(value, Tensor) else value

        data = replace(data, **{each.name: moved(getattr(data, each.name)) for each in fields(data)})
        self.graphs = PackedGraphs(data, moved(graphs.encodings), moved(graphs.node_targets))

    def steps(self, graphs: Tensor, size: int) -> Iterator[Step]:
        on_device = in_batches(sent(graphs, self.device), size)
        for rows, rows_on_device in zip(in_batches(graphs, size), on_device, strict=True):
            # At least one node is padding, for the spare edges to end at.
            needed = max(
                int(self.node_counts[rows].sum()) + 1, int(self.edge_counts[rows].sum()) / self.edges_per_node
            )
            nodes = math.ceil(GROWTH ** math.ceil(math.log(needed, GROWTH)))
            edges = math.ceil(nodes * self.edges_per_node) + 1
            yield Step(partial(self.batch, nodes, edges), (nodes, len(rows)), (rows_on_device,))

    def batch(self, nodes: int, edges: int, graphs: Tensor) -> Batch:
        packed = self.graphs
        data = packed.data
        node_counts = data.node_counts[graphs]
        edge_counts = data.edge_counts[graphs]
        node_rows, graph_of_node, mask = _padded_ranges(packed.node_starts[graphs], node_counts, nodes)
        edge_rows, graph_of_edge, is_edge = _padded_ranges(packed.edge_starts[graphs], edge_counts, edges)
        spare = nodes - 1 - torch.arange(edges, device=self.device) % (nodes - node_counts.sum())
        src, dst = (data.edges[:, edge_rows] + starts_of(node_counts)[graph_of_edge]).where(is_edge, spare)
        graph = Padded(Endpoints(src, nodes), Endpoints(dst, nodes), self.most_in_edges, mask)

        graph_rows = F.pad(graphs, (0, 1)) if self.has_graph_inputs else graphs
        inputs = further_inputs(data, node=node_rows, edge=edge_rows, graph=graph_rows)
        inputs = {name: constant(values) for name, values in inputs.items()} | {"mask": mask}
        batch = packed.assemble(LayerGraph(graph, inputs), graphs, node_rows, graph_of_node)
        if batch.node_targets is not None:
            batch.node_targets.mul_(mask[:, None])
        return batch


def _padded_ranges(starts: Tensor, lengths: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Like `concatenated_ranges`, but filled up to `count` with zeros that belong to the last range.

    The third result tells which entries are real.
    """
    places = torch.arange(count, device=starts.device)
    stops = lengths.cumsum(0)
    owners = torch.searchsorted(stops, places, right=True).clamp(max=len(lengths) - 1)
    is_real = places < stops[-1]
    return (places + (starts + lengths - stops)[owners]) * is_real, owners, is_real
