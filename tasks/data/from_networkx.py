"""NetworkX's graphs as tables of nodes and edges, or as DGL graphs."""

from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from .errors import DataError
from .from_dgl import MOST_CODES
from .to_dgl import new_graph


def is_networkx(item: Any) -> bool:
    return hasattr(item, "is_multigraph") and hasattr(item, "adjacency")


def as_tables(graph: Any) -> dict[str, pd.DataFrame]:
    """By their files' names. Each attribute is a column."""
    return {
        "nodes.csv": _table(["id"], graph.nodes(data=True)),
        "edges.csv": _table(["source", "target"], graph.edges(data=True)),
    }


def _table(first: list[str], items: Any) -> pd.DataFrame:
    rows = list(items)
    ends = pd.DataFrame([[*map(str, row[:-1])] for row in rows], columns=first)
    # An array's own text would leave out the middle of a long one.
    values = [
        {key: each.tolist() if hasattr(each, "tolist") else each for key, each in row[-1].items()}
        for row in rows
    ]
    data = pd.DataFrame(values, range(len(rows)), dtype=object)
    return ends.join(
        data.rename(columns=lambda name: f"{name} (data)" if str(name).lower() in first else name)
    )


def as_graphs(graphs: list[Any], on_nodes: bool) -> list[Any]:
    """All attributes but the nodes' labels become "feat". An undirected edge goes both ways."""
    directed = [each.to_directed(as_view=True) for each in graphs]
    rows = [dict(values) for each in directed for _, values in each.nodes(data=True)]
    labels = (
        _columns([{"label": row.pop("label")} if "label" in row else {} for row in rows]) if on_nodes else []
    )
    of_nodes = {"feat": _features(rows), "label": next(iter(labels), None)}
    of_edges = _features([values for each in directed for *_, values in each.edges(data=True)])
    found, nodes, edges = [], 0, 0
    for graph in directed:
        places = {name: place for place, name in enumerate(graph)}
        ends = torch.tensor([(places[a], places[b]) for a, b in graph.edges()], dtype=torch.int64).view(-1, 2)
        own = slice(nodes, nodes := nodes + len(places))
        ndata = {name: values[own] for name, values in of_nodes.items() if values is not None}
        edata = {} if of_edges is None else {"feat": of_edges[edges : (edges := edges + len(ends))]}
        found.append(new_graph(ends.T, len(places), ndata, edata))
    return found


def _columns(rows: list[dict[Any, Any]]) -> list[Tensor]:
    """Numbers keep their type, so that integers are categories. A word has no number that would last."""
    columns = []
    for name in sorted({key for row in rows for key in row}, key=str):
        try:
            columns.append(
                torch.from_numpy(np.stack([np.asarray(row[name]) for row in rows])).view(len(rows), -1)
            )
        except (KeyError, TypeError, ValueError) as error:
            raise DataError(
                f"in a list of NetworkX graphs, the attribute {name} must be on all nodes or all edges, "
                "as a number or a vector: give categories as integers from 0"
            ) from error
    return columns


def _features(rows: list[dict[Any, Any]]) -> Tensor | None:
    columns = _columns(rows)
    if not any(each.is_floating_point() for each in columns):
        return torch.cat([each.long() for each in columns], dim=1) if columns else None
    # The codes have a fixed width, so that other graphs with fewer categories get the same columns.
    one_hot = (each if each.is_floating_point() else _one_hot(each) for each in columns)
    return torch.cat([each.float() for each in one_hot], dim=1)


def _one_hot(values: Tensor) -> Tensor:
    are_codes = values.shape[1] == 1 and values.min() >= 0 and values.max() < MOST_CODES
    return F.one_hot(values[:, 0].long(), MOST_CODES) if are_codes else values
