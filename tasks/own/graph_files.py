"""A graph as two tables, of nodes and of edges: from a folder, which may be DGL's, or from GraphML."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data import DataError
from .account import Account, Choice
from .dgl_csv import META, meta_of
from .files import ARRAY_SUFFIXES, content_of, file_in, files_in, is_graph_table, stem_of, suffix_of, text_of
from .parsing import WORKBOOKS, naming, read_table
from .parts import UNUSED, has_part_files, joined_tables, part_files, read_parts
from .table import Table

IDS = ("id", "node_id", "nodeid", "node", "name")
SOURCES = ("source", "src", "from", "source_id", "src_id", "from_id", ":start_id")
TARGETS = ("target", "dst", "to", "destination", "target_id", "dst_id", "to_id", ":end_id")
# SNAP calls its tables of nodes target, and LINQS has cora.content and cora.cites.
NODE_FILES = ("nodes", "nodelist", "vertices", "node", "target", "content")
EDGE_FILES = ("edges", "edgelist", "links", "relationships", "edge", "cites")
# NetworkX writes an edge's attributes as a dictionary after its ends.
NETWORKX_EDGE = re.compile(r"(?:#.*\n)*\S+[ \t]\S+[ \t]\{.*\}\s*$", re.MULTILINE)
GRAPHML = ".graphml"


@dataclass(frozen=True)
class GraphKeys:
    """The keys under `task` that say which columns make the graph."""

    id: str | None = None
    source: str | None = None
    destination: str | None = None
    weight: Choice = None
    edge_type: Choice = None
    edge_date: Choice = None
    header: bool = True


class GraphFiles(NamedTuple):
    nodes: Table
    edges: Table
    keys: GraphKeys
    """The user's, and those that the format itself gives."""
    is_undirected: bool = False
    is_dgls: bool = False
    part_lists: Path | None = None
    """The folder, if it has files that list each part's ids."""
    unread: tuple[str, ...] = ()


def has_tables(path: Path) -> bool:
    """And not arrays."""
    if path.is_dir() or is_graph_table(path) or suffix_of(path) == GRAPHML:
        return True
    if path.suffix.lower() not in (*ARRAY_SUFFIXES, ""):
        raise DataError(
            f"{path} is no folder with nodes.csv and edges.csv, and no .graphml, .npz or DGL .bin file: "
            "see task.path"
        )
    return False


def graph_files(path: Path, keys: GraphKeys) -> GraphFiles:
    """`path` is a GraphML file, a folder, or one of its tables."""
    if suffix_of(path) == GRAPHML and not path.is_dir():
        return _graphml(path, keys)
    folder = path if path.is_dir() else path.parent
    if (meta := meta_of(folder)) is not None:
        return _dgl_folder(folder, meta, keys)
    edge_file = file_in(folder, EDGE_FILES)
    has_parts = has_part_files(folder)
    is_whole = not has_parts or any(stem_of(each) == "nodes" for each in files_in(folder))
    node_files = [file_in(folder, NODE_FILES)] if is_whole else list(part_files(folder).values())
    nodes = read_parts(node_files[0] if is_whole else folder, lambda file: _nodes(file, keys))
    return GraphFiles(
        nodes,
        edge_table(edge_file, keys, nodes.texts(id_column(nodes, keys.id))),
        keys,
        part_lists=folder if is_whole and has_parts else None,
        unread=_others(folder, [edge_file, *node_files]),
    )


def _others(folder: Path, read: Collection[Path | None]) -> tuple[str, ...]:
    return tuple(each.name for each in files_in(folder) if each not in read)


def _nodes(path: Path, keys: GraphKeys) -> Table:
    wanted = (
        f"a column {keys.id}" if keys.id else "a column id (task.id takes another name, or a number from 1)"
    )
    match = naming([keys.id] if keys.id else IDS)
    if keys.id and keys.id.isdecimal():
        match = any
    return read_table(path, match, wanted, keys.header, of_names=True)


def id_column(nodes: Table, name: str | None) -> int:
    """A number names a column even under a header, as pandas writes an index without a name."""
    if name and name.isdecimal() and 0 < int(name) <= len(nodes.header):
        return int(name) - 1
    return Account(nodes).needed("id", "id", name, IDS if nodes.has_header else ["1"])


def edge_table(path: Path, keys: GraphKeys, ids: Collection[str] = ()) -> Table:
    """A list of edges needs no header, and its columns then have numbers."""
    if suffix_of(path) not in WORKBOOKS and NETWORKX_EDGE.match(text := text_of(path)) and "{'" in text:
        return _networkx_edges(path, text)
    are_numbered = all(each and each.isdecimal() and int(each) for each in (keys.source, keys.destination))
    match = naming(
        [keys.source] if keys.source else SOURCES, [keys.destination] if keys.destination else TARGETS
    )
    wanted = "the columns source and target (task.source and task.destination name others)"
    return read_table(path, match, wanted, not are_numbered, bare=2, of_names=True, known=ids)


def _networkx_edges(path: Path, text: str) -> Table:
    import networkx as nx

    # Since NumPy 2, a weight that came from an array is written as np.float64(0.5).
    lines = re.sub(r"np\.\w+\(([^)]*)\)", r"\1", text).splitlines()
    try:
        graph = nx.parse_edgelist((line for line in lines if line[:1] != "#"), None, None, nx.MultiDiGraph)  # pyright: ignore
    except TypeError as error:
        raise DataError(f"{path} cannot be read as NetworkX's list of edges: {error}") from error
    return _table(path.name, ["source", "target"], graph.edges(data=True), {})


def _dgl_folder(folder: Path, meta: Any, keys: GraphKeys) -> GraphFiles:
    """Each type of edges has a file."""
    if meta.graph_data is not None:
        raise DataError(f"{folder / META} describes many graphs: for a label on each, use task=graphs")
    (node_file,), first = meta.node_data, meta.edge_data[0]
    keys = replace(
        keys,
        id=keys.id or node_file.node_id_field,
        source=keys.source or first.src_id_field,
        destination=keys.destination or first.dst_id_field,
    )
    tables = {}
    for place, each in enumerate(meta.edge_data):
        table = edge_table(folder / each.file_name, GraphKeys(None, each.src_id_field, each.dst_id_field))
        alike = {each.src_id_field: first.src_id_field, each.dst_id_field: first.dst_id_field}
        tables[place] = replace(table, header=[alike.get(name, name) for name in table.header])
        if len(meta.edge_data) > 1:
            tables[place] = tables[place].with_column("etype", each.etype[1])
    nodes = _nodes(folder / node_file.file_name, keys)
    if (column := nodes.find(node_file.graph_id_field)) is not None and len(nodes.distinct(column)[1]) > 1:
        raise DataError(f"{nodes.name} has the nodes of several graphs, where task=nodes takes one")
    read = [folder / META, *(folder / each.file_name for each in (node_file, *meta.edge_data))]
    edges = joined_tables("edges", tables) if len(tables) > 1 else tables[0]
    return GraphFiles(nodes, edges, keys, is_dgls=True, unread=_others(folder, read))


def _graphml(path: Path, keys: GraphKeys) -> GraphFiles:
    import networkx as nx

    content = content_of(path)
    if content.count(b"</graph>") > 1:
        raise DataError(f"{path} has several graphs, or nested ones: save the one to use alone")
    try:
        graph = nx.read_graphml(BytesIO(content), force_multigraph=True)
    except Exception as error:
        raise DataError(f"{path} cannot be read as GraphML: {type(error).__name__}: {error}") from error
    if not graph.number_of_edges():
        raise DataError(f"{path} has no edges")
    nodes = _table(f"{path.name}'s nodes", ["id"], graph.nodes(data=True), graph.graph["node_default"])
    edges = _table(
        f"{path.name}'s edges", ["source", "target"], graph.edges(data=True), graph.graph["edge_default"]
    )
    return GraphFiles(nodes, edges, keys, not graph.is_directed())


def _table(name: str, first: list[str], items: Iterable[Any], defaults: dict[str, Any]) -> Table:
    """Each item has values for the `first` columns, and then its attributes."""
    rows = list(items)
    data = pd.DataFrame(
        [{key: str(each) for key, each in (defaults | row[-1]).items()} for row in rows], dtype=object
    )
    ends = np.array([row[:-1] for row in rows], dtype=object)
    cells = np.hstack([ends, data.fillna("").to_numpy(object).reshape(len(rows), data.shape[1])])
    header = first + [f"{key} (data)" if key.lower() in first else key for key in data.columns]
    return Table(name, header, pd.DataFrame(cells, range(1, len(rows) + 1), dtype=object))


def listed_parts(folder: Path, ids: np.ndarray, key: str | None) -> tuple[np.ndarray, list[str]]:
    """Each node's part, by files that list ids; and those files' names."""
    files, parts, index = part_files(folder), np.full(len(ids), UNUSED), pd.Index(ids, dtype=object)
    hint = " (task.split_column=false draws splits, and reads no such file)"
    for part, file in files.items():
        table = read_table(file, naming([key] if key else IDS), "a column id", bare=1, of_names=True)
        if not table.has_header and len(table.header) > 1:
            raise DataError(f"{file} is no list of ids, and has no column id{hint}")
        codes, texts = table.ids(column := table.column(*([key] if key else IDS)) if table.has_header else 0)
        nodes = index.get_indexer(pd.Index(texts, dtype=object))[codes]
        table.refuse(nodes < 0, column, "{} is the id of no node" + hint)
        table.refuse(~np.isin(parts[nodes], (UNUSED, part)), column, "{} is in two parts")
        parts[nodes] = part
    return parts, [file.name for file in files.values()]
