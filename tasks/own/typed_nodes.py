"""Labels on one type of nodes, in a graph with several."""

from dataclasses import replace
from typing import Any

from ..data import NodeDataset
from ..data.datasets import NodeType
from ..data.typed import on_all_nodes, typed_fields
from .splits import Rows
from .targets import is_labelled, strata_of, target_fields
from .typed_columns import Asked, dates_of, labels_of, node_types_of, notes_on, snapshots_of, splits_of
from .typed_files import typed_graph
from .typed_graph import with_labels
from .typed_sheets import TypeKeys

HELD_OUT = 0.2


def typed_nodes(source: Any, keys: TypeKeys, asked: Asked) -> NodeDataset:
    graph = typed_graph(source, replace(keys, no_nodes=asked.no_nodes), asked.spelling, lambda *_: False)
    asked.apply_to(graph)
    labelled, names = with_labels(graph.nodes, graph.relations, asked.targets, "edges")
    asked = replace(asked, targets=names)
    graph.put_first(labelled)
    graph.without_mirrors()
    labels, notes = labels_of(labelled, asked)
    splits = splits_of(
        labelled, Rows(is_labelled(labels), strata_of(labels), held_out=HELD_OUT), asked.splitting
    )
    dates = dates_of(graph, labelled, asked) if asked.splitting.date else None
    types = node_types_of(graph, asked)
    targets, inference = target_fields(labels, asked.labelling, splits["splits"])
    node_names = names_with_types(types)
    return NodeDataset(
        **typed_fields(types, graph.triples(), [each.title for each in graph.relations]),
        **targets | {"targets": on_all_nodes(targets["targets"], len(node_names))},
        **splits,
        features=types[0].features,
        columns=types[0].columns,
        snapshots=snapshots_of(graph, labelled, dates, splits["splits"][0]) if dates else None,
        node_names=node_names,
        row_names={"id": labelled.ids},
        notes=(inference, *notes, *notes_on(graph, types)),
    )


def names_with_types(types: list[NodeType]) -> tuple[str, ...]:
    """Two types may have the same ids."""
    return tuple(f"{each.name} {name}" for each in types for name in each.ids)
