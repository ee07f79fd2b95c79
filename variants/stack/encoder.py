"""The stack of layers around a variant, with all that is the same for every variant."""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ...kernels import Lookup, Structure, apply_epilogue, weighted_sum
from ...kernels.torch_internals import AnyBatchNorm
from ..nn.dropout import Dropout
from ..nn.linear import Projection, glorot
from ..nn.norms import BatchNorm, Epilogue, LayerNorm
from ..passing.backends import OnBackend
from ..passing.message_passing import MessagePassing
from ..passing.reordering import Embedded, embed_for
from ..passing.shared import one_pass
from .inputs import Batch, LayerGraph, Schema
from .readout import Set2Set, membership_of, pool, with_padding_apart
from .settings import Stack, Variant, declarations, new_layer
from .virtual_node import VirtualNode

ACTIVATIONS = {
    "relu": nn.ReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "tanh": nn.Tanh,
    "none": nn.Identity,
}
NORMS = {"batch": BatchNorm, "layer": LayerNorm}


class Encoded(NamedTuple):
    nodes: list[Any]
    """Node states at each depth, from the input on. The last is the one to predict from."""
    graphs: Tensor | None
    relations: Tensor | None


class Encoder(OnBackend):
    """Input → (virtual node → layer + skip → norm → activation → dropout → residual) × layers
    → jumps → readout.
    """

    def __init__(self, schema: Schema, variant: Variant, stack: Stack) -> None:
        super().__init__()
        declared = declarations(variant)
        self.stack, self.layer_inputs = stack, (*declared.needs, *declared.uses)
        self.depth = min(stack.layers, 1) if declared.whole_stack else stack.layers
        # The last layer can give the scores itself only if its width is free and nothing follows it.
        is_followed = stack.jumping_knowledge != "none" or (schema.per_graph and stack.readout == "set2set")
        self.has_head = stack.head or is_followed or declared.tied or not (schema.outputs and self.depth)
        self.laplacian, encodings = schema.laplacian, schema.laplacian + schema.random_walk
        self.input_dropout = Dropout(stack.input_dropout)
        self.activation = ACTIVATIONS[stack.activation]()

        has_categories = schema.node_vocabulary and stack.embed_categories
        embeds = stack.embed or has_categories or encodings or stack.virtual_node or declared.tied
        self.embedding = _embedding(schema, stack.hidden) if embeds else None
        self.encoding_linear = Projection(encodings, stack.hidden) if encodings else None
        widths = [stack.hidden if embeds else schema.node_feats, *[stack.hidden] * self.depth]
        if not self.has_head:
            widths[-1] = schema.outputs
        self.layers = nn.ModuleList(self._new_layers(schema, variant, widths))
        self.skips = nn.ModuleList(Projection(*pair, bias=True) for pair in pairwise(widths) if stack.skip)
        normed = widths[1:] if self.has_head else widths[1:-1]
        self.norms = nn.ModuleList(NORMS[stack.norm](width) for width in normed if stack.norm in NORMS)
        self.relations = glorot(schema.num_relations, widths[0]) if "relations" in self.layer_inputs else None
        self.virtual_node = None
        if stack.virtual_node and self.depth:
            self.virtual_node = VirtualNode(stack.hidden, self.depth, stack.dropout, schema.per_graph)

        self.first_hidden = 0 if embeds or not self.depth else 1
        self.first_joined = 0 if stack.jumping_knowledge == "scores" else self.first_hidden
        self.joined_widths = widths[self.first_joined :]
        self.width = (
            sum(self.joined_widths) if stack.jumping_knowledge in ("concat", "scores") else widths[-1]
        )
        self.set2set = Set2Set(self.width) if schema.per_graph and stack.readout == "set2set" else None
        self.graph_width = self.width if self.set2set is None else 2 * self.width

        self._are_layers_local = all(layer.receptive_field == "neighbours" for layer in self.layers)
        self._has_batch_norm = any(isinstance(each, AnyBatchNorm) for each in self.modules())

    @property
    def is_local(self) -> bool:
        """Whether, in this mode, a node's last state follows from its neighbourhood alone."""
        looks_further = self.virtual_node is not None or self.stack.jumping_knowledge != "none"
        return self._are_layers_local and not looks_further and not (self.training and self._has_batch_norm)

    @property
    def takes_blocks(self) -> bool:
        """Whether it can run on sampled neighbours."""
        is_one_hop = all(layer.receptive_field in ("neighbours", None) for layer in self.layers)
        return is_one_hop and self.virtual_node is None

    @property
    def ignores_padding(self) -> bool:
        """A user's layer may look at all the rows of a batch, unless it asks which are real."""
        return all(
            each.receptive_field in ("neighbours", "graph") or "mask" in vars(type(each)).get("uses", ())
            for each in self.layers
        )

    def _new_layers(self, schema: Schema, variant: Variant, widths: list[int]) -> list[MessagePassing]:
        declared, layers = declarations(variant), []
        count = min(self.depth, 1) if declared.tied else self.depth
        for depth in range(count):
            settings = self.stack.last_layer if depth == count - 1 else {}
            if declared.whole_stack:
                settings = settings | {"layers": self.stack.layers}
            layers.append(new_layer(variant, schema, widths[depth], widths[depth + 1], **settings))
            if "edge_feat" in declared.hands_on:
                schema = replace(schema, edge_feats=widths[depth + 1])
        return layers

    @one_pass()
    def forward(self, batch: Batch) -> Encoded:
        states, handed_on, virtual = [self.embed(batch)], self.first_inputs(), None
        layer_graphs = batch.layer_graphs * self.depth if len(batch.layer_graphs) == 1 else batch.layer_graphs
        membership, mask, count = batch.membership, None, 1
        if membership is not None:
            mask, count = batch.layer_graphs[0].inputs.get("mask"), membership.dst.size
            membership = membership if mask is None else with_padding_apart(membership, mask)
            handed_on["graph_ids"] = membership.dst.ids
        for depth, layer_graph in zip(range(self.depth), layer_graphs, strict=True):
            h = states[-1] if layer_graph.sources is None else weighted_sum(layer_graph.sources, states[-1])
            if self.virtual_node is not None:
                h = h.to_dense()
                h, virtual = self.virtual_node(depth, membership or _one_graph(h), count, h, virtual)
            h = self.step(depth, layer_graph, h, handed_on)
            # Padding could otherwise grow without bounds, and 0 · ∞ would reach the gradients.
            states.append(h if mask is None else h.where(mask[:, None], 0))
        if isinstance(states[0], Embedded):
            states[0] = states[0].to_dense()
        states = self.with_jumps(states)
        graphs = None
        if membership is not None:
            kind = self.stack.readout
            graphs = (
                pool(kind, membership, states[-1])
                if self.set2set is None
                else self.set2set(membership, states[-1])
            )
            graphs = _first_rows(graphs, count)
        return Encoded(states, graphs, handed_on.get("relations"))

    def embed(self, batch: Batch) -> Any:
        """The first layer's input."""
        h = self.input_dropout(batch.node_feat)
        if self.embedding is None:
            stays_sparse = self.depth > 0 and self.layers[0].takes_sparse
            if isinstance(h, Lookup):
                stays_sparse = stays_sparse and self.layers[0].receptive_field == "neighbours"
            return h if isinstance(h, Tensor) or stays_sparse else h.to_dense()
        if self.encoding_linear is None or batch.encodings is None:
            return embed_for(self.layers[0], self.embedding, h) if self.depth else self.embedding(h)
        h = self.embedding(h)
        signs = torch.ones(batch.encodings.shape[1], device=h.device)
        if self.training:
            # An eigenvector's sign is arbitrary, so the model must not learn it.
            signs[: self.laplacian].bernoulli_().mul_(2).sub_(1)
        return h + self.encoding_linear(batch.encodings * signs)

    def first_inputs(self) -> dict[str, Tensor]:
        """The further inputs that come from the encoder itself."""
        return {} if self.relations is None else {"relations": self.relations}

    def step(
        self, depth: int, layer_graph: LayerGraph, previous: Any, handed_on: dict[str, Tensor]
    ) -> Tensor:
        """One layer and what follows it. What the layer hands on is written into `handed_on`."""
        inputs, is_last = {**layer_graph.inputs, **handed_on}, depth == self.depth - 1
        layer = self.layers[depth % len(self.layers)]
        h = layer(
            layer_graph.graph,
            previous,
            **{name: inputs[name] for name in self.layer_inputs if name in inputs},
        )
        if isinstance(h, tuple):
            h, updated = h
            handed_on |= updated
        if self.skips:
            h = h + self.skips[depth](_first_rows(previous, len(h)))
        if is_last and not self.has_head:
            return h
        # Raw input features are no hidden state, even where their width happens to fit.
        residual = (
            _first_rows(previous, len(h)) if self.stack.residual and depth >= self.first_hidden else None
        )
        activation = self.stack.activation if self.stack.final_activation or not is_last else "none"
        then = Epilogue(activation == "relu", self.stack.dropout * self.training, residual)
        if activation in ("relu", "none"):
            return self.norms[depth](h, layer_graph.graph, then) if self.norms else apply_epilogue(h, *then)
        return apply_epilogue(
            self.activation(self.norms[depth](h, layer_graph.graph) if self.norms else h), *then
        )

    def with_jumps(self, states: list[Any]) -> list[Any]:
        """The states, followed by their combination if there is jumping knowledge (Xu et al. 2018)."""
        kind = self.stack.jumping_knowledge
        if kind == "none":
            return states
        hidden = [_first_rows(h, len(states[-1])).to_dense() for h in states[self.first_joined :]]
        if kind in ("concat", "scores"):
            return [*states, torch.cat(hidden, dim=1)]
        return [*states, torch.stack(hidden).sum(dim=0) if kind == "sum" else torch.stack(hidden).amax(dim=0)]


def _first_rows(h: Any, rows: int) -> Any:
    """A block's destination nodes. A slice of everything would still cost a copy in the backward pass."""
    if isinstance(h, Embedded):
        h = h.to_dense()
    if len(h) == rows:
        return h
    return h[:rows] if isinstance(h, Tensor) else h.first(rows)


def _one_graph(h: Tensor) -> Structure:
    return membership_of(h.new_zeros(len(h), dtype=torch.int64), 1)


def _embedding(schema: Schema, width: int) -> Projection:
    """A linear map of numeric features, or the sum of one embedding table for each categorical column."""
    embedding = Projection(schema.node_feats, width, bias=not schema.node_vocabulary)
    if schema.node_vocabulary:
        for table in embedding.weight.detach().split(list(schema.node_vocabulary)):
            nn.init.xavier_uniform_(table)
    return embedding
