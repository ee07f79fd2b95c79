"""The settings of the stack, and how its layers are built from a variant."""

import copy
import inspect
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

from annotated_types import Ge

from ..nn.arguments import Count, Rate, check_choice
from ..nn.linear import Projection
from ..passing.message_passing import MessagePassing, ReceptiveField
from ..passing.stock import Stock
from .inputs import INPUTS, Schema

type Variant = partial[Any]
"""A layer's class with its settings, still to be given its widths."""
type Pooling = Literal["sum", "mean", "max", "set2set"]

# The stack itself supplies these further inputs, whatever the task.
FROM_THE_STACK = ("relations", "initial")
# A layer whose constructor has arguments of these names gets them from the task's `Schema`.
FROM_THE_TASK = ("edge_feats", "num_relations", "num_node_types", "inverse_edges", "cutoff")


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
    activate_embedding: bool = False
    input_dropout: Rate = 0.0
    edge_dropout: Rate = 0.0
    dropout: Rate = 0.0
    norm: Literal["batch", "layer", "pair", "none"] = "none"
    activation: Literal["relu", "elu", "gelu", "silu", "tanh", "none"] = "relu"
    final_activation: bool = True
    residual: bool = False
    skip: bool = False
    feed_forward: Annotated[int, Ge(0)] = 0
    virtual_node: bool = False
    jumping_knowledge: Literal["none", "concat", "sum", "max", "scores"] = "none"
    readout: Pooling = "mean"
    head: bool = True
    head_layers: Count = 1
    head_dropout: Rate = 0.0
    last_layer: dict[str, Any] = field(default_factory=dict)


def declarations(variant: Variant) -> type[MessagePassing]:
    """The class that says what the variant uses and needs."""
    layer: Any = variant.func
    return layer if isinstance(layer, type) and issubclass(layer, MessagePassing) else Stock


def takes_initial(declared: type[MessagePassing]) -> bool:
    """Whether layers get the stack's initial state, and not one of their own that they hand on."""
    return "initial" in (*declared.needs, *declared.uses) and "initial" not in declared.hands_on


def takes_blocks(layer: MessagePassing) -> bool:
    """Whether the layer may run on sampled neighbours."""
    return layer.receptive_field in ("neighbours", None)


def takes_widths(layer: Callable[..., Any], configured: Collection[str]) -> bool:
    """Whether a layer's first two arguments are its widths. `configured` names those that its config sets."""
    if isinstance(layer, type) and issubclass(layer, MessagePassing):
        return True
    first = list(inspect.signature(layer).parameters.values())[:2]
    if re.fullmatch(r"(\w+_)?in(put)?(_\w+)? (\w+_)?out(put)?(_\w+)?", " ".join(each.name for each in first)):
        return True
    # DGL's own layers all name their widths so. A user's may call them anything.
    if (layer.__init__ if isinstance(layer, type) else layer).__module__.startswith("dgl."):
        return False
    if any(each.kind == each.VAR_POSITIONAL for each in first):
        return True
    return len(first) == 2 and all(
        each.name not in configured
        and each.kind not in (each.KEYWORD_ONLY, each.VAR_KEYWORD)
        and each.annotation not in (float, bool, str, "float", "bool", "str")
        and not isinstance(each.default, float | bool | str)
        for each in first
    )


def new_layer(
    variant: Variant, schema: Schema, in_feats: int, out_feats: int, index: int = 0, **settings: Any
) -> MessagePassing:
    """Build the layer at this index in the stack, with `settings` in place of the variant's own."""
    declared = declarations(variant)
    for name in declared.needs:
        if name not in (*schema.inputs, *FROM_THE_STACK):
            raise NotApplicableError(f"needs {INPUTS[name].description if name in INPUTS else name}")
    # A module among the settings, such as an activation with weights, must not be shared between layers.
    variant = copy.deepcopy(variant)
    if declared is Stock:
        if takes_widths(variant.func, variant.keywords):
            return Stock(variant(in_feats, out_feats, **settings))
        stock = variant(**settings)
        return Stock(stock, None if in_feats == out_feats else Projection(in_feats, out_feats, bias=True))
    accepted = inspect.signature(variant.func).parameters
    supplied = {name: getattr(schema, name) for name in FROM_THE_TASK if name in accepted}
    if "layer_index" in accepted:
        supplied["layer_index"] = index
    layer = variant(in_feats, out_feats, **supplied | settings)
    if layer.receptive_field is not None:
        check_choice("receptive_field", layer.receptive_field, ReceptiveField)
    has_many_hops = declared.whole_stack and settings.get("layers", 1) > 1
    # A user's layer may still say `takes_blocks = False`, even on the instance.
    if not getattr(layer, "takes_blocks", True) or (has_many_hops and layer.receptive_field is None):
        layer.receptive_field = "batch"
    return layer
