from collections.abc import Callable
from inspect import signature
from typing import Any, Literal

from torch import Tensor, nn

from .gat import GAT
from .gatedgcn import GatedGCN
from .gcn import GCN
from .gin import GIN
from .nn.arguments import Count, Rate, check_choice, head_shape
from .nn.dropout import Dropout
from .nn.linear import Linear, Projection
from .nn.norms import BatchNorm
from .passing.attention import attend_to_all
from .passing.functions import DotAttention, SoftmaxSum
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, split_input
from .pna import PNA
from .sage import SAGE

type Local = Literal["gcn", "sage", "gat", "gin", "gatedgcn", "pna"]
LOCAL = {layer.__name__.lower(): layer for layer in (GCN, SAGE, GAT, GIN, GatedGCN, PNA)}


class GPS(MessagePassing):
    """A local layer beside attention over each whole graph (Rampášek et al. 2022):

        z = BN(h + local(h)) + BN(h + attention(h))        h' = BN(z + MLP(z))

    `local` is a name, or any layer's class with its settings. An input of another width is mapped first.
    """

    message = DotAttention()
    uses = ("edge_feat", "edge_weight", "edge_type", "graph_ids")
    receptive_field = "graph"

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        *,
        edge_feats: int = 0,
        num_relations: int = 1,
        local: Local | Callable[..., MessagePassing] = "gin",
        heads: Count = 1,
        dropout: Rate = 0.0,
        attention_dropout: Rate = 0.0,
    ) -> None:
        super().__init__()
        if isinstance(local, str):
            check_choice("local", local, Local)
            local = LOCAL[local]
        given: dict[str, Any] = {"edge_feats": edge_feats, "num_relations": num_relations}
        taken = {name: value for name, value in given.items() if name in signature(local).parameters}
        self.local = local(out_feats, out_feats, **taken)
        if missing := set(self.local.needs) - set(self.uses):
            raise ValueError(f"GPS cannot give its local layer {', '.join(sorted(missing))}")
        self.hands_on = self.local.hands_on
        self.head_shape = head_shape(out_feats, heads)
        self.reduce = SoftmaxSum(attention_dropout)
        self.dropout = Dropout(dropout)
        self.input = nn.Identity() if in_feats == out_feats else Projection(in_feats, out_feats, bias=True)
        self.query, self.key, self.value, self.output = (
            Projection(out_feats, out_feats, bias=True) for _ in range(4)
        )
        self.mlp = nn.Sequential(
            Linear(out_feats, 2 * out_feats), nn.ReLU(), Dropout(dropout), Linear(2 * out_feats, out_feats)
        )
        self.local_norm, self.attention_norm, self.norm = (BatchNorm(out_feats) for _ in range(3))

    def forward(self, graph: Graph, h: NodeInput, **inputs: Tensor) -> Any:
        x = self.input(split_input(graph, h)[0])
        names = (*self.local.needs, *self.local.uses)
        found = self.local(graph, x, **{name: inputs[name] for name in names if name in inputs})
        near, handed_on = found if isinstance(found, tuple) else (found, None)
        query, key, value = (
            linear(x).unflatten(1, self.head_shape) for linear in (self.query, self.key, self.value)
        )
        src, dst = {"key": key, "h": value}, {"query": query}
        far = self.output(attend_to_all(self, graph, inputs.get("graph_ids"), src, dst, {}).flatten(1))
        z = self.local_norm(x + self.dropout(near), graph) + self.attention_norm(x + self.dropout(far), graph)
        out = self.norm(z + self.dropout(self.mlp(z)), graph)
        return out if handed_on is None else (out, handed_on)
