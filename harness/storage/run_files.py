"""The files that a run's folder has for its task, whatever the estimator, and the space that they need."""

import json
from pathlib import Path

import safetensors.torch
from torch import Tensor

from ...tasks.data import Dataset, Part, StructureDataset
from ...tasks.metrics import FITTING_METRICS
from ...tasks.predictions import target_names
from ...tasks.task import MOST_STORED_CLASSES, Task
from ..errors import UsageError

PREPROCESSING = "schema.json"
KEPT = "kept.safetensors"
PREDICTIONS: dict[Part, str] = {"test": "test_predictions.csv", "valid": "valid_predictions.csv"}
BYTES_PER_NUMBER = 16


def kept_files(task: Task) -> dict[str, bytes]:
    tensors = task.kept_tensors()
    return {KEPT: safetensors.torch.save(tensors)} if tensors else {}


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load_file(path)
    except (OSError, safetensors.SafetensorError) as error:
        raise UsageError(f"{path} is missing or damaged") from error


def score_bytes(task: Task) -> int:
    """Return an upper bound on the size of the targets' own scores in a record, for both parts."""
    each_target = (len(json.dumps(name)) + 4 * BYTES_PER_NUMBER for name in target_names(task.preprocessing))
    return 2 * max(map(len, FITTING_METRICS.values())) * sum(each_target)


def prediction_bytes(task: Task, data: Dataset, part: Part) -> int:
    """Return an upper bound on the size of the part's predictions as CSV."""
    fitted = task.preprocessing
    rows = task.parts[part]
    columns = 2 * max(fitted.schema.outputs, 1)
    if fitted.target_kind == "classes":
        columns = min(fitted.schema.outputs, MOST_STORED_CLASSES) + 1
    longest_class = max((len(name.encode()) for names in fitted.class_names for name in names), default=4)
    # A name may get quotes and a separator, and the header is given the room of four rows.
    size = sum(len(str(name).encode()) + 4 for names in task.row_names(part).values() for name in names)
    size += (len(rows) + 4) * columns * (BYTES_PER_NUMBER + longest_class)
    if isinstance(data, StructureDataset) and data.forces is not None:
        size += 3 * BYTES_PER_NUMBER * int(data.node_counts[rows].sum())
    return size
