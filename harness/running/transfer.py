"""Starting a run from a stored run's encoder."""

import sys
from pathlib import Path
from typing import Any

from ...tasks.task import Model
from ..identity.named_files import file_digest
from ..storage import store
from ..storage.run_files import read_tensors
from ..storage.store import TRIAL_SEEDS, Record
from ..training.neural import WEIGHTS

PREFIX = "encoder."


def code_of_origin(config: dict[str, Any], variant: str) -> dict[str, str]:
    """A folder counts by its weights. A row's id is a digest already."""
    name = config["train"]["init"]
    weights = Path(name).expanduser() / WEIGHTS
    return {f"variant {variant}: the run {name}": file_digest(weights)} if weights.is_file() else {}


def start_from_origin(model: Model, config: dict[str, Any], checksum: str, split: int) -> None:
    """The embedding stays new, and is trained, if the two tasks' inputs differ in width."""
    if config["train"].get("init") is None:
        if config["train"].get("freeze"):
            raise ValueError("train.freeze needs train.init")
        return
    origin, folder = _origin(config, checksum, split)
    if not (folder / WEIGHTS).is_file():
        raise ValueError(f"train.init names {folder.name}, which has no trained network")
    if _has_same_rows(origin, config, checksum) and not _has_same_split(origin, checksum, split):
        raise ValueError(
            f"train.init names a run that has learned from this run's test rows: it has split {origin.split} "
            f"of the {origin.split_name} ones. Give both the same split, or name its row by its id"
        )
    stored = {
        name.removeprefix(PREFIX): values
        for name, values in read_tensors(folder / WEIGHTS).items()
        if name.startswith(PREFIX)
    }
    own = model.encoder.state_dict()
    fitting = {name for name in own.keys() & stored.keys() if own[name].shape == stored[name].shape}
    unfit = (own.keys() | stored.keys()) - fitting
    if others := sorted(name for name in unfit if not name.startswith("embedding.")):
        raise ValueError(
            f"train.init's encoder does not fit this one, as in {others[0]}: the model's keys and the tasks' "
            "edge features must agree. Node features may differ only with model.embed=true"
        )
    if unfit:
        print(f"{origin.task} has other inputs, so the embedding is learned anew", file=sys.stderr)
        fitting = {name for name in fitting if not name.startswith("embedding.")}
    model.encoder.load_state_dict({name: stored[name] for name in fitting}, strict=False)
    if config["train"].get("freeze"):
        model.freeze(fitting)


def _has_same_rows(origin: Record, config: dict[str, Any], checksum: str) -> bool:
    first, second = (each["task"]["data"] for each in (origin.config, config))
    has_same_labels = "path" in first and all(first.get(key) == second.get(key) for key in ("path", "target"))
    return origin.data_checksum == checksum or first == second or has_same_labels


def _has_same_split(origin: Record, checksum: str, split: int) -> bool:
    return (origin.data_checksum, origin.split, origin.status) == (checksum, split, "ok")


def _origin(config: dict[str, Any], checksum: str, split: int) -> tuple[Record, Path]:
    """Of a row, the run with this seed. Trials have seeds of their own, and take the lowest one."""
    name, results, seed = config["train"]["init"], Path(config["results"]).expanduser(), config["seed"]
    if record := store.read((folder := Path(name).expanduser()) / "run.json", quiet=True):
        return record, folder
    part = "" if seed in TRIAL_SEEDS else f"-seed{seed}-"
    names = (each for each in store.names_in(results / "runs") if part in each)
    records = (store.read(results / "runs" / each / "run.json", quiet=True) for each in names)
    runs = [each for each in records if each and each.row == name and each.status in ("ok", "untested")]
    if not runs:
        raise ValueError(f"train.init names the row {name[:8]}, which has no finished run of seed {seed}")
    record = min(
        runs, key=lambda run: (not _has_same_split(run, checksum, split), run.seed, run.split, run.started)
    )
    return record, record.folder(results)
