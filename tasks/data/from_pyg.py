"""PyG's `Data` and `HeteroData` as DGL graphs. Their attributes tell them, so PyG is never imported."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ...variants.passing.dgl_setup import dgl
from .errors import DataError

NODE_FIELDS = {"x": "feat", "y": "label"}
EDGE_FIELDS = {
    "edge_attr": "feat",
    "edge_type": "etype",
    "edge_weight": "weight",
    "edge_label": "label",
    "y": "label",
}
NODE_CODES = ("z", "node_type")


def is_pyg(item: Any) -> bool:
    return hasattr(item, "node_stores") and hasattr(item, "edge_stores")


def from_pyg(items: list[Any]) -> tuple[list[Any], list[Tensor] | None]:
    """The graphs, and their labels where `y` has one row for each graph."""
    labels = [torch.as_tensor(each.y) for each in items if getattr(each, "y", None) is not None]
    are_of_graphs = len(labels) == len(items) > 1 and any(
        y.shape[:1] != (each.num_nodes,) for y, each in zip(labels, items, strict=True)
    )
    codes = {name: 1 + max(_highest(each, name) for each in items) for name in NODE_CODES}
    graphs = [_graph(each, codes, {"y"} if are_of_graphs else set()) for each in items]
    return graphs, [each.flatten() for each in labels] if are_of_graphs else None


def _highest(item: Any, name: str) -> int:
    return max(
        (int(each[name].max()) for each in item.node_stores if name in each and len(each[name])), default=0
    )


def _graph(item: Any, codes: dict[str, int], skipped: set[str]) -> Any:
    is_typed = hasattr(item, "node_types")
    nodes = dict(zip(item.node_types if is_typed else ["_N"], item.node_stores, strict=True))
    edges = dict(zip(item.edge_types if is_typed else [("_N", "_E", "_N")], item.edge_stores, strict=True))
    for store in edges.values():
        if "edge_index" not in store or "edge_label_index" in store:
            raise DataError(
                "gnngrid takes PyG's graphs with edge_index, and splits them itself: "
                "give them as they are before ToSparseTensor or RandomLinkSplit"
            )
    counts = {name: store.num_nodes or 0 for name, store in nodes.items()}
    try:
        graph = dgl.heterograph(
            {key: tuple(each.edge_index.cpu().contiguous()) for key, each in edges.items()}, counts
        )
    except (dgl.DGLError, KeyError) as error:
        raise DataError(f"an edge_index names a node that its graph does not have: {error}") from error
    for name, store in nodes.items():
        fields = _tensors(store, counts[name], skipped)
        fields = {key: each for key, each in fields.items() if not key.startswith("edge_")}
        if not is_typed and store.num_edges == counts[name]:
            skipped = skipped | fields.keys()
        graph.nodes[name].data.update(
            _with_codes({NODE_FIELDS.get(key, key): each for key, each in fields.items()}, codes)
        )
    for key, store in edges.items():
        fields = _tensors(store, store.edge_index.shape[1], skipped | {"edge_index"})
        graph.edges[key].data.update({EDGE_FIELDS.get(name, name): each for name, each in fields.items()})
    return graph


def _tensors(store: Any, rows: int, skipped: set[str]) -> dict[str, Tensor]:
    return {
        name: values.detach().cpu().to_dense()
        for name, values in store.items()
        if isinstance(values, Tensor) and values.shape[:1] == (rows,) and name not in skipped
    }


def _with_codes(fields: dict[str, Tensor], codes: dict[str, int]) -> dict[str, Tensor]:
    """Atomic numbers and nodes' types join the features as categories."""
    if "feat" in fields:
        # The features of such sets have the element already.
        fields.pop("z", None)
    for name in (each for each in NODE_CODES if each in fields):
        values, features = fields.pop(name).long().view(-1, 1), fields.get("feat")
        if features is not None and features.is_floating_point():
            values = F.one_hot(values[:, 0], codes[name]).to(features.dtype)
        fields["feat"] = (
            values if features is None else torch.cat([features.view(len(values), -1), values], dim=1)
        )
    return fields
