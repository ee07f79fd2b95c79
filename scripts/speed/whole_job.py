"""Whole jobs of ten seeds, each in a new process.

Run as a script, with a job's name, this file is that job's peer.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from common import DEVICE

SEEDS = 10
NARROW = "model.hidden=32 model.layers=3 model.dropout=0"


class Job(NamedTuple):
    variants: list[str]
    epochs: int
    peer: str
    """The one with the fastest epoch. Each of the others would take minutes more."""
    settings: str = ""


JOBS = {
    "cora": Job(["gcn", "sage", "gat", "gin"], 200, "PyG compiled"),
    "molbace": Job(["gcn", "gin"], 20, "PyG", NARROW),
    "molhiv": Job(["gcn", "gin"], 10, "PyG compiled"),
}


def gnngrid_job(task: str, *more: str, is_cold: bool = True) -> float:
    """A cold job is the first after installing, when the loops are still to be compiled."""
    job = JOBS[task]
    command = str(Path(sys.executable).with_name("gnngrid"))
    grid = [
        f"variant={','.join(job.variants)}",
        f"task={task}",
        f"seed=range({SEEDS})",
        f"device={DEVICE}",
        "fast_gpu=auto",
        "wandb.mode=offline",
        f"train.epochs={job.epochs}",
        "train.patience=null",
        f"--config-dir={Path(__file__).with_name('conf')}",
        *job.settings.split(),
        *more,
    ]
    with tempfile.TemporaryDirectory() as folder:
        caches = {"NUMBA_CACHE_DIR": folder, "TRITON_CACHE_DIR": folder} if is_cold else {}
        for words in (["run", "-m", *grid], ["leaderboard"]):
            subprocess.run(
                [command, *words], cwd=folder, env=os.environ | caches, check=True, capture_output=True
            )
    return 0.0


def _peer(task: str, configs: dict[str, dict]) -> float:
    command = [sys.executable, __file__, task]
    subprocess.run(command, input=json.dumps(configs), text=True, check=True, capture_output=True)
    return 0.0


def jobs(task: str, configs: dict[str, dict]) -> dict[str, Callable[[], float]]:
    return {"gnngrid": partial(gnngrid_job, task), JOBS[task].peer: partial(_peer, task, configs)}


if __name__ == "__main__":
    from gnngrid.tasks.data import Source, read_ogb_molecules, read_planetoid

    # isort: split
    import graph_peers
    import node_peers
    import torch

    task = sys.argv[1]
    configs = json.load(sys.stdin)
    source = configs["gcn"]["task"]["data"]["source"]
    source = Source(source["folders"], source["url"], source["files"])
    data = read_planetoid(source) if task == "cora" else read_ogb_molecules(f"ogbg-{task}", source)
    script = (node_peers if task == "cora" else graph_peers).PEERS[JOBS[task].peer]
    for variant, config in configs.items():
        torch.compiler.reset()
        for _ in range(SEEDS):
            epoch = script(variant, data, config)
            print(variant, max(epoch() for _ in range(JOBS[task].epochs)))
