"""One cell of a grid: its checked config, and the task and model that it describes."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, cached_property, lru_cache
from typing import Any

import torch
from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate

from ...tasks.budget import width_for_budget
from ...tasks.data import Dataset
from ...tasks.own.files import task_name
from ...tasks.replay import Replayed
from ...tasks.task import Model, Task
from ...variants import set_backend
from ...variants.contract import needs_dgl_kernels
from ...variants.stack.settings import NotApplicableError, Stack, Variant
from ..config.composition import Composed
from ..config.keys import checked_config, own_data_of
from ..errors import UsageError
from ..identity.digests import code_of, digest, essential_settings
from ..startup import resume_collector
from ..training.loop import seed_everything
from .hardware import chosen_device


class Cell:
    def __init__(self, composed: Composed) -> None:
        self.composed, self.variant_name, self.task_name = composed, composed.variant, _task_name(composed)
        # First, as this imports the user's code as it is now.
        self.code = code_of(composed.config, composed.variant, self.task_name)
        try:
            self.config = checked_config(composed.config)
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
    data = own_data_of(composed.config.get("task"))
    return task_name(str(data["path"])) if data and data.get("path") else composed.task


def dataset_of(task: Mapping[str, Any]) -> Dataset:
    return _dataset(task["_target_"], json.dumps(task["data"]))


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


@contextmanager
def in_command() -> Iterator[None]:
    """The caller's settings of torch must not change a score, and the data is not kept beyond the command."""
    resume_collector()
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    on_cpu, on_gpu = (torch.autocast(kind, enabled=False) for kind in ("cpu", "cuda"))
    try:
        with torch.inference_mode(False), torch.enable_grad(), on_cpu, on_gpu:
            yield
    finally:
        torch.set_default_dtype(dtype)
        forget_data()


def forget_data() -> None:
    _task.cache_clear()
    _dataset.cache_clear()
