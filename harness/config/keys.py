"""The keys of `gnngrid run`, checked against the code that they go to."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le, Lt

from ...tasks.data.resplitting import split_anew, with_fewer_labels
from ...tasks.estimator import is_estimator
from ...variants.nn.arguments import Count
from ...variants.passing.backends import Backend
from ...variants.stack.inputs import INPUTS
from ...variants.stack.settings import FROM_THE_STACK, FROM_THE_TASK, Stack, declarations, takes_widths
from ..errors import UsageError, suggestion
from ..identity import SPLITTING, THINNING
from ..identity.targets import target_of
from ..training.schedule import Training
from .composition import HEADER
from .own_files import reader_settings
from .published import Published
from .validation import checked
from .wandb_settings import WandbSettings

type Seed = Annotated[int, Ge(0), Lt(2**63)]


@dataclass(frozen=True)
class Keys:
    """The keys of `gnngrid run`, and their types."""

    variant: dict[str, Any]
    task: dict[str, Any]
    model: Stack
    train: Training
    wandb: WandbSettings
    published: dict[str, Any] | None
    seed: Seed
    split: Annotated[int, Ge(0)] | None
    folds: Annotated[int, Ge(2), Le(100)] | Literal["all"] | None
    per_split: dict[str, Any]
    results: str
    device: str
    backend: Backend
    fast_gpu: bool | Literal["auto"]
    workers: Count | None
    threads: Count | None
    checkpoint_seconds: Annotated[float, Ge(0)]


def checked_config(composed: Mapping[str, Any]) -> dict[str, Any]:
    values = _without_search(composed)
    if missing := [key for key in Keys.__annotations__ if key not in values]:
        raise UsageError(f"the config lacks {', '.join(missing)}: put gnngrid first in its defaults list")
    for group in values.keys() & {"paper", "kind_defaults", "task_defaults", "recipe", "kind", "launcher"}:
        raise UsageError(f"a file in {group}/ must start with `{HEADER}`")
    values["task"], splitting = _apart_from_splitting(values["task"])
    config = checked(Keys, values)
    if config["published"] is not None:
        checked(Published, config["published"], "published.")
    if is_estimator(target := target_of(config["variant"], "variant")):
        checked(target, config["variant"], "variant.", ("task", "seed"))
    else:
        _check_variant(config["variant"], config["model"])
    if data := reader_settings(config):
        # An error names the key as it was typed: `task.path`, and not `task.data.path`.
        config["task"]["data"] = checked(target_of(data, "task.data"), data, "task.")
    checked(target_of(config["task"], "task"), config["task"], "task.", ("split", "device"))
    target_of(config["task"].get("data"), "task.data")
    config["task"] |= splitting
    return config


def _apart_from_splitting(task: Any) -> tuple[Any, dict[str, Any]]:
    """The keys that go to the task's class, and the checked ones that change its split."""
    splitting = {}
    for function, keys in ((split_anew, SPLITTING), (with_fewer_labels, [THINNING])):
        if isinstance(task, Mapping):
            splitting |= checked(function, {key: task[key] for key in keys if key in task}, "task.")
    return {key: task[key] for key in task if key not in splitting} if splitting else task, splitting


def _check_variant(variant: dict[str, Any], model: dict[str, Any]) -> None:
    """Also puts the stack's settings into the form that the variant will be run with."""
    layer = target_of(variant, "variant")
    parameters = inspect.signature(layer).parameters
    widths = list(parameters)[:2] if takes_widths(layer, variant) else []
    for each in () if widths else parameters.values():
        if (
            each.kind == each.POSITIONAL_OR_KEYWORD
            and each.default is each.empty
            and each.name not in variant
        ):
            raise UsageError(
                f"{variant['_target_']} is not built as Layer(in_feats, out_feats, ...), so its arguments "
                f"come from its config: give variant.{each.name}"
            )
    if clashes := variant.keys() & widths:
        raise UsageError(
            f"variant.{clashes.pop()} is set by gnngrid, which builds Layer(in_feats, out_feats, ...)"
        )
    declared = declarations(partial(layer))
    name = variant["_target_"]
    supplied = [*widths, *FROM_THE_TASK]
    if declared.whole_stack:
        supplied.append("layers")
    if declared is layer and "layer_index" in parameters:
        if declared.tied or declared.whole_stack:
            raise UsageError(f"{name} is one module for all layers, so it cannot take a layer_index")
        supplied.append("layer_index")
    checked(layer, variant, "variant.", supplied)
    model["last_layer"] = checked(layer, model.get("last_layer", {}), "model.last_layer.", supplied)
    if model["last_layer"] and (declared.tied or declared.whole_stack) and model.get("layers") != 1:
        key = next(iter(model["last_layer"]))
        raise UsageError(
            f"model.last_layer.{key} would change every step, as {name} is one module for all of them: "
            f"give variant.{key} for that, or empty model.last_layer"
        )
    if declared.whole_stack:
        # Without a head, all of its layers would be as narrow as the task's outputs.
        model["head"] = True
    known = [*INPUTS, *FROM_THE_STACK, *declared.hands_on]
    for kind in ("hands_on", "uses", "needs"):
        if isinstance(inputs := getattr(declared, kind), str):
            raise UsageError(f'{name}.{kind} must be a tuple of names: write ("{inputs}",)')
        for each in sorted(set(inputs) - set(known)):
            raise UsageError(f"{name} {kind} {each}, but there is no such input. {suggestion(each, known)}")


def _without_search(config: Mapping[str, Any]) -> dict[str, Any]:
    """The search spaces are for `gnngrid tune` alone."""
    values = {key: value for key, value in config.items() if key != "search"}
    if isinstance(variant := values.get("variant"), Mapping):
        values["variant"] = {key: value for key, value in variant.items() if key != "search"}
    return values
