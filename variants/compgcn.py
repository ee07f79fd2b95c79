from typing import Any, Literal

import torch
from torch import Tensor

from .nn.arguments import check_choice
from .nn.linear import Projection, glorot
from .passing.dgl_setup import fn
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, edge_types, split_input
from .passing.ops import rows_of, split_destinations

type Composition = Literal["subtract", "multiply", "correlate"]


def circular_correlation(h: Tensor, z: Tensor) -> Tensor:
    """out[k] = Σ_i h[i] z[i + k], with indices around a circle."""
    if len(h) == 0:
        return h * z
    return torch.fft.irfft(torch.fft.rfft(h).conj() * torch.fft.rfft(z), h.shape[-1])


def correlation_message(edges: Any) -> dict[str, Tensor]:
    return {"m": circular_correlation(edges.src["h"], edges.data["z"])}


# Each composition φ as a function of two tensors, and as a message function.
COMPOSITIONS = {
    "subtract": (torch.sub, fn.u_sub_e("h", "z", "m")),
    "multiply": (torch.mul, fn.u_mul_e("h", "z", "m")),
    "correlate": (circular_correlation, correlation_message),
}


class CompGCN(MessagePassing):
    """Composition-based GCN (Vashishth et al. 2020), where φ composes a node's state with a relation's:

        h'_i = W_self φ(h_i, z_self) + Σ_direction W_direction mean_j φ(h_j, z_r) + b        z'_r = W_rel z_r

    It returns h' and, for the next layer, z'. With `inverse_edges`, the second half of the relations are
    the first half read backwards, and are a direction of their own.
    """

    reduce = fn.mean("m", "h")
    uses = ("edge_type",)
    needs = hands_on = ("relations",)
    receptive_field = "neighbours"

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        *,
        inverse_edges: bool = False,
        composition: Composition = "multiply",
    ) -> None:
        super().__init__()
        check_choice("composition", composition, Composition)
        self.composition = composition
        self.directions = 2 if inverse_edges else 1
        self.self_relation = glorot(1, in_feats)
        self.self_linear = Projection(in_feats, out_feats, bias=True)
        self.linear = Projection(self.directions * in_feats, out_feats)
        self.relation_linear = Projection(in_feats, out_feats)

    @property
    def message(self) -> Any:  # pyright: ignore[reportIncompatibleVariableOverride]
        return COMPOSITIONS[self.composition][1]

    def forward(
        self, graph: Graph, h: NodeInput, relations: Tensor, edge_type: Tensor | None = None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        h_src, h_dst = split_input(graph, h)
        compose, _ = COMPOSITIONS[self.composition]
        edge_type = edge_types(graph, edge_type, len(relations))
        direction = self.directions * edge_type // len(relations)
        by_direction = split_destinations(graph, direction, self.directions)
        means = self.propagate(by_direction, src={"h": h_src}, edge={"z": rows_of(relations, edge_type)})
        side_by_side = means.view(len(h_dst), self.directions * h_dst.shape[1])
        out = self.self_linear(compose(h_dst, self.self_relation)) + self.linear(side_by_side)
        return out, {"relations": self.relation_linear(relations)}
