"""From a file's rows of edges to a graph's edges, as a data set's fields."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..data.datasets import Split

EDGE_VALUES = ("edge_type", "edge_weight", "edge_feat")


def graph_edges(listed: dict[str, Any], nodes: int, directed: bool, is_undirected: Tensor) -> dict[str, Any]:
    """A row that its file calls undirected goes both ways in a directed graph too."""
    if not directed:
        return _both_ways(listed, nodes)
    src, dst = listed["edges"]
    if not len(mirrored := (is_undirected & (src != dst)).nonzero().flatten()):
        return listed
    doubled = _rows(listed, torch.cat([torch.arange(len(src)), mirrored]))
    return doubled | {"edges": torch.cat([listed["edges"], listed["edges"][:, mirrored].flip(0)], dim=1)}


def snapshots(
    listed: dict[str, Any], directed: bool, is_undirected: Tensor, dates: list[np.ndarray], split: Split
) -> list[dict[str, Tensor]]:
    """For each part, the graph as it was at its last date. `dates` are the nodes', and perhaps the rows'.

    Rows are merged anew for each, or a later row's weight would show in an earlier edge's mean.
    """
    node_dates, *row_dates = map(torch.from_numpy, dates)
    edge_dates = torch.stack([*node_dates[listed["edges"]], *row_dates]).amax(dim=0)
    found = []
    for members in split.values():
        rows = (edge_dates <= (end := node_dates[members].max())).nonzero().flatten()
        edges = graph_edges(_rows(listed, rows), len(node_dates), directed, is_undirected[rows])
        tensors = {name: edges[name] for name in ("edges", *EDGE_VALUES) if name in edges}
        found.append({"nodes": node_dates <= end, **tensors})
    return found


def _rows(listed: dict[str, Any], rows: Tensor) -> dict[str, Any]:
    values = {name: listed[name][rows] for name in EDGE_VALUES if name in listed}
    return listed | values | {"edges": listed["edges"][:, rows]}


def _both_ways(fields: dict[str, Any], nodes: int) -> dict[str, Any]:
    """Each edge both ways, once for each type, with its listings' mean values. Loops are left out."""
    (src, dst), types = fields["edges"], fields.get("edge_type")
    kept = (src != dst).nonzero().flatten().repeat(2)
    keys = torch.cat([(a * nodes + b)[src != dst] for a, b in ((dst, src), (src, dst))])
    count = 1 if types is None else int(types.max()) + 1 if len(types) else 1
    keys, places = np.unique(
        (keys if types is None else keys * count + types[kept]).numpy(), return_inverse=True
    )
    keys, places = torch.from_numpy(keys), torch.from_numpy(places)
    merged = {"edges": torch.stack([keys // count % nodes, keys // count // nodes])}
    if types is not None:
        merged["edge_type"] = keys % count
    for name in fields.keys() & {"edge_weight", "edge_feat"}:
        if not fields[name].is_floating_point():
            # Categories have no mean, so the first listing's stand.
            firsts = torch.empty_like(keys).scatter_reduce_(0, places, kept, "amin", include_self=False)
            merged[name] = fields[name][firsts]
            continue
        values = fields[name][kept].double()
        sums = values.new_zeros(len(keys), *values.shape[1:]).index_add_(0, places, values)
        merged[name] = (sums.movedim(0, -1) / places.bincount()).movedim(-1, 0).float().contiguous()
    return fields | merged
