"""The stored run that `train.init` names, whose layers and stack a run takes over."""

from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..storage import store
from ..storage.store import Record

ENCODINGS = ("laplacian", "random_walk")


def named_run(name: str | Path, results: str | Path) -> Record:
    """The run in a folder, or the first one of the row with this id."""
    if (folder := Path(name).expanduser()).is_dir():
        if (record := store.read(folder / "run.json")) is None:
            raise UsageError(f"{folder} holds no run")
        return record
    records = [each for each in store.load(results) if each.row.startswith(str(name))]
    if len({each.row for each in records}) != 1:
        count = "several rows" if records else "no row"
        raise UsageError(f"{results} has {count} with the id {name}; the leaderboard shows the ids")
    return records[0]


def with_model_of(origin: Record, config: dict[str, Any]) -> dict[str, Any]:
    """The config with that run's variant, stack and positional encodings in place of the task's defaults."""
    if origin.is_blend:
        raise UsageError("train.init names a blend, which has no encoder: name one of its members")
    stored = origin.config
    encodings = {key: stored["task"].get(key, 0) for key in ENCODINGS if key in config["task"]}
    return config | {
        "variant": config["variant"] | stored["variant"],
        "model": config["model"] | stored["model"] | {"params": None},
        "task": config["task"] | encodings,
    }
