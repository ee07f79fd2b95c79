"""One machine's misfortunes."""

import random
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from common import contents, finish, require_trained_once, start, unbroken

from gnngrid.harness.storage import store

GRID = (
    "variant=gcn,gat,sage,gin",
    "task=communities,family_tree",
    "seed=range(5)",
    "train.epochs=150",
    "train.patience=null",
)
OPTIONS = ("threads=1", "checkpoint_seconds=0.2")


def kills() -> str:
    rng, stored, resumed = random.Random(0), [], 0
    for _ in range(20):
        process = start(*GRID, *OPTIONS, "results=killed", log="kills.log")
        time.sleep(rng.uniform(2, 9))
        assert process.poll() is None, "the grid ended before the last kill"
        process.kill()
        process.wait()
        stored.append(len(store.load("killed")))
        resumed += any(Path("killed").rglob("checkpoint.pt"))
    finish(*GRID, *OPTIONS, "results=killed", log="kills.log")
    require_trained_once("kills.log")
    assert contents("killed") == unbroken(*GRID)
    assert len(list(Path("killed/wandb").glob("offline-run-*"))) == 40
    return f"runs stored at each kill: {stored}; {resumed} kills left a checkpoint"


def rivals() -> str:
    copies = [start(*GRID, *OPTIONS, "results=shared", log="rivals.log") for _ in range(2)]
    assert [each.wait() for each in copies] == [0, 0]
    require_trained_once("rivals.log")
    assert contents("shared") == unbroken(*GRID)
    return "; ".join(
        line for line in Path("rivals.log").read_text().splitlines() if line.startswith("40 runs")
    )


def disk() -> str:
    Path("small").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", "small"], check=True)
    words, stored = (*GRID, *OPTIONS, "results=small/results"), []
    for _ in range(3):
        process, before = start(*words, log="disk.log"), len(store.load("small/results"))
        while len(store.load("small/results")) < before + 2 or not any(Path("small").rglob("checkpoint.pt")):
            time.sleep(0.05)
        # Whatever the grid frees is taken too.
        with Path("small/filler").open("wb", buffering=0) as filler:
            while process.poll() is None:
                with suppress(OSError):
                    while filler.write(bytes(2**16)):
                        pass
                time.sleep(0.005)
        last = Path("disk.log").read_text().splitlines()[-1]
        assert process.returncode == 2 and "No space left" in Path("disk.log").read_text(), last
        Path("small/filler").unlink()
        stored.append(len(store.load("small/results")))
    finish(*words, log="disk.log")
    require_trained_once("disk.log")
    assert contents("small/results") == unbroken(*GRID)
    subprocess.run(["umount", "--lazy", "small"], check=True)
    return f"runs stored each time it filled up: {stored}; the message: {last}"
