"""DimeNet++ (Gasteiger et al. 2020). Edges have the states, and pass messages to the edges that follow."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .nn.arguments import Count, Positive
from .nn.geometry import edge_vectors, envelope, line_graph, spherical_basis
from .nn.linear import Projection
from .passing.dgl_setup import fn
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, split_input, whole_graph
from .passing.ops import copy_u, copy_v


class DimeNet(MessagePassing):
    """m_ji = SiLU(W [h_i, h_j, SiLU(R rbf_ji)]), updated by `layers` interactions. A node's state is the sum
    of one output block for each depth.
    """

    needs = ("pos",)
    whole_stack = True
    receptive_field = "graph"

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        *,
        cutoff: Positive = 5.0,
        layers: Count = 4,
        num_radial: Count = 6,
        num_spherical: Count = 7,
        basis_feats: Count = 8,
    ) -> None:
        super().__init__()
        self.cutoff = cutoff
        self.basis_shape = num_spherical, num_radial
        self.frequencies = nn.Parameter(torch.pi * torch.arange(1, num_radial + 1))
        self.radial = Dense(num_radial, out_feats)
        self.embedding = Dense(2 * in_feats + out_feats, out_feats)
        self.interactions = nn.ModuleList(
            Interaction(out_feats, num_radial, num_spherical * num_radial, basis_feats) for _ in range(layers)
        )
        self.outputs = nn.ModuleList(Output(out_feats, num_radial) for _ in range(layers + 1))

    def forward(self, graph: Graph, h: NodeInput, pos: Tensor) -> Tensor:
        graph = whole_graph(graph, self)
        h_src, h_dst = split_input(graph, h)
        lengths, directions = edge_vectors(graph, pos)
        x = lengths / self.cutoff
        pairs = line_graph(graph)
        rbf = envelope(x) * torch.sin(self.frequencies * x)
        sbf = spherical_basis(pairs, x, directions, *self.basis_shape)
        m = self.embedding(torch.cat([copy_v(graph, h_dst), copy_u(graph, h_src), self.radial(rbf)], dim=1))
        states = self.outputs[0](graph, m, rbf)
        for depth, interaction in enumerate(self.interactions, start=1):
            m = interaction(pairs, m, rbf, sbf)
            states = states + self.outputs[depth](graph, m, rbf)
        return states


class Interaction(MessagePassing):
    """m'_ji = update(m_ji, Σ_k down(m_kj ∘ R rbf_kj) ∘ S sbf_kji), on the line graph."""

    message = fn.u_mul_e("m", "angles", "m")
    reduce = fn.sum("m", "m")

    def __init__(self, width: int, radial_feats: int, spherical_feats: int, basis_feats: int) -> None:
        super().__init__()
        narrow = max(1, width // 2)
        self.radial = nn.Sequential(Projection(radial_feats, basis_feats), Projection(basis_feats, width))
        self.angles = nn.Sequential(Projection(spherical_feats, basis_feats), Projection(basis_feats, narrow))
        self.own = Dense(width, width)
        self.heard = Dense(width, width)
        self.down = Dense(width, narrow, bias=False)
        self.up = Dense(narrow, width, bias=False)
        self.before_skip = nn.Sequential(Residual(width), Dense(width, width))
        self.after_skip = nn.Sequential(Residual(width), Residual(width))

    def forward(self, pairs: Graph, m: Tensor, rbf: Tensor, sbf: Tensor) -> Tensor:
        sent = self.down(self.heard(m) * self.radial(rbf))
        sums = self.propagate(pairs, src={"m": sent}, edge={"angles": self.angles(sbf)})
        return self.after_skip(m + self.before_skip(self.own(m) + self.up(sums)))


class Output(MessagePassing):
    """t_i = MLP(Σ_j m_ji ∘ R rbf_ji)."""

    message = fn.copy_e("m", "m")
    reduce = fn.sum("m", "h")

    def __init__(self, width: int, radial_feats: int) -> None:
        super().__init__()
        self.radial = Projection(radial_feats, width)
        hidden = (Dense(width, width) for _ in range(3))
        self.mlp = nn.Sequential(Projection(width, width), *hidden, Projection(width, width))

    def forward(self, graph: Graph, m: Tensor, rbf: Tensor) -> Tensor:
        return self.mlp(self.propagate(graph, edge={"m": m * self.radial(rbf)}))


class Dense(Projection):
    def __init__(self, in_feats: int, out_feats: int, bias: bool = True) -> None:
        super().__init__(in_feats, out_feats, bias)

    def forward(self, h: Tensor) -> Tensor:  # pyright: ignore[reportIncompatibleMethodOverride]
        return F.silu(super().forward(h))


class Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(Dense(width, width), Dense(width, width))

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)
