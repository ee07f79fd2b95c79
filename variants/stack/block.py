"""One step of the stack: a variant's layer and what follows it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from torch import Tensor, nn

from ...kernels import Structure, apply_epilogue
from ..nn.dropout import Dropout
from ..nn.linear import Linear, Projection
from ..nn.norms import BatchNorm, Epilogue, LayerNorm
from ..passing.message_passing import MessagePassing
from ..passing.reordering import Embedded
from .inputs import LayerGraph, Schema
from .pair_norm import PairNorm
from .settings import Stack, Variant, declarations, new_layer

type Inputs = Mapping[str, Any]
"""Further inputs by name. A batch of graphs also has its `membership` among them, for PairNorm."""

ACTIVATIONS = {
    "relu": nn.ReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "tanh": nn.Tanh,
    "none": nn.Identity,
}
NORMS = {"batch": BatchNorm, "layer": LayerNorm}


@dataclass(eq=False)
class LayerBlock:
    """z = dropout(activation(norm(layer(h) + skip(h)))) + h, then h' = z + feed_forward(z).

    Every part but the layer is optional.
    """

    layer: MessagePassing
    skip: Projection | None = None
    norm: BatchNorm | LayerNorm | PairNorm | None = None
    activation: nn.Module | None = None
    dropout: float = 0.0
    has_residual: bool = False
    feed_forward: nn.Module | None = None

    def __call__(
        self, layer_graph: LayerGraph, h: Any, initial: Tensor | None, handed_on: Inputs
    ) -> tuple[Tensor, Inputs]:
        """Return the destination nodes' new states, and the inputs to hand on to the next block."""
        graph = layer_graph.graph
        inputs = {**layer_graph.inputs, **handed_on}
        if initial is not None:
            inputs["initial"] = first_rows(initial, graph.dst.size)
        out, handed_on = _call_layer(self.layer, graph, h, inputs, handed_on)
        if self.skip is not None:
            out = out + self.skip(first_rows(h, len(out)))
        residual = first_rows(h, len(out)) if self.has_residual else None
        out = self._normalize_and_activate(graph, inputs, out, residual)
        if self.feed_forward is not None:
            out = out + self.feed_forward(out)
        return out, handed_on

    def _normalize_and_activate(
        self, graph: Structure, inputs: Inputs, h: Tensor, residual: Tensor | None
    ) -> Tensor:
        is_relu = type(self.activation) is nn.ReLU
        epilogue = Epilogue(is_relu, self.dropout if self.layer.training else 0.0, residual)
        # No other activation can be fused with the norm.
        unfused = None if is_relu else self.activation
        if isinstance(self.norm, PairNorm):
            h = self.norm(h, inputs.get("membership"))
        elif self.norm is not None:
            if unfused is None:
                return self.norm(h, graph, epilogue)
            h = self.norm(h, graph)
        return apply_epilogue(h if unfused is None else unfused(h), *epilogue)


def _call_layer(
    layer: MessagePassing, graph: Structure, h: Any, inputs: Inputs, handed_on: Inputs
) -> tuple[Tensor, Inputs]:
    out = layer(graph, h, **{name: inputs[name] for name in (*layer.needs, *layer.uses) if name in inputs})
    if isinstance(out, tuple):
        out, updated = out
        return out, {**handed_on, **updated}
    return out, handed_on


def first_rows(h: Any, rows: int) -> Any:
    """The rows of the destination nodes, which come first among the sources of a sampled graph."""
    if isinstance(h, Embedded):
        h = h.to_dense()
    if len(h) == rows:
        # A slice of everything would still cost a copy in the backward pass.
        return h
    return h[:rows] if isinstance(h, Tensor) else h.first(rows)


def new_blocks(
    schema: Schema,
    variant: Variant,
    stack: Stack,
    widths: list[tuple[int, int]],
    is_embedded: bool,
    has_head: bool,
) -> list[LayerBlock]:
    """Build a block for each pair of input and output widths."""
    # All layers draw their weights before any skip does, so that skips do not change a seed's layers.
    blocks = [LayerBlock(layer) for layer in _new_layers(schema, variant, stack, widths)]
    for block, (in_feats, out_feats) in zip(blocks, widths, strict=True):
        is_last = block is blocks[-1]
        if stack.skip:
            block.skip = Projection(in_feats, out_feats, bias=True)
        if is_last and not has_head:
            # Its outputs are the scores.
            break
        if stack.norm != "none":
            block.norm = PairNorm() if stack.norm == "pair" else NORMS[stack.norm](out_feats)
        if stack.activation != "none" and (stack.final_activation or not is_last):
            block.activation = ACTIVATIONS[stack.activation]()
        block.dropout = stack.dropout
        # Raw input features are no hidden state, even where their width happens to fit.
        block.has_residual = stack.residual and (is_embedded or block is not blocks[0])
        if stack.feed_forward:
            block.feed_forward = _new_feed_forward(out_feats, stack)
    return blocks


def _new_feed_forward(width: int, stack: Stack) -> nn.Module:
    wide = stack.feed_forward * width
    activation = nn.ReLU() if stack.activation == "none" else ACTIVATIONS[stack.activation]()
    return nn.Sequential(
        LayerNorm(width), Linear(width, wide), activation, Linear(wide, width), Dropout(stack.dropout)
    )


def _new_layers(
    schema: Schema, variant: Variant, stack: Stack, widths: list[tuple[int, int]]
) -> list[MessagePassing]:
    declared = declarations(variant)
    distinct = widths[:1] if declared.tied else widths
    layers = []
    for index, (in_feats, out_feats) in enumerate(distinct):
        settings = dict(stack.last_layer) if index == len(distinct) - 1 else {}
        if declared.whole_stack:
            settings["layers"] = stack.layers
        layers.append(new_layer(variant, schema, in_feats, out_feats, index, **settings))
        if "edge_feat" in layers[-1].hands_on:
            schema = replace(schema, edge_feats=out_feats)
    return layers * len(widths) if declared.tied else layers
