"""Running a layer that was written for DGL alone, such as those in `dgl.nn`."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...kernels import Structure, prepared
from .dgl_internals import needs_in_edges
from .dgl_setup import dgl
from .graphs import Graph, graph_sizes, with_self_loops
from .message_passing import MessagePassing, whole_graph


@prepared
def _dgl_graph(structure: Structure) -> Any:
    return dgl.graph((structure.src.ids, structure.dst.ids), num_nodes=structure.src.size)


class Stock(MessagePassing):
    """Calls `layer(graph, h)` with a real DGL graph, and averages the heads of a layer that has them.

    A layer that refuses nodes without in-edges gets self-loops, as DGL's documentation advises. One that
    has no widths of its own gets a `linear` map of its input where the width is to change.
    """

    uses = ("graph_ids",)
    # Many stock layers count degrees on the graph that they get, or take several hops.
    receptive_field = "batch"

    def __init__(self, layer: nn.Module, linear: nn.Module | None = None) -> None:
        super().__init__()
        self.layer, self.linear = layer, linear or nn.Identity()

    @property
    def runs_fused(self) -> bool:
        return False

    def forward(self, graph: Graph, h: Tensor, graph_ids: Tensor | None = None) -> Tensor:
        structure, sizes, nodes = whole_graph(graph, self.layer), graph_sizes(graph, graph_ids), len(h)
        if needs_in_edges(self.layer):
            structure = with_self_loops(structure)
        if structure.num_edges == 0:
            # Without edges DGL calls no reduce function and writes nothing. One spare node gets a loop.
            spare = torch.tensor([nodes], device=h.device)
            structure = Structure.from_edges(spare, spare, nodes + 1)
            h, sizes = F.pad(h, (0, 0, 0, 1)), F.pad(sizes, (0, 1), value=1)
        view = _dgl_graph(structure).local_var()
        view.set_batch_num_nodes(sizes)
        graph_of_edge = torch.repeat_interleave(sizes)[structure.dst.ids]
        view.set_batch_num_edges(graph_of_edge.bincount(minlength=len(sizes)))
        out = self.layer(view, self.linear(h))[:nodes]
        return out.mean(dim=1) if out.dim() == 3 else out
