"""Cutting batches of graphs out of a packed data set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, batched

import torch
import torch.nn.functional as F
from torch import Tensor

from ...kernels import SparseRows, Structure, concatenated_ranges, starts_of
from ...variants.stack.inputs import INPUTS, Batch, LayerGraph
from ...variants.stack.readout import membership_of
from ..data import GraphDataset
from .further_inputs import further_inputs

EVALUATION_BATCH = 64
NODES_AT_ONCE = 2**14
# Up to this many one-hot columns, a GPU multiplies them sooner than it sorts their non-zeros.
MOST_DENSE_CODES = 512


class PackedGraphs:
    def __init__(
        self, data: GraphDataset, encodings: Tensor | None = None, node_targets: Tensor | None = None
    ) -> None:
        self.data = data
        self.encodings = encodings
        self.node_targets = node_targets
        self.node_starts = starts_of(data.node_counts)
        self.edge_starts = starts_of(data.edge_counts)

    def batch(self, graphs: Tensor) -> Batch:
        return next(self._cut([graphs]))

    def batches(self, graphs: Tensor, size: int) -> Iterator[Batch]:
        """Many batches are gathered at once, since a small one costs more in calls than in work."""
        together = max(NODES_AT_ONCE * len(self.data.node_counts) // (size * len(self.data.features) + 1), 1)
        for group in batched(in_batches(graphs, size), together):
            yield from self._cut(group)

    def _cut(self, batches: Sequence[Tensor]) -> Iterator[Batch]:
        data = self.data
        graphs = torch.cat(list(batches))
        node_counts = data.node_counts[graphs]
        edge_counts = data.edge_counts[graphs]
        nodes, graph_of_node = concatenated_ranges(self.node_starts[graphs], node_counts)
        edges, graph_of_edge = concatenated_ranges(self.edge_starts[graphs], edge_counts)
        ends = data.edges.index_select(1, edges) + starts_of(node_counts).index_select(0, graph_of_edge)
        inputs = further_inputs(data, node=nodes, edge=edges, graph=graphs)
        bounds = {"graph": [0, *accumulate(map(len, batches))]}
        for level, counts in (("node", node_counts), ("edge", edge_counts)):
            bounds[level] = F.pad(counts.cumsum(0), (1, 0))[bounds["graph"]].tolist()
        for index, own_graphs in enumerate(batches):
            own = {level: slice(*each[index : index + 2]) for level, each in bounds.items()}
            own_nodes = nodes[own["node"]]
            src, dst = ends[:, own["edge"]] - own["node"].start
            own_inputs = {name: values[own[INPUTS[name].level]] for name, values in inputs.items()}
            layer_graph = LayerGraph(Structure.from_edges(src, dst, len(own_nodes)), own_inputs)
            yield self.assemble(
                layer_graph, own_graphs, own_nodes, graph_of_node[own["node"]] - own["graph"].start
            )

    def assemble(
        self, layer_graph: LayerGraph, graphs: Tensor, nodes: Tensor, graph_of_node: Tensor
    ) -> Batch:
        """Add the features and targets of these graphs and nodes to their edges."""
        features = self.data.features.index_select(0, nodes)
        if vocabulary := self.data.node_vocabulary:
            is_dense = not features.is_cpu and sum(vocabulary) <= MOST_DENSE_CODES
            node_feat = (SparseRows.dense_one_hot if is_dense else SparseRows.one_hot)(features, vocabulary)
        else:
            node_feat = features.float()
        return Batch(
            layer_graphs=(layer_graph,),
            node_feat=node_feat,
            membership=membership_of(graph_of_node, len(graphs)),
            targets=self.data.targets[graphs],
            encodings=None if self.encodings is None else self.encodings.index_select(0, nodes),
            node_targets=None if self.node_targets is None else self.node_targets.index_select(0, nodes),
        )

    def as_single_nodes(self, features: Tensor) -> "PackedGraphs":
        """Each graph as one node without edges, whose features are its row of a graph-level input."""
        ones = torch.ones_like(self.data.node_counts)
        no_edges = {"edges": self.data.edges[:, :0], "edge_counts": 0 * ones, "edge_feat": None}
        numeric = {"node_vocabulary": None, "edge_vocabulary": None}
        return PackedGraphs(replace(self.data, features=features, node_counts=ones, **no_edges, **numeric))


def in_batches(rows: Tensor, size: int) -> list[Tensor]:
    """A last row that would be alone joins the batch before it, so that it cannot skew batch norm."""
    batches = list(rows.split(size))
    if size > 1 and len(batches) > 1 and len(batches[-1]) == 1:
        batches[-2:] = [torch.cat(batches[-2:])]
    return batches
