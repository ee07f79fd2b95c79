"""A DGL graph in a caller's memory as rows for a trained model. Its node features keep their gradients."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ...kernels import starts_of
from ...variants.stack.inputs import Schema
from ..data import DataError, Dataset, GraphDataset, NodeDataset, StructureDataset
from ..data.chemistry import vocabularies
from ..data.from_dgl import array_features, codes_as_trained, edges_of
from ..data.to_dgl import new_graph
from ..preprocessing import Preprocessing
from .edge_lists import graph_edges
from .unseen import has_named_categories, unseen_fields

FIELDS = {"edge_feat": "feat", "edge_type": "etype", "edge_weight": "weight"}


def unseen_dgl(graph: Any, features: Tensor | None, fitted: Preprocessing, directed: bool = True) -> Dataset:
    """`graph` is one graph, or for a model of whole graphs a batch of them."""
    schema = _of_raw_inputs(fitted)
    features = graph.ndata.get("feat") if features is None else features
    counts = graph.batch_num_nodes().long().cpu()
    if "pos" in schema.inputs:
        return _structures(graph, features, counts, fitted)
    if has_named_categories(fitted.columns) or any(
        not each.name.startswith("RDKit: ") for each in fitted.descriptor_columns
    ):
        raise DataError("the model reads a table's named columns: give `predict` such a table")
    fields: dict[str, Any] = _edge_fields(graph, fitted) | {"columns": fitted.columns}
    fields = graph_edges(
        fields, graph.num_nodes(), directed, torch.zeros(graph.num_edges(), dtype=torch.bool)
    )
    if not schema.per_graph and schema.node_vocabulary:
        if graph.num_nodes() != schema.node_feats:
            raise DataError(f"the model has embeddings for its own graph's {schema.node_feats:,} nodes alone")
        names = fitted.entities or tuple(map(str, range(schema.node_feats)))
        return NodeDataset(**fields, **unseen_fields(fitted, len(names)), features=None, node_names=names)
    width = len(fitted.columns) or len(schema.node_vocabulary) or schema.node_feats
    if features is None and width == 1 and schema.per_graph and not schema.node_vocabulary:
        features = torch.ones(graph.num_nodes(), 1)
    fields["features"] = _checked(features, 'ndata["feat"]', graph.num_nodes(), width, schema.node_vocabulary)
    if not schema.per_graph:
        if any(each.categories for each in fitted.columns):
            fields |= array_features(fields["features"], "ndata", fitted.columns)
        many = counts if len(counts) > 1 else None
        return NodeDataset(**fields, **unseen_fields(fitted, graph.num_nodes()), node_counts=many)
    edge_counts = graph.batch_num_edges().long().cpu()
    fields["edges"] = fields["edges"] - starts_of(counts).repeat_interleave(edge_counts)
    return GraphDataset(
        **fields,
        **unseen_fields(fitted, len(counts)),
        node_counts=counts,
        edge_counts=edge_counts,
        node_vocabulary=schema.node_vocabulary or None,
    )


def _of_raw_inputs(fitted: Preprocessing) -> Schema:
    """A model that sees a fingerprint alone is still given the atoms and bonds that it is made from."""
    schema = fitted.schema
    if "fingerprint" not in schema.inputs or schema.node_vocabulary:
        return schema
    return replace(schema, **vocabularies(), inputs=("edge_feat",))


def _checked(values: Tensor | None, name: str, rows: int, width: int, vocabulary: tuple[int, ...]) -> Tensor:
    if values is None or len(values) != rows or values.shape[1:].numel() != width:
        found = "it is absent" if values is None else f"its shape is {tuple(values.shape)}"
        raise DataError(f"the model takes {name} with {rows:,} rows and {width:,} columns, and {found}")
    return codes_as_trained(values.cpu().reshape(rows, width), name, vocabulary)


def _needed(fitted: Preprocessing) -> list[str]:
    """An edge's first category also serves as its type."""
    schema = _of_raw_inputs(fitted)
    return [
        name
        for name in FIELDS
        if name in schema.inputs and not (name == "edge_type" and schema.edge_vocabulary)
    ]


def _edge_fields(graph: Any, fitted: Preprocessing) -> dict[str, Any]:
    schema, found = _of_raw_inputs(fitted), edges_of([graph], is_strict=False)
    fields = {"edges": found["edges"], "edge_vocabulary": schema.edge_vocabulary or None}
    shapes = {
        "edge_feat": (len(schema.edge_vocabulary) or schema.edge_feats, schema.edge_vocabulary),
        "edge_type": (1, (schema.num_relations,)),
        "edge_weight": (1, ()),
    }
    for name in _needed(fitted):
        values = _checked(found[name], f'edata["{FIELDS[name]}"]', graph.num_edges(), *shapes[name])
        fields[name] = values if name == "edge_feat" else values.flatten()
    return fields


def _structures(
    graph: Any, numbers: Tensor | None, counts: Tensor, fitted: Preprocessing
) -> StructureDataset:
    atoms = graph.num_nodes()
    numbers = _checked(numbers, 'ndata["feat"]', atoms, 1, fitted.schema.node_vocabulary).flatten()
    if unknown := sorted({*numbers.tolist()} - {*fitted.elements}):
        raise DataError(f"the model was trained without the atomic numbers {unknown}")
    return StructureDataset(
        **unseen_fields(fitted, len(counts), labelled=False),
        node_counts=counts,
        atomic_numbers=numbers,
        positions=_checked(graph.ndata.get("pos"), 'ndata["pos"]', atoms, 3, ()),
        energies=torch.zeros(len(counts), dtype=torch.float64),
    )


def smallest_graph(fitted: Preprocessing) -> Any:
    """One that the model takes, so that it can be built before any data is at hand."""
    schema = _of_raw_inputs(fitted)
    nodes = schema.node_feats if schema.node_vocabulary and not schema.per_graph else 1
    features = torch.zeros(nodes, len(fitted.columns) or len(schema.node_vocabulary) or schema.node_feats)
    edata = {
        "feat": torch.zeros(0, len(schema.edge_vocabulary) or schema.edge_feats),
        "etype": torch.zeros(0, dtype=torch.int64),
        "weight": torch.zeros(0),
    }
    ndata = {"feat": features + max(fitted.elements, default=0), "pos": torch.zeros(nodes, 3)}
    return new_graph(torch.empty(2, 0), nodes, ndata, edata)
