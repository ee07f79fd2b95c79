"""One run of a grid before it trains: its checked config, and the task and estimator that it describes."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import torch
from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate

from ...tasks.batching.replay import Replayed
from ...tasks.budget import width_for_budget
from ...tasks.data import DataError, Dataset
from ...tasks.data.datasets import Split
from ...tasks.data.folds import Fold, Refolding, refolded
from ...tasks.data.resplitting import split_anew, with_fewer_labels
from ...tasks.estimator import Estimator, is_estimator
from ...tasks.own.files import task_name
from ...tasks.task import CPU, Model, Task
from ...variants import set_backend
from ...variants.passing.edits import Snapshot
from ...variants.passing.message_passing import needs_dgl_kernels
from ...variants.stack.settings import NotApplicableError, Stack, Variant, takes_widths
from ..config.composition import Composed
from ..config.keys import checked_config
from ..config.own_files import reader_settings
from ..config.splitting import class_settings, on_split
from ..errors import UsageError
from ..identity import SPLITTING, THINNING
from ..identity.digests import code_of, digest, essential_settings, runs_foreign_code
from ..identity.targets import target_of
from ..startup import resume_collector
from ..training.loop import seed_everything
from ..training.neural import NeuralEstimator
from ..training.schedule import Training
from .devices import chosen_device
from .transfer import code_of_origin, start_from_origin

_datasets: dict[tuple[str, str], Dataset] = {}
_is_fused: dict[str, bool] = {}
"""For each row, whether its model runs without DGL's kernels."""


class TaskKey(NamedTuple):
    """Runs with the same one share a prepared task."""

    settings: str
    split: int
    refolding: Refolding
    draw: int
    """The seed of a fraction of the labels."""

    def data_from(self, data: Dataset) -> Dataset:
        """With the parts that such a run has."""
        data = refolded(data, self.split, self.refolding)
        fraction = json.loads(self.settings).get(THINNING)
        return with_fewer_labels(data, self.split, fraction, self.draw) if fraction else data


class RunSpec:
    def __init__(self, composed: Composed) -> None:
        self.composed = composed
        self.variant_name = composed.variant
        path = reader_settings(composed.config).get("path")
        self.task_name = task_name(str(path)) if path else composed.task
        # This comes first, since it imports the user's code as it is now.
        self.code = code_of(composed.config, composed.variant, self.task_name)
        try:
            self.config = checked_config(on_split(composed.config, None))
            self._settings = essential_settings(self.config)
            """Those of all the row's runs."""
            self.seed: int = self.config["seed"]
            if self.config["per_split"]:
                self.config = checked_config(on_split(composed.config, self.split))
        except UsageError as error:
            if composed.label is None:
                raise
            raise UsageError(f"{composed.label}: {error}") from error
        if not takes_widths(target_of(variant := self.config["variant"], "variant"), variant):
            # Stored runs without this key gave such a layer the widths for its first settings.
            self.code[f"variant {composed.variant}: widths"] = "none"
        if self.config["train"].get("init") is not None:
            self.code |= code_of_origin(self.config, composed.variant)
        self._own_task: Task | None = None

    @cached_property
    def device(self) -> torch.device:
        return chosen_device(self.config["device"], self._runs_without_dgl)

    @cached_property
    def row(self) -> str:
        names = self.variant_name, self.task_name
        return digest(names, self._settings, self.code, self.data.checksum)

    @cached_property
    def identity(self) -> str:
        return digest(self.row, self.seed, self.split)

    def _runs_without_dgl(self) -> bool:
        if self.config["backend"] != "fused" or is_estimator(self.variant.func):
            return False
        if self.row not in _is_fused:
            try:
                task = _task(self.task_key, CPU)
                _is_fused[self.row] = not needs_dgl_kernels(Model(task, self.variant, self._stack_for(task)))
            except Exception as error:
                # The run will report the error. A variant that is not applicable runs no kernel at all.
                _is_fused[self.row] = isinstance(error, NotApplicableError)
        return _is_fused[self.row]

    def __str__(self) -> str:
        return f"{self.variant_name} on {self.task_name}"

    @property
    def data(self) -> Dataset:
        return dataset_of(self.config["task"])

    @property
    def split(self) -> int:
        splits = len(self.data.splits)
        chosen = self.config["split"]
        if chosen is not None and chosen >= splits:
            raise UsageError(f"split cannot be {chosen}: {self.task_name}'s last split is {splits - 1}")
        return self.seed % splits if chosen is None else chosen

    @cached_property
    def refolding(self) -> Refolding:
        folds = self.config["folds"]
        return Fold(self.seed % folds, folds) if isinstance(folds, int) else folds

    @cached_property
    def parts(self) -> Split:
        return self.task_key.data_from(self.data).splits[self.split]

    @cached_property
    def task_key(self) -> TaskKey:
        draw = self.seed if THINNING in self.config["task"] else 0
        return TaskKey(json.dumps(self.config["task"]), self.split, self.refolding, draw)

    @property
    def task(self) -> Task:
        return self._own_task or _task(self.task_key, self.device)

    @cached_property
    def variant(self) -> Variant:
        return instantiated(self.config["variant"], _partial_=True)

    def meet_budget(self) -> None:
        """Put the width that `model.params` asks for into the config."""
        with suppress(NotApplicableError):
            self.config["model"]["hidden"] = self._stack_for(self.task).hidden

    def _stack_for(self, task: Task) -> Stack:
        stack = Stack(**self.config["model"])
        if stack.params is None or is_estimator(self.variant.func):
            return stack
        return replace(stack, hidden=width_for_budget(task, self.variant, stack, stack.params))

    def isolate(self) -> Snapshot | None:
        """Give a run with a user's code its own copy of the task, and return a snapshot to find edits by.

        Built-in parts edit nothing in place, so their runs share one task and are not watched.
        """
        if not runs_foreign_code(self.config):
            return None
        # Tuples hold names, which cannot be edited and would take long to copy.
        names = {id(each): each for each in vars(self.data).values() if isinstance(each, tuple)}
        data = self.task_key.data_from(deepcopy(self.data, names))
        self._own_task = new_task(self.config["task"], data, self.split, self.device)
        return Snapshot(self._own_task)

    def new_estimator(self) -> Estimator:
        task = self.task
        seed_everything(self.seed, 0, self.device)
        estimator = estimator_for(self.config, self.variant, task)
        if isinstance(estimator, NeuralEstimator):
            start_from_origin(estimator.model, self.config, self.data.checksum, self.split)
            set_backend(estimator.model, self.config["backend"])
            if self.is_replayed:
                estimator.model.runner = Replayed(self.device)
        return estimator

    def new_model(self) -> Model:
        estimator = self.new_estimator()
        assert isinstance(estimator, NeuralEstimator)
        return estimator.model

    @property
    def uses_fast_gpu(self) -> bool:
        is_wanted = self.config["fast_gpu"] is not False and self.config["backend"] == "fused"
        return is_wanted and self.device.type == "cuda"

    @property
    def is_replayed(self) -> bool:
        """A replay skips the Python, where a user's code may keep state that no watch can see."""
        return self.uses_fast_gpu and (self.config["fast_gpu"] is True or not runs_foreign_code(self.config))


def estimator_for(config: Mapping[str, Any], variant: Variant, task: Task) -> Estimator:
    """A variant is either an estimator, or a layer of which `model` and `train` make one."""
    if is_estimator(variant.func):
        return variant(task, config["seed"])
    model = Model(task, variant, Stack(**config["model"])).to(task.device)
    return NeuralEstimator(task, config["seed"], model, Training(**config["train"]))


def dataset_of(task: Mapping[str, Any]) -> Dataset:
    if (key := _data_key(task)) not in _datasets:
        # A user's function may draw random numbers, and must still give every run the same data.
        seed_everything(0, 0, CPU)
        loaded = instantiated(task["data"])
        data = loaded if isinstance(loaded, Dataset) else get_object(key[0]).from_dgl(loaded)
        _datasets[key] = split_anew(data, *map(task.get, SPLITTING))
    return _datasets[key]


def use_data(task: Mapping[str, Any], data: Dataset) -> None:
    """Hold this data set alone, in place of reading it."""
    forget_data()
    _datasets[_data_key(task)] = data


def _data_key(task: Mapping[str, Any]) -> tuple[str, str]:
    return task["_target_"], json.dumps([task["data"], *map(task.get, SPLITTING)])


def instantiated(config: Mapping[str, Any], **options: Any) -> Any:
    try:
        return instantiate(config, _convert_="all", **options)
    except InstantiationException as error:
        raise (error.__cause__ or error) from None


@lru_cache(maxsize=8)
def _task(key: TaskKey, device: torch.device) -> Task:
    """Runs share a task, so that its graph is prepared once."""
    settings = json.loads(key.settings)
    return new_task(settings, key.data_from(dataset_of(settings)), key.split, device)


def new_task(config: Mapping[str, Any], data: Dataset, split: int, device: torch.device) -> Task:
    return instantiated(class_settings(config), _partial_=True)(data, split, device)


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
    except DataError as error:
        raise UsageError(str(error)) from error
    finally:
        torch.set_default_dtype(dtype)
        forget_data()


def forget_data() -> None:
    _is_fused.clear()
    _task.cache_clear()
    _datasets.clear()
