"""The reference back end: DGL's own `update_all`."""

from types import SimpleNamespace
from typing import Any

import dgl
import torch
import torch.nn.functional as F
from torch import Tensor

from ...kernels import Structure, prepared
from .fused import Edges, compute_messages


@prepared
def _dgl_graph(structure: Structure) -> Any:
    src, dst = structure.src, structure.dst
    return dgl.create_block((src.ids, dst.ids), num_src_nodes=src.size, num_dst_nodes=dst.size)


def dgl_propagate(edges: Edges, message: Any, reduce: Any) -> Tensor:
    if len(edges) == 0:
        return _zeros(edges, message, reduce)
    graph = _dgl_graph(edges.structure).local_var()
    # DGL's built-ins want one precision, and under autocast the fields have several.
    is_mixed = hasattr(message, "binary_op") and torch.is_autocast_enabled(graph.device.type)
    for data, fields in (
        (graph.srcdata, edges.src.fields),
        (graph.dstdata, edges.dst.fields),
        (graph.edata, edges.data),
    ):
        data.update({name: values.float() if is_mixed else values for name, values in fields.items()})
    graph.update_all(message, reduce)
    return graph.dstdata[getattr(reduce, "out_field", "h")]


def _zeros(edges: Edges, message: Any, reduce: Any) -> Tensor:
    """With no edges DGL calls no user function and writes no output, so its shape is found here."""
    messages, nodes = compute_messages(edges, message), edges.structure.dst.size
    # Padding the empty messages keeps the parameters in the backward pass, with zero gradients.
    mailbox = {
        name: F.pad(values, (0, 0) * (values.dim() - 1) + (0, nodes)).unsqueeze(1)
        for name, values in messages.items()
    }
    if hasattr(reduce, "msg_field"):
        return mailbox[reduce.msg_field].squeeze(1)
    batch = SimpleNamespace(mailbox=mailbox, data=edges.dst.fields, batch_size=lambda: nodes)
    return reduce(batch)["h"] * 0
