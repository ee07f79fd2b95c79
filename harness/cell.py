"""One cell of a grid: its checked config, and the task and model that it describes."""

import inspect
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any

import torch
from annotated_types import Ge, Lt
from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate

from ..tasks import Model, Task
from ..tasks.budget import width_for_budget
from ..tasks.data import Dataset
from ..tasks.replay import Replayed
from ..variants import Backend, NotApplicableError, Stack, Variant, set_backend
from ..variants.contract import needs_dgl_kernels
from ..variants.parts import Count
from ..variants.stack import FROM_THE_TASK
from .composition import HEADER, Composed
from .errors import UsageError
from .hardware import chosen_device
from .identity import code_of, digest, essential_settings
from .published import Published
from .tracking import Tracking
from .training import Training, seed_everything
from .validation import checked, target_of

OWN_READERS = "gnngrid.tasks.own."
Seed = Annotated[int, Ge(0), Lt(2**63)]


@dataclass(frozen=True)
class Keys:
    """The keys of `gnngrid run`, and their types."""

    variant: dict[str, Any]
    task: dict[str, Any]
    model: Stack
    train: Training
    wandb: Tracking
    published: dict[str, Any] | None
    seed: Seed
    split: Annotated[int, Ge(0)] | None
    results: str
    device: str
    backend: Backend
    fast_gpu: bool
    threads: Count | None
    checkpoint_seconds: Annotated[float, Ge(0)]


class Cell:
    def __init__(self, composed: Composed) -> None:
        self.composed, self.variant_name, self.task_name = composed, composed.variant, _task_name(composed)
        # First, as this imports the user's code as it is now.
        self.code = code_of(composed.config, composed.variant, self.task_name)
        try:
            self.config = _checked_config(_without_search(composed.config))
        except UsageError as error:
            if composed.label is None:
                raise
            raise UsageError(f"{composed.label}: {error}") from error
        self.seed: int = self.config["seed"]

    @cached_property
    def device(self) -> torch.device:
        return chosen_device(self.config["device"], self._runs_without_dgl)

    @cached_property
    def row(self) -> str:
        names = self.variant_name, self.task_name
        return digest(names, essential_settings(self.config), self.code, self.data.checksum)

    @cached_property
    def identity(self) -> str:
        return digest(self.row, self.seed, self.split)

    def _runs_without_dgl(self) -> bool:
        # A layer that cannot be built at this width is reported when the model is built.
        with suppress(Exception):
            return self.config["backend"] == "fused" and not needs_dgl_kernels(
                self.variant, self.config["model"]["hidden"]
            )
        return False

    def __str__(self) -> str:
        return f"{self.variant_name} on {self.task_name}"

    @property
    def data(self) -> Dataset:
        return dataset_of(self.config["task"])

    @property
    def split(self) -> int:
        splits, chosen = len(self.data.splits), self.config["split"]
        if chosen is not None and chosen >= splits:
            raise UsageError(f"split cannot be {chosen}: {self.task_name}'s last split is {splits - 1}")
        return self.seed % splits if chosen is None else chosen

    @property
    def task(self) -> Task:
        return _task(json.dumps(self.config["task"]), self.split, self.device).for_variant(self.variant)

    @cached_property
    def variant(self) -> Variant:
        return instantiated(self.config["variant"], _partial_=True)

    def meet_budget(self) -> None:
        """Put the width that `model.params` asks for into the config."""
        stack = Stack(**self.config["model"])
        if stack.params is not None:
            with suppress(NotApplicableError):
                self.config["model"]["hidden"] = width_for_budget(
                    self.task, self.variant, stack, stack.params
                )

    def new_model(self) -> Model:
        task = self.task
        seed_everything(self.seed, 0, self.device)
        model = Model(task, self.variant, Stack(**self.config["model"]))
        set_backend(model, self.config["backend"])
        if self.uses_fast_gpu:
            model.runner = Replayed(self.device)
        return model.to(self.device)

    @property
    def uses_fast_gpu(self) -> bool:
        return self.config["fast_gpu"] and self.device.type == "cuda" and self.config["backend"] == "fused"


def _task_name(composed: Composed) -> str:
    """A user's file, or a graph's folder, gives its task its name."""
    task = composed.config.get("task")
    data = task.get("data") if isinstance(task, Mapping) else None
    if not (
        isinstance(data, Mapping) and str(data.get("_target_")).startswith(OWN_READERS) and data.get("path")
    ):
        return composed.task
    path = Path(os.path.normpath(Path(str(data["path"])).expanduser().absolute()))
    if path.name.lower().startswith(("nodes.", "edges.")) and path.suffix.lower() not in (
        ".npz",
        ".bin",
        ".dgl",
    ):
        return path.parent.name
    return path.name if path.is_dir() else Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def dataset_of(task: Mapping[str, Any]) -> Dataset:
    return _dataset(task["_target_"], json.dumps(task["data"]))


def _checked_config(values: Any) -> dict[str, Any]:
    if missing := [key for key in Keys.__annotations__ if key not in values]:
        raise UsageError(f"the config lacks {', '.join(missing)}: put gnngrid first in its defaults list")
    for group in values.keys() & {"paper", "kind_defaults", "task_defaults", "recipe", "kind", "launcher"}:
        raise UsageError(f"a file in {group}/ must start with `{HEADER}`")
    config = checked(Keys, values)
    if config["published"] is not None:
        checked(Published, config["published"], "published.")
    layer = target_of(config["variant"], "variant")
    sizes = [*list(inspect.signature(layer).parameters)[:2], *FROM_THE_TASK]
    if clashes := config["variant"].keys() & sizes[:2]:
        raise UsageError(
            f"variant.{clashes.pop()} is set by gnngrid, which builds Layer(in_feats, out_feats, ...)"
        )
    checked(layer, config["variant"], "variant.", sizes)
    last_layer = config["model"].get("last_layer", {})
    config["model"]["last_layer"] = checked(layer, last_layer, "model.last_layer.", sizes)
    data = config["task"].get("data")
    if isinstance(data, Mapping) and str(data.get("_target_")).startswith(OWN_READERS):
        # Under the names that were typed.
        config["task"]["data"] = checked(target_of(data, "task.data"), data, "task.")
    checked(target_of(config["task"], "task"), config["task"], "task.", ("split", "device"))
    target_of(config["task"].get("data"), "task.data")
    return config


def _without_search(config: Mapping[str, Any]) -> dict[str, Any]:
    """The search spaces are for `gnngrid tune` alone."""
    values = {key: value for key, value in config.items() if key != "search"}
    if isinstance(variant := values.get("variant"), Mapping):
        values["variant"] = {key: value for key, value in variant.items() if key != "search"}
    return values


def instantiated(config: Mapping[str, Any], **options: Any) -> Any:
    try:
        return instantiate(config, _convert_="all", **options)
    except InstantiationException as error:
        raise (error.__cause__ or error) from None


@cache
def _dataset(task_class: str, config: str) -> Dataset:
    # A user's function may draw random numbers, and must still give every run the same data.
    seed_everything(0, 0, torch.device("cpu"))
    loaded = instantiated(json.loads(config))
    return loaded if isinstance(loaded, Dataset) else get_object(task_class).from_dgl(loaded)


@lru_cache(maxsize=8)
def _task(config: str, split: int, device: torch.device) -> Task:
    """Runs share a task, so that its graph is prepared once."""
    settings = json.loads(config)
    data = _dataset(settings["_target_"], json.dumps(settings.pop("data")))
    return instantiated(settings, _partial_=True)(data, split, device)


def forget_data() -> None:
    _task.cache_clear()
    _dataset.cache_clear()
