"""How long the commands take that only read a store: the leaderboard, and a grid that is finished."""

import contextlib
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from gnngrid.harness.storage import store

COMMAND = str(Path(sys.executable).with_name("gnngrid"))
VARIANTS = "variant=mlp,gcn,sage,gat,gin,rgcn,chebnet,ggnn,gatv2,gatedgcn"
GRIDS = {
    "10 variants × 2 tasks × 10 seeds": [VARIANTS, "task=communities,cora", "seed=range(10)"],
    "200 different settings": [VARIANTS, "task=communities,cora", "model.hidden=range(8,88,8)"],
}


def seconds(*words: str, repeats: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run([COMMAND, *words], check=True, capture_output=True, stdin=subprocess.DEVNULL)
        return time.perf_counter() - start

    return median(once() for _ in range(repeats))


def multiply(records: list[store.Record], results: Path, count: int) -> None:
    """Copies of real runs with other scores, as ten seeds for each of 100 rows on each task."""
    rng = random.Random(0)
    for number in range(count):
        row, seed = divmod(number, 10)
        original = records[row % 10 * 20]
        record = replace(
            original,
            task=f"task{row // 100}",
            row=f"{row:08x}",
            identity=f"{number:016x}",
            seed=seed,
            split=0,
            data_checksum="",
            test=original.test | {original.metric: rng.random()},
            config=original.config | {"train": original.config["train"] | {"lr": row % 100}},
            overrides=[f"train.lr={row % 100}"],
        )
        record.folder(results).mkdir(parents=True)
        (record.folder(results) / "run.json").write_bytes(record.to_json())


def report() -> None:
    print("| Command | Seconds |\n|---|--:|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for number, (name, grid) in enumerate(GRIDS.items()):
            words = ["run", "-m", *grid, "train.epochs=1", f"results=grid{number}"]
            print(f"| Training {name}, one epoch each | {seconds(*words, repeats=1):.1f} |")
            print(f"| The same command again | {seconds(*words):.1f} |", flush=True)
        print(f"| `leaderboard` of 200 runs | {seconds('leaderboard', 'grid0'):.1f} |")
        for count in (10_000, 100_000):
            multiply(store.load("grid0"), Path(str(count)), count)
            print(
                f"| `leaderboard` of {count:,} runs | {seconds('leaderboard', str(count)):.1f} |", flush=True
            )
        for words in (
            "status",
            "leaderboard --metric macro_f1",
            "plot --task task0 --variant gcn",
            "remove --task task0",
        ):
            print(f"| `{words}` of 10,000 runs | {seconds(*words.split(), '10000'):.1f} |", flush=True)
        print(f"| The HTML page of 10,000 runs | {seconds('leaderboard', '10000', '--format', 'html'):.1f} |")


if __name__ == "__main__":
    report()
