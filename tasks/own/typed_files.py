"""A graph with types from any of its formats: tables, DGL's folder of CSV files, or a graph of DGL's."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ...variants.passing.dgl_setup import dgl
from ..data import DataError
from .account import Account
from .cells import Spelling
from .dgl_csv import META, meta_of
from .edge_tables import DESTINATION, SOURCE
from .files import DGL_SUFFIXES, files_in, words_of
from .graph_files import EDGE_FILES, NODE_FILES
from .node_arrays import load_dgl
from .node_tables import unique_ids
from .parsing import naming, read_table
from .parts import MASKS, has_part_files
from .table import Table
from .typed_graph import AreEdges, Nodes, Relation, TypedGraph
from .typed_sheets import TypeKeys
from .typed_tables import places_in, typed_tables

# DGL's names where there is one type.
UNNAMED: Any = {"_N": "node", "_V": "node", "_E": "edge"}


def has_typed_tables(path: Path) -> bool:
    """Whether it is a folder with a table for each type, and not one with nodes.csv and edges.csv."""
    if not path.is_dir():
        return False
    if (meta := meta_of(path)) is not None:
        return len(meta.node_data) > 1
    files = files_in(path)
    if (
        len(files) < 2
        or has_part_files(path)
        or any(each.name.lower().startswith("nodes.") for each in files)
    ):
        return False
    nodes, edges = (
        sum(bool({*words_of(each)} & {*words}) for each in files) for words in (NODE_FILES, EDGE_FILES)
    )
    return nodes != 1 or not edges


def typed_graph(source: Any, keys: TypeKeys, spelling: Spelling, are_edges: AreEdges) -> TypedGraph:
    """`source` is a path or a DGL graph."""
    if not isinstance(source, Path):
        return _from_dgl(source)
    if source.is_dir() and (meta := meta_of(source)) is not None:
        return _dgl_folder(source, meta)
    if source.is_dir() or source.suffix.lower() not in DGL_SUFFIXES:
        return typed_tables(source, keys, spelling, are_edges)
    graphs, _ = load_dgl(source)
    if len(graphs) != 1:
        raise DataError(f"{source} has {len(graphs):,} graphs, where this task takes one")
    return _from_dgl(graphs[0])


def _from_dgl(graph: Any) -> TypedGraph:
    if not isinstance(graph, dgl.DGLGraph):
        raise DataError(f"this kind of task needs one DGL graph, not a {type(graph).__name__}")
    nodes = {}
    for name in graph.ntypes:
        ids = np.arange(graph.num_nodes(name)).astype(str).astype(object)
        nodes[name] = Nodes(ids=ids, **_fields(UNNAMED.get(name, name), graph.nodes[name].data, len(ids)))
    relations = []
    for triple in graph.canonical_etypes:
        pairs = torch.stack(graph.edges(etype=triple), dim=1).long().cpu().numpy()
        fields = _fields(UNNAMED.get(triple[1], triple[1]), graph.edges[triple].data, len(pairs))
        relations.append(Relation(ends=(nodes[triple[0]], nodes[triple[2]]), pairs=pairs, **fields))
    # Of a relation and its mirror the first is kept, and PyG names the mirror so.
    relations.sort(key=lambda each: each.name.startswith("rev_"))
    return TypedGraph(list(nodes.values()), relations)


def _fields(name: str, data: Any, rows: int) -> dict[str, Any]:
    arrays = {key: values.cpu() for key, values in data.items() if not key.startswith("_")}
    single = {
        key: values.detach().flatten().numpy()
        for key, values in arrays.items()
        if values.numel() == rows and key not in ("feat", *MASKS)
    }
    cells = pd.DataFrame(dict(enumerate(single.values())), range(rows)).astype(str).astype(object)
    return {"name": name, "arrays": arrays, "account": Account(Table(name, list(single), cells))}


def _dgl_folder(folder: Path, meta: Any) -> TypedGraph:
    if meta.graph_data is not None:
        raise DataError(f"{folder / META} describes many graphs, where this task takes one")

    def account_of(file: str, *columns: str) -> Account:
        match, wanted = naming(*([each] for each in columns)), f"the column {' and '.join(columns)}"
        return Account(read_table(folder / file, match, wanted, of_names=True))

    nodes = {}
    for each in meta.node_data:
        account = account_of(each.file_name, each.node_id_field)
        ids = unique_ids(account, account.table.column(each.node_id_field))
        account.optional("graph", "", None, [each.graph_id_field])
        nodes[each.ntype] = Nodes(name=UNNAMED.get(each.ntype, each.ntype), account=account, ids=ids)
    relations = []
    for each in meta.edge_data:
        first, name, second = each.etype
        if not {first, second} <= nodes.keys():
            raise DataError(f"{folder / META}: {name} joins {first} and {second}, and one has no node_data")
        account = account_of(each.file_name, each.src_id_field, each.dst_id_field)
        account.optional("graph", "", None, [each.graph_id_field])
        table, ends, places = account.table, (nodes[first], nodes[second]), []
        for role, field, end in zip(
            (SOURCE, DESTINATION), (each.src_id_field, each.dst_id_field), ends, strict=True
        ):
            column = account.give(role, table.column(field))
            places.append(places_in(table, column, end, table.ids(column)))
            table.refuse(places[-1] < 0, column, "it is empty")
        relations.append(
            Relation(name=UNNAMED.get(name, name), account=account, ends=ends, pairs=np.stack(places, 1))
        )
    return TypedGraph(list(nodes.values()), relations, is_dgls=True)
