"""The settings of the stack, and how its layers are built from a variant."""

import copy
import inspect
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from annotated_types import Ge

from ..parts import Count, Rate
from ..passing.message_passing import MessagePassing
from ..stock import Stock
from .inputs import Schema
from .readout import Readout

Variant: TypeAlias = "partial[Any]"
"""A layer's class with its settings, still to be given its widths."""

INPUT_DESCRIPTIONS = {
    "edge_feat": "edge features",
    "edge_type": "edge types",
    "edge_weight": "edge weights",
    "pos": "coordinates",
    "fingerprint": "molecules",
}
ALWAYS_THERE = ("relations",)
FROM_THE_TASK = ("edge_feats", "num_relations", "inverse_edges", "cutoff")


class NotApplicableError(Exception):
    """The variant cannot run on the task, as when it needs an input that the task does not have."""


@dataclass(frozen=True)
class Stack:
    """The shape of an encoder. `conf/gnngrid.yaml` explains each setting, under `model`."""

    revision: ClassVar[int] = 1

    hidden: Count = 64
    params: Count | None = None
    layers: Annotated[int, Ge(0)] = 2
    embed: bool = False
    embed_categories: bool = True
    input_dropout: Rate = 0.0
    dropout: Rate = 0.0
    norm: Literal["batch", "layer", "none"] = "none"
    activation: Literal["relu", "elu", "gelu", "silu", "tanh", "none"] = "relu"
    final_activation: bool = True
    residual: bool = False
    skip: bool = False
    virtual_node: bool = False
    jumping_knowledge: Literal["none", "concat", "sum", "max", "scores"] = "none"
    readout: Readout = "mean"
    head: bool = True
    head_layers: Count = 1
    head_dropout: Rate = 0.0
    last_layer: dict[str, Any] = field(default_factory=dict)


def declarations(variant: Variant) -> type[MessagePassing]:
    """The class that says what the variant uses and needs."""
    layer: Any = variant.func
    return layer if isinstance(layer, type) and issubclass(layer, MessagePassing) else Stock


def new_layer(
    variant: Variant, schema: Schema, in_feats: int, out_feats: int, **settings: Any
) -> MessagePassing:
    declared = declarations(variant)
    for name in declared.needs:
        if name not in (*schema.inputs, *ALWAYS_THERE):
            raise NotApplicableError(f"needs {INPUT_DESCRIPTIONS.get(name, name)}")
    # A module among the settings, such as an activation with weights, must not be shared between layers.
    variant = copy.deepcopy(variant)
    if declared is Stock:
        return Stock(variant(in_feats, out_feats, **settings))
    accepted = inspect.signature(variant.func).parameters
    facts = {name: getattr(schema, name) for name in FROM_THE_TASK if name in accepted}
    return variant(in_feats, out_feats, **facts | settings)
