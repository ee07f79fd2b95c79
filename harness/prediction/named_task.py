"""A task that is named in place of a file: its rows, for a stored model to predict."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from ...tasks.data import Dataset, NodeDataset, StructureDataset, TripleDataset
from ...tasks.data.datasets import PARTS, Labelled
from ...tasks.own.unseen import Unseen, unseen_fields
from ...tasks.task import CPU
from ..config.composition import Composer
from ..config.overrides import as_override
from ..config.own_files import reader_settings
from ..config.request import Request
from ..errors import UsageError
from ..running.preflight import build_errors
from ..running.restoring import Restored
from ..running.spec import RunSpec

SHAPE = ("per_graph", "node_feats", "node_vocabulary")


def task_names(config_dir: str | Path | None) -> list[str]:
    return Composer(config_dir).loader.get_group_options("task")


def task_named(name: str, overrides: Sequence[str], config_dir: str | Path | None) -> RunSpec:
    composed = Request([as_override("task", name), *overrides], False, config_dir).configs[0]
    if reader_settings(composed.config):
        raise UsageError(f"the task {name} reads a file of yours, and has no data of its own")
    spec = RunSpec(composed)
    spec.device = CPU
    # Reading the data seeds torch, which must not reach the caller's own draws.
    with build_errors(spec), torch.random.fork_rng(devices=[]):
        _ = spec.task
    return spec


def _shared_split(runs: list[Restored], data: Dataset) -> int | None:
    """That of the runs, if they have one and it is of this data."""
    found = {(run.record.data_checksum, run.record.split, run.record.config.get("folds")) for run in runs}
    return runs[0].record.split if found == {(data.checksum, runs[0].record.split, None)} else None


def all_rows(spec: RunSpec, runs: list[Restored]) -> Unseen:
    data, fitted, record = spec.data, runs[0].preprocessing, runs[0].record
    own, taken = spec.task.schema, fitted.schema
    is_own_data = record.config["task"]["data"] == spec.config["task"]["data"]
    fits = all(getattr(own, key) == getattr(taken, key) for key in SHAPE) and not fitted.columns
    fits = (
        fits
        and {*taken.inputs} - {"descriptors"} <= {*own.inputs}
        and taken.edge_feats in (0, own.edge_feats)
    )
    fits = fits or ("fingerprint" in taken.inputs and getattr(spec.task, "has_molecules", False))
    has_embeddings = fitted.node_types or (taken.node_vocabulary and not taken.per_graph)
    if not is_own_data and (not fits or has_embeddings or not isinstance(data, Labelled)):
        raise UsageError(
            f"{spec.task_name} does not have the inputs that {record.task}'s model was trained with"
        )
    assert isinstance(data, Labelled | StructureDataset)
    count = len(data.targets if isinstance(data, Labelled) else data.energies)
    asked = len(data.node_types[0].ids) if isinstance(data, NodeDataset) and data.node_types else count
    shown = pd.DataFrame(dict(data.row_names) or {"index": range(asked)})
    if (split := _shared_split(runs, data)) is not None:
        shown["part"] = ""
        for part, rows in data.splits[split].items():
            shown.loc[rows.numpy(), "part"] = part
    unlabelled = replace(data, **unseen_fields(fitted, count, isinstance(data, Labelled)))
    if isinstance(unlabelled, Labelled):
        unlabelled = replace(
            unlabelled, metric=None, classes=fitted.schema.outputs * (fitted.target_kind == "classes")
        )
    unlabelled = replace(unlabelled, splits=[dict.fromkeys(PARTS, torch.arange(asked))])
    return Unseen(shown, np.full(asked, "", object), unlabelled)


def held_out_links(spec: RunSpec, runs: list[Restored]) -> tuple[pd.DataFrame, np.ndarray]:
    """The test part's triples or pairs, as a file would give them."""
    data = spec.data
    if not isinstance(data, TripleDataset) or (split := _shared_split(runs, data)) is None:
        raise UsageError(f"the test links of {spec.task_name} need runs on that task that all have one split")
    if data.test_graph is not None:
        raise UsageError(
            f"{spec.task_name} is tested on another graph: the ranks are in test_predictions.csv"
        )
    names = runs[0].task_on(data, split).row_names("test")
    table = pd.DataFrame({key: values for key, values in names.items() if not key.startswith("negative")})
    return table, table.to_numpy(object)
