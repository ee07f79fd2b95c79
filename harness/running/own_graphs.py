"""DGL graphs from a caller's memory as a file, which workers and later commands can read too."""

import hashlib
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ...variants.passing.dgl_setup import dgl
from ..config.overrides import as_override
from ..errors import UsageError
from ..storage.store import writing_to


def as_task(data: Any, labels: Any, name: str, results: Path) -> list[str]:
    """The overrides for one graph with ndata["label"], or for graphs with `labels` or as (graph, label)."""
    is_one = isinstance(data, dgl.DGLGraph)
    items: Sequence[Any] = [data] if is_one else [data[index] for index in range(len(data))]
    if items and all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
        items, labels = zip(*items, strict=True)
    if not items or not all(isinstance(item, dgl.DGLGraph) for item in items):
        raise UsageError("data is a DGLGraph, a list of them, or a list of (graph, label) pairs")
    if (labels is None) != (len(items) == 1):
        raise UsageError('many graphs need labels=[...], and one graph has its labels in ndata["label"]')
    try:
        values = {} if labels is None else {"label": torch.stack([torch.as_tensor(each) for each in labels])}
    except (TypeError, ValueError, RuntimeError) as error:
        raise UsageError(
            "labels are numbers, equally many for each graph: give classes as 0, 1, ..."
        ) from error
    partial = results / "data" / f".{secrets.token_hex(6)}.part"
    with writing_to(results):
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            dgl.save_graphs(
                str(partial),
                [graph.cpu() for graph in items],
                {key: each.cpu() for key, each in values.items()},
            )
            with partial.open("rb") as file:
                path = (
                    partial.parent
                    / hashlib.file_digest(file, "sha256").hexdigest()[:16]
                    / f"{Path(name).name}.bin"
                )
            path.parent.mkdir(exist_ok=True)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    return [f"task={'graphs' if values else 'nodes'}", as_override("task.path", str(path))]
