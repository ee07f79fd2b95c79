"""What tasks with labels on one graph's nodes or edges share: the graph as each part sees it."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ...kernels import Structure, constant, starts_of
from ...variants.nn.linear import Features
from ...variants.stack.inputs import Batch, LayerGraph
from ...variants.stack.readout import membership_of
from ..batching.further_inputs import further_inputs
from ..data import NodeDataset, Part
from ..data.datasets import PARTS, OneGraph
from ..data.same_graph import sample_of_edges
from ..features.columns import scaled
from ..features.encodings import positional_encodings
from ..features.node_types import fit_types, input_width, scaled_types, typed_input
from .base import Supervised

# Embeddings learn a few nodes' labels by heart before the features have had their say. A one-hot code of this
# size slows them down.
FAINT_CODE = 0.1


class OnOneGraph(Supervised):
    _whole: dict[Part, Batch]
    _shown: dict[Part, Tensor]
    """For each part, a mask of the nodes in its graph."""

    @property
    def whole_graph(self) -> Batch:
        return self._whole["test"]

    def graph_seen_by(self, part: Part) -> tuple[Batch, Tensor]:
        """The graph on which the part is predicted, and its nodes' numbers in the data."""
        return self._whole[part], self._shown[part].nonzero().flatten()

    def edges_seen_by(self, part: Part) -> Tensor:
        """That graph's edges, between the nodes' numbers in the data."""
        whole, nodes = self.graph_seen_by(part)
        graph = whole.layer_graphs[0].graph
        return nodes[torch.stack([graph.src.ids, graph.dst.ids]).cpu()]

    def kept_tensors(self) -> dict[str, Tensor]:
        """Embeddings mean nothing in another graph, so `predict` needs to know this one again."""
        if not (self.schema.node_vocabulary or any(each.ids for each in self.preprocessing.node_types)):
            return {}
        graph = self._whole["train"].layer_graphs[0].graph
        return {"edges": sample_of_edges(torch.stack([graph.src.ids, graph.dst.ids]))}

    def _prepare_types(
        self, data: OneGraph, is_seen: Tensor, is_trained: Tensor, **shape: Any
    ) -> tuple[Features, list[Tensor]]:
        """Set `preprocessing`, and return the input of all nodes and each type's part of it."""
        types = data.node_types or []
        fitted = data.fitted.node_types if data.fitted else fit_types(types, is_seen, is_trained)
        found = self._preprocessing(data, node_feats=input_width(fitted), num_node_types=len(types), **shape)
        self.preprocessing = replace(found, node_types=fitted)
        blocks = scaled_types(types, fitted)
        code = FAINT_CODE if isinstance(data, NodeDataset) and any(each.width for each in fitted) else 1.0
        return typed_input(types, fitted, blocks, code), blocks

    def _subgraph(self, data: OneGraph, node_feat: Features, is_shown: Tensor, home: torch.device) -> Batch:
        """The graph of these nodes, renumbered in their order, and the edges between them."""
        edges = data.edges
        kept = {}
        if not is_shown.all():
            kept["node"] = is_shown.nonzero().flatten()
            kept["edge"] = is_shown[edges].all(dim=0).nonzero().flatten()
            node_feat = node_feat[kept["node"]]
            edges = (is_shown.cumsum(0) - 1)[edges[:, kept["edge"]]]
        inputs = further_inputs(data, **kept)
        if scaling := self.preprocessing.edge_weight:
            inputs["edge_weight"] = scaled(inputs["edge_weight"][:, None], [scaling]).flatten()
        layer_graph = LayerGraph(Structure.from_edges(edges[0], edges[1], len(node_feat)), inputs)
        membership, sizes, own_edges = None, ([len(node_feat)], [edges.shape[1]]), edges
        if isinstance(data, NodeDataset) and data.node_counts is not None:
            graphs = torch.repeat_interleave(data.node_counts)[is_shown]
            _, graphs, counts = graphs.unique_consecutive(return_inverse=True, return_counts=True)
            membership = membership_of(graphs, len(counts))
            sizes = counts.tolist(), graphs[edges[1]].bincount(minlength=len(counts)).tolist()
            own_edges = edges - starts_of(counts)[graphs[edges[1]]]
        encodings = positional_encodings(own_edges, *sizes, self.schema.laplacian, self.schema.random_walk)
        graph = Batch((layer_graph,), node_feat, membership, encodings=encodings).to(home)
        for values in (graph.node_feat, *map(graph.layer_graphs[0].inputs.get, ("edge_type", "node_type"))):
            if isinstance(values, Tensor):
                constant(values)
        return graph


def as_seen_by[Data: OneGraph](part: Part, data: Data) -> tuple[Data, Tensor]:
    """The data with the edges up to the part's last date, and a mask of the nodes up to it."""
    if not data.snapshots:
        return data, torch.ones(data.nodes, dtype=torch.bool)
    edges: dict[str, Any] = dict(data.snapshots[PARTS.index(part)])
    shown = edges.pop("nodes")
    return replace(data, **edges), shown
