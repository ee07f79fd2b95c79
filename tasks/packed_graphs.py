"""Cutting batches of graphs out of a packed data set."""

import torch
from torch import Tensor

from ..kernels import Ends, SparseRows, Structure
from ..variants import Batch, Hop
from .data import GraphDataset
from .ranges import concatenated_ranges


class PackedGraphs:
    def __init__(self, data: GraphDataset) -> None:
        self.data = data
        self.node_starts = data.node_counts.cumsum(0) - data.node_counts
        self.edge_starts = data.edge_counts.cumsum(0) - data.edge_counts

    def batch(self, graphs: Tensor) -> Batch:
        data, node_counts = self.data, self.data.node_counts[graphs]
        nodes, graph_of_node = concatenated_ranges(self.node_starts[graphs], node_counts)
        edges, graph_of_edge = concatenated_ranges(self.edge_starts[graphs], data.edge_counts[graphs])
        src, dst = data.edges[:, edges] + (node_counts.cumsum(0) - node_counts)[graph_of_edge]
        edge_categories = data.edge_categories.index_select(0, edges).long()
        inputs = {
            "edge_feat": SparseRows.one_hot(edge_categories, data.edge_vocabulary).to_dense(),
            "edge_type": edge_categories[:, 0],
        }
        return Batch(
            hops=(Hop(Structure.from_edges(src, dst, len(nodes)), inputs),),
            node_feat=SparseRows.one_hot(data.node_categories.index_select(0, nodes), data.node_vocabulary),
            membership=Structure(Ends.one_each(len(nodes), nodes.device), Ends(graph_of_node, len(graphs))),
            targets=data.targets[graphs],
        )


def in_batches(rows: Tensor, size: int) -> list[Tensor]:
    """A last row that would be alone joins the batch before it, so that it cannot skew batch norm."""
    batches = list(rows.split(size))
    if size > 1 and len(batches) > 1 and len(batches[-1]) == 1:
        batches[-2:] = [torch.cat(batches[-2:])]
    return batches
