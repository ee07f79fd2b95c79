"""All that the stack knows of the padding that gives batches fixed shapes, for replay as CUDA graphs."""

import torch
from torch import Tensor

from ...kernels import Endpoints, Structure
from ...kernels.torch_internals import AnyBatchNorm
from ..nn.norms import BatchNorm
from ..passing.graphs import Padded
from ..passing.message_passing import MessagePassing


class BatchedGraphs:
    """The graphs in a batch. `membership` has an edge from each node to its graph.

    Any padding becomes one more graph, so that nothing which keeps graphs apart needs to know of it.
    """

    def __init__(self, membership: Structure, graph: Structure | None = None) -> None:
        self.count = membership.dst.size
        self.mask = graph.mask if isinstance(graph, Padded) else None
        if self.mask is not None:
            graph_ids = membership.dst.ids.where(self.mask, self.count)
            membership = Structure(membership.src, Endpoints(graph_ids, self.count + 1))
        self.membership = membership

    def clear_padding(self, h: Tensor) -> Tensor:
        """The padding's states could otherwise grow without bounds, and 0 · ∞ would reach the gradients."""
        return h if self.mask is None else h.where(self.mask[:, None], 0)

    def drop_padding(self, graph_states: Tensor) -> Tensor:
        return graph_states if self.mask is None else graph_states[: self.count]

    def with_real_nodes(self) -> Tensor:
        """A mask of the graphs that have nodes, none of them padding."""
        graphs = self.membership.dst
        return (graphs.degrees() > 0) & (torch.arange(graphs.size, device=graphs.ids.device) < self.count)


def ignores_padding(layer: MessagePassing) -> bool:
    """Whether the layer keeps graphs apart, or its own class asks which nodes are real."""
    if "mask" in vars(type(layer)).get("uses", ()):
        return True
    norms = [each for each in layer.modules() if isinstance(each, AnyBatchNorm)]
    keeps_graphs_apart = layer.receptive_field in ("neighbours", "graph")
    return keeps_graphs_apart and all(isinstance(each, BatchNorm) for each in norms)
