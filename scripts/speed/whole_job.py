"""A whole job in a new process: four variants × 200 epochs on Cora, or on a GPU two × 10 on molhiv.

Run as a script, with a peer's name, this file is that peer's job.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import DEVICE, ON_GPU

TASK, VARIANTS, EPOCHS = (
    ("molhiv", ["gcn", "gin"], 10) if ON_GPU else ("cora", ["gcn", "sage", "gat", "gin"], 200)
)
SEEDS = 10


def _gnngrid() -> float:
    command = str(Path(sys.executable).with_name("gnngrid"))
    grid = [
        f"variant={','.join(VARIANTS)}",
        f"task={TASK}",
        f"seed=range({SEEDS})",
        f"device={DEVICE}",
        "fast_gpu=auto",
        "wandb.mode=offline",
        f"--config-dir={Path(__file__).with_name('conf')}",
    ]
    with tempfile.TemporaryDirectory() as folder:
        # As in the first command after installing, when the loops are still to be compiled.
        cold = {"NUMBA_CACHE_DIR": folder, "TRITON_CACHE_DIR": folder}
        for words in (["run", "-m", *grid, f"train.epochs={EPOCHS}", "train.patience=null"], ["leaderboard"]):
            subprocess.run(
                [command, *words], cwd=folder, env=os.environ | cold, check=True, capture_output=True
            )
    return 0.0


def _peer(name: str, configs: dict[str, dict]) -> float:
    subprocess.run(
        [sys.executable, __file__, name],
        input=json.dumps(configs),
        text=True,
        check=True,
        capture_output=True,
    )
    return 0.0


def jobs(configs: dict[str, dict]) -> dict[str, Callable[[], float]]:
    """The compiled peer is the fastest by far on Cora, and each of the others would take several minutes."""
    return {"gnngrid": _gnngrid, "PyG compiled": partial(_peer, "PyG compiled", configs)}


if __name__ == "__main__":
    from gnngrid.tasks.data import Source, read_ogb_molecules, read_planetoid

    # isort: split
    import graph_peers
    import node_peers
    import torch

    configs = json.load(sys.stdin)
    source = configs[VARIANTS[0]]["task"]["data"]["source"]
    source = Source(source["folders"], source["url"], source["files"])
    data = read_ogb_molecules("ogbg-molhiv", source) if ON_GPU else read_planetoid(source)
    for variant, config in configs.items():
        torch.compiler.reset()
        for _ in range(SEEDS):
            epoch = (graph_peers if ON_GPU else node_peers).PEERS[sys.argv[1]](variant, data, config)
            print(variant, max(epoch() for _ in range(EPOCHS)))
