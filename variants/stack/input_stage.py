"""From a batch's node features to the first layer's input."""

from typing import Any

import torch
from torch import Tensor, nn

from ...kernels import Lookup
from ..nn.dropout import Dropout
from ..nn.linear import Features, Projection
from ..passing.message_passing import MessagePassing
from ..passing.reordering import embed_for
from .block import ACTIVATIONS
from .inputs import Batch, Schema
from .settings import Stack


class InputStage:
    """h₀ = embedding(dropout(x)) + encoding_linear(positional encodings), or dropout(x) if not embedded.

    With `activate_embedding`, the stack's activation follows an embedding.
    """

    def __init__(self, schema: Schema, stack: Stack, must_embed: bool) -> None:
        encodings = schema.laplacian + schema.random_walk
        has_categories = schema.node_vocabulary and stack.embed_categories
        embeds = must_embed or stack.embed or has_categories or encodings or "node_type" in schema.inputs
        self.dropout = Dropout(stack.input_dropout)
        self.embedding = _new_embedding(schema, stack.hidden) if embeds else None
        self.encoding_linear = Projection(encodings, stack.hidden) if encodings else None
        self.activation = ACTIVATIONS[stack.activation]() if embeds and stack.activate_embedding else None
        self.eigenvectors = schema.laplacian
        self.width = stack.hidden if embeds else schema.node_feats

    def __call__(self, batch: Batch, first_layer: MessagePassing | None = None) -> Any:
        """Return a tensor, or a sparse or lazy form of it that `first_layer` takes."""
        features = self.dropout(batch.node_feat)
        if self.embedding is None:
            return features if _takes_unconverted(first_layer, features) else features.to_dense()
        if first_layer is not None and self.encoding_linear is None and self.activation is None:
            return embed_for(first_layer, self.embedding, features)
        h = self.embedding(features)
        if self.encoding_linear is not None and batch.encodings is not None:
            signs = torch.ones(batch.encodings.shape[1], device=h.device)
            if self.encoding_linear.training:
                # An eigenvector's sign is arbitrary, so the model must not learn it.
                signs[: self.eigenvectors].bernoulli_().mul_(2).sub_(1)
            h = h + self.encoding_linear(batch.encodings * signs)
        return h if self.activation is None else self.activation(h)


def _takes_unconverted(layer: MessagePassing | None, features: Features) -> bool:
    if isinstance(features, Tensor):
        return True
    if layer is None or not layer.takes_sparse:
        return False
    # A sample's rows of dense features are left uncopied only for a layer that is known to read one hop.
    return layer.receptive_field == "neighbours" or not isinstance(features, Lookup)


def _new_embedding(schema: Schema, width: int) -> Projection:
    """A linear map of numeric features, or the sum of one embedding table for each categorical column."""
    embedding = Projection(schema.node_feats, width, bias=not schema.node_vocabulary)
    if schema.node_vocabulary:
        for table in embedding.weight.detach().split(list(schema.node_vocabulary)):
            nn.init.xavier_uniform_(table)
    return embedding
