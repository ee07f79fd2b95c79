"""A data set as DGL graphs, with the fields that from_dgl.py reads."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ...kernels import starts_of
from ...variants.passing.dgl_setup import dgl
from .datasets import (
    PARTS,
    Dataset,
    EdgeDataset,
    GraphDataset,
    ItemDataset,
    Labelled,
    NodeDataset,
    NodeType,
    OneGraph,
    StructureDataset,
    TripleDataset,
)
from .from_dgl import MASKS
from .typed import forward_titles, parts_of_title


def as_dgl(data: Dataset) -> tuple[Sequence[Any], Tensor]:
    """The graphs, and each row's label. On links a row is a triple, and each split has a graph."""
    if isinstance(data, TripleDataset):
        return [_training_graph(data, split["train"]) for split in data.splits], data.triples
    if isinstance(data, OneGraph) and data.node_types:
        return [_typed_graph(data, data.node_types)], data.targets
    if isinstance(data, NodeDataset):
        return [_node_graph(data)], data.targets
    assert isinstance(data, GraphDataset | StructureDataset)
    return _Graphs(data), data.targets if isinstance(data, GraphDataset) else data.energies


def new_graph(edges: Tensor, nodes: int, ndata: dict[str, Any], edata: dict[str, Any]) -> Any:
    graph = dgl.graph(tuple(edges.long().contiguous()), num_nodes=nodes)
    for place, fields in ((graph.ndata, ndata), (graph.edata, edata)):
        for name, values in fields.items():
            if values is not None:
                # Codes are held compactly, and torch's embeddings take only 64 bits.
                is_code = not values.is_floating_point() and values.dtype != torch.bool
                place[name] = values.long() if is_code else values
    return graph


def _edge_fields(data: Labelled, rows: slice = slice(None)) -> dict[str, Tensor]:
    fields = {"feat": data.edge_feat, "etype": data.edge_type, "weight": data.edge_weight}
    return {name: values[rows] for name, values in fields.items() if values is not None}


def _labelled_rows(data: OneGraph, count: int) -> dict[str, Any]:
    fields = {"feat": data.features, "label": data.targets[:count]}
    for name, part in zip(MASKS, PARTS, strict=True):
        masks = [
            torch.zeros(count, dtype=torch.bool).index_fill_(0, each[part], True) for each in data.splits
        ]
        fields[name] = torch.stack(masks, dim=1).squeeze(1)
    return {name: values for name, values in fields.items() if values is not None}


def _node_graph(data: NodeDataset) -> Any:
    return new_graph(data.edges, data.nodes, _labelled_rows(data, data.nodes), _edge_fields(data))


def _typed_graph(data: OneGraph, types: list[NodeType]) -> Any:
    """A heterograph without the reversed relations."""
    counts = {each.name: len(each.ids) for each in types}
    starts = dict(zip(counts, starts_of(torch.tensor([*counts.values()])), strict=True))
    relations = {}
    for place, title in enumerate(forward_titles(data.type_names)):
        first, _, second = key = parts_of_title(title)
        src, dst = data.edges[:, data.edge_type == place]
        relations[key] = src - starts[first], dst - starts[second]
    graph = dgl.heterograph(relations, counts)
    for each in types:
        graph.nodes[each.name].data.update({} if each.features is None else {"feat": each.features})
    if isinstance(data, EdgeDataset):
        graph.edges[next(iter(relations))].data.update(_labelled_rows(data, len(data.pairs)))
    else:
        graph.nodes[types[0].name].data.update(_labelled_rows(data, len(types[0].ids)))
    return graph


def _training_graph(data: TripleDataset, rows: Tensor) -> Any:
    heads, types, tails = data.triples[rows].T
    edges, count = torch.stack([heads, tails]), len(data.entities) - data.new_entities
    if isinstance(data, ItemDataset):
        features = data.features if data.features.shape[1] else None
        return new_graph(torch.cat([edges, edges.flip(0)], dim=1), count, {"feat": features}, {})
    return new_graph(edges, count, {}, {"etype": types})


class _Graphs(Sequence[Any]):
    """Each is made when it is asked for, as a large set's would take a minute."""

    def __init__(self, data: GraphDataset | StructureDataset) -> None:
        self.data = data
        self.node_starts = starts_of(data.node_counts)
        self.edge_starts = starts_of(data.edge_counts if isinstance(data, GraphDataset) else data.node_counts)

    def __len__(self) -> int:
        return len(self.data.node_counts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        data, count = self.data, int(self.data.node_counts[index])
        nodes = slice(start := int(self.node_starts[index]), start + count)
        if isinstance(data, StructureDataset):
            fields = {"feat": data.atomic_numbers, "pos": data.positions, "forces": data.forces}
            own = {name: values[nodes] for name, values in fields.items() if values is not None}
            return new_graph(torch.empty(2, 0), count, own, {})
        edges = slice(start := int(self.edge_starts[index]), start + int(data.edge_counts[index]))
        return new_graph(
            data.edges[:, edges], count, {"feat": data.features[nodes]}, _edge_fields(data, edges)
        )
