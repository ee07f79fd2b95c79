"""Graphs from a caller's memory as files, which workers and later commands can read too."""

import hashlib
import shutil
import tempfile
from pathlib import Path
from typing import Any

import torch

from ...tasks.data import DataError
from ...tasks.data.from_networkx import as_graphs, as_tables, is_networkx
from ...tasks.data.from_pyg import from_pyg, is_pyg
from ...variants.passing.dgl_setup import dgl
from ..errors import UsageError
from ..storage.store import writing_to

KINDS = "a graph of DGL, PyG or NetworkX, a list of such graphs, or a list of (graph, label) pairs"


def is_graph(item: Any) -> bool:
    return isinstance(item, dgl.DGLGraph) or is_pyg(item) or is_networkx(item)


def as_files(data: Any, labels: Any, name: str, folder: Path) -> tuple[Path, set[str], set[str] | None]:
    """Write the graphs into `folder`. Return their path, and the names of their nodes' fields.

    The third value has the edges' fields, and is None where whole graphs have the labels.
    """
    if not (is_graph(data) or (hasattr(data, "__len__") and not isinstance(data, str | dict))):
        raise UsageError(f"data is {KINDS}")
    data = data.to_data_list() if hasattr(data, "to_data_list") else data
    items = [data] if is_graph(data) else [data[index] for index in range(len(data))]
    if items and all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
        items, labels = map(list, zip(*items, strict=True))
    if len(items) == 1 and labels is not None:
        raise UsageError('labels is for many graphs: one graph has its own, as in ndata["label"]')
    if is_networkx(data):
        (path := folder / name).mkdir()
        for file, table in (tables := as_tables(data)).items():
            table.to_csv(path / file, index=False)
        of_nodes, of_edges = ({*map(str, each.columns)} for each in tables.values())
        return path, of_nodes, of_edges
    graphs, labels = _as_dgl(items, labels)
    try:
        values = (
            {} if labels is None else {"label": torch.stack([torch.as_tensor(each).cpu() for each in labels])}
        )
    except (TypeError, ValueError, RuntimeError) as error:
        raise UsageError(
            "labels are numbers, equally many for each graph: give classes as 0, 1, ..."
        ) from error
    dgl.save_graphs(str(path := folder / f"{name}.bin"), [graph.cpu() for graph in graphs], values)
    first = graphs[0]
    of_nodes = {key for each in first.ntypes for key in first.nodes[each].data}
    return (
        path,
        of_nodes,
        None if values else {key for each in first.canonical_etypes for key in first.edges[each].data},
    )


def _as_dgl(items: list[Any], labels: Any) -> tuple[list[Any], Any]:
    try:
        if items and all(map(is_pyg, items)):
            graphs, own = from_pyg(items)
            return graphs, own if labels is None else labels
        if items and all(map(is_networkx, items)):
            return as_graphs(items, on_nodes=labels is None), labels
    except DataError as error:
        raise UsageError(str(error)) from error
    if not items or not all(isinstance(item, dgl.DGLGraph) for item in items):
        raise UsageError(f"data is {KINDS}")
    return items, labels


def as_task(data: Any, labels: Any, name: str, target: str, results: Path) -> tuple[str, Path]:
    """The task that suits where `target` lies, and the files' path, which is named by their content."""
    with writing_to(results):
        (results / "data").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".part", ".", results / "data") as folder:
            written, of_nodes, of_edges = as_files(data, labels, Path(name).name, Path(folder))
            digest = hashlib.sha256()
            for file in sorted(written.iterdir()) if written.is_dir() else [written]:
                with file.open("rb") as content:
                    hashlib.file_digest(content, lambda: digest)
            path = results / "data" / digest.hexdigest()[:16] / written.name
            path.parent.mkdir(exist_ok=True)
            if not path.exists():
                shutil.move(written, path)
    if of_edges is None:
        return "graphs", path
    target = target.rpartition(".")[2]
    return "edges" if target in of_edges and target not in of_nodes else "nodes", path
