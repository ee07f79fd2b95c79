"""Cutting batches of graphs out of a packed data set."""

import torch
from torch import Tensor

from ...kernels import SparseRows, Structure, concatenated_ranges, starts_of
from ...variants.stack.inputs import Batch, LayerGraph
from ...variants.stack.readout import membership_of
from ..data import GraphDataset
from ..supervised.base import edge_inputs

EVALUATION_BATCH = 64
# A GPU multiplies so many one-hot columns sooner than it sorts their non-zeros.
MOST_DENSE_CODES = 512


class PackedGraphs:
    def __init__(self, data: GraphDataset, encodings: Tensor | None = None) -> None:
        self.data, self.encodings = data, encodings
        self.node_starts, self.edge_starts = starts_of(data.node_counts), starts_of(data.edge_counts)

    def batch(self, graphs: Tensor) -> Batch:
        data, node_counts = self.data, self.data.node_counts[graphs]
        nodes, graph_of_node = concatenated_ranges(self.node_starts[graphs], node_counts)
        edges, graph_of_edge = concatenated_ranges(self.edge_starts[graphs], data.edge_counts[graphs])
        src, dst = data.edges.index_select(1, edges) + starts_of(node_counts).index_select(0, graph_of_edge)
        layer_graph = LayerGraph(Structure.from_edges(src, dst, len(nodes)), edge_inputs(data, edges))
        return self.around(layer_graph, graphs, nodes, graph_of_node)

    def around(self, layer_graph: LayerGraph, graphs: Tensor, nodes: Tensor, graph_of_node: Tensor) -> Batch:
        data, features = self.data, self.data.features.index_select(0, nodes)
        is_dense = not features.is_cpu and sum(data.node_vocabulary or ()) <= MOST_DENSE_CODES
        one_hot = SparseRows.dense_one_hot if is_dense else SparseRows.one_hot
        return Batch(
            layer_graphs=(layer_graph,),
            node_feat=one_hot(features, data.node_vocabulary) if data.node_vocabulary else features.float(),
            membership=membership_of(graph_of_node, len(graphs)),
            targets=data.targets[graphs],
            encodings=None if self.encodings is None else self.encodings.index_select(0, nodes),
        )


def in_batches(rows: Tensor, size: int) -> list[Tensor]:
    """A last row that would be alone joins the batch before it, so that it cannot skew batch norm."""
    batches = list(rows.split(size))
    if size > 1 and len(batches) > 1 and len(batches[-1]) == 1:
        batches[-2:] = [torch.cat(batches[-2:])]
    return batches
