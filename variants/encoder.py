"""The stack of layers around a variant, with all that is the same for every variant."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import torch
from annotated_types import Ge
from torch import Tensor, nn

from ..kernels import SparseRows
from .inputs import Batch, Schema
from .parts import BatchNorm, Count, Dropout, LayerNorm, Projection, Rate
from .readout import Readout, read_out

ACTIVATIONS = {"relu": nn.ReLU, "elu": nn.ELU, "gelu": nn.GELU, "tanh": nn.Tanh, "none": nn.Identity}
NORMS = {"batch": BatchNorm, "layer": LayerNorm}
INPUT_DESCRIPTIONS = {
    "edge_feat": "edge features",
    "edge_type": "edge types",
    "edge_weight": "edge weights",
    "pos": "coordinates",
}


class NotApplicableError(Exception):
    """The variant needs an input that the task does not have."""


@dataclass(frozen=True)
class Stack:
    """The shape of an encoder. `conf/gnngrid.yaml` explains each setting, under `model`."""

    hidden: Count = 64
    layers: Annotated[int, Ge(0)] = 2
    embed: bool = False
    input_dropout: Rate = 0.0
    dropout: Rate = 0.0
    norm: Literal["batch", "layer", "none"] = "none"
    activation: Literal["relu", "elu", "gelu", "tanh", "none"] = "relu"
    final_activation: bool = True
    residual: bool = False
    readout: Readout = "mean"
    head: bool = True
    last_layer: dict[str, Any] = field(default_factory=dict)


class Encoded(NamedTuple):
    nodes: list[Any]
    """Node states at each depth, from the input to the last layer's output."""
    graphs: Tensor | None
    relations: Tensor | None


class Encoder(nn.Module):
    """Input → (layer → norm → activation → dropout → residual) × layers → readout."""

    def __init__(self, schema: Schema, layer: "partial[nn.Module]", stack: Stack) -> None:
        super().__init__()
        self.stack = stack
        needs = getattr(layer.func, "needs", ())
        self.layer_inputs = (*needs, *getattr(layer.func, "uses", ()))
        for name in needs:
            if name not in (*schema.inputs, "relations"):
                raise NotApplicableError(f"needs {INPUT_DESCRIPTIONS.get(name, name)}")
        if not stack.head and not (schema.outputs and stack.layers):
            raise ValueError("model.head=false needs a layer, and a task that scores nodes or graphs")

        self.input_dropout, self.dropout = Dropout(stack.input_dropout), Dropout(stack.dropout)
        self.activation = ACTIVATIONS[stack.activation]()
        self.embedding = _embedding(schema, stack.hidden) if stack.embed or schema.node_vocabulary else None
        first_takes_sparse = stack.layers > 0 and getattr(layer.func, "takes_sparse", False)
        self.takes_sparse = self.embedding is not None or first_takes_sparse

        widths = [
            schema.node_feats if self.embedding is None else stack.hidden,
            *[stack.hidden] * stack.layers,
        ]
        if not stack.head:
            widths[-1] = schema.outputs
        self.width = widths[-1]
        self.layers, self.norms = nn.ModuleList(), nn.ModuleList()
        for depth in range(stack.layers):
            is_last = depth == stack.layers - 1
            settings = self._input_sizes(schema) | (stack.last_layer if is_last else {})
            self.layers.append(layer(widths[depth], widths[depth + 1], **settings))
            if stack.norm in NORMS and (stack.head or not is_last):
                self.norms.append(NORMS[stack.norm](widths[depth + 1]))
        self.relations = None
        if "relations" in self.layer_inputs:
            self.relations = nn.Parameter(
                nn.init.xavier_uniform_(torch.empty(schema.num_relations, widths[0]))
            )

    def _input_sizes(self, schema: Schema) -> dict[str, int]:
        sizes = {}
        if "edge_feat" in self.layer_inputs:
            sizes["edge_feats"] = schema.edge_feats
        if "edge_type" in self.layer_inputs:
            sizes["num_relations"] = schema.num_relations
        return sizes

    def forward(self, batch: Batch) -> Encoded:
        h = self.input_dropout(batch.node_feat)
        if isinstance(h, SparseRows) and not self.takes_sparse:
            h = h.to_dense()
        states: list[Any] = [h if self.embedding is None else self.embedding(h)]
        handed_on: dict[str, Tensor] = {} if self.relations is None else {"relations": self.relations}
        hops = batch.hops * len(self.layers) if len(batch.hops) == 1 else batch.hops
        for depth, (layer, hop) in enumerate(zip(self.layers, hops, strict=True)):
            inputs = {**hop.inputs, **handed_on}
            h = layer(
                hop.graph, states[-1], **{name: inputs[name] for name in self.layer_inputs if name in inputs}
            )
            if isinstance(h, tuple):
                h, updated = h
                handed_on |= updated
            states.append(self._after_layer(depth, h, states[-1], inputs))
        graphs = None
        if batch.membership is not None:
            graphs = read_out(
                self.stack.readout, batch.membership, states[-1], batch.hops[-1].inputs.get("mask")
            )
        return Encoded(states, graphs, handed_on.get("relations"))

    def _after_layer(self, depth: int, h: Tensor, previous: Any, inputs: Mapping[str, Tensor]) -> Tensor:
        is_last = depth == len(self.layers) - 1
        if is_last and not self.stack.head:
            return h
        if self.norms:
            h = self.norms[depth](h, inputs.get("mask"))
        if self.stack.final_activation or not is_last:
            h = self.activation(h)
        h = self.dropout(h)
        # Raw input features are no hidden state, even where their width happens to fit.
        if self.stack.residual and (depth > 0 or self.embedding is not None):
            h = h + (previous if len(previous) == len(h) else previous[: len(h)])
        return h


def _embedding(schema: Schema, width: int) -> Projection:
    """A linear map of numeric features, or the sum of one embedding table for each categorical column."""
    embedding = Projection(schema.node_feats, width, bias=not schema.node_vocabulary)
    if schema.node_vocabulary:
        for table in embedding.weight.detach().split(list(schema.node_vocabulary)):
            nn.init.xavier_uniform_(table)
    return embedding
