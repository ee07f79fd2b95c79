"""Times an epoch of gnngrid and of its peers, in turns, and prints a Markdown table."""

import argparse
import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from statistics import median
from typing import NamedTuple

from gnngrid.harness import run
from gnngrid.harness.cell import Cell
from gnngrid.harness.composition import Composer

# isort: split
# After gnngrid, which prepares DGL's import.
import graph_peers
import link_peers
import node_peers
import torch
from common import Epoch

MEMORY_CAP = 20 * 2**30
COLUMNS = ["gnngrid", "own script", "DGL", "PyG", "PyG CSR", "PyG compiled"]
PEERS = {
    "NodeClassification": node_peers.PEERS,
    "GraphPrediction": graph_peers.PEERS,
    "LinkPrediction": link_peers.PEERS,
}


class Workload(NamedTuple):
    overrides: str
    epochs: int
    """In each turn."""


GCN = "variant=gcn model.hidden=16 model.input_dropout=0.5 model.dropout=0.5"
GAT = "variant=gat model.hidden=64 model.input_dropout=0.6 model.dropout=0.6"
LARGE = (
    "task=communities task.data.nodes=170000 task.data.degree=15 task.data.features=128 "
    "model.hidden=128 model.embed=false model.head=false model.residual=false model.norm=none"
)
WORKLOADS = {
    "cora-gcn": Workload(f"task=cora {GCN}", 100),
    "cora-gat": Workload(f"task=cora {GAT}", 40),
    "cora-sage": Workload("task=cora variant=sage", 30),
    "pubmed-gcn": Workload(f"task=pubmed {GCN}", 20),
    "pubmed-gat": Workload(f"task=pubmed {GAT}", 10),
    "large-gcn": Workload(f"{LARGE} variant=gcn", 3),
    "large-gat": Workload(f"{LARGE} variant=gat +model.last_layer.heads=1", 2),
    "molbace-gin": Workload("task=molbace variant=gin", 1),
    "umls-rgcn": Workload(
        "task=umls variant=rgcn variant.norm=relation variant.bases=null variant.blocks=1", 2
    ),
}


def gnngrid_turn(overrides: list[str], epochs: int) -> tuple[float, float]:
    """The seconds that a run records: building the model, training, logging to W&B, and testing."""
    with tempfile.TemporaryDirectory() as store, redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        settings = [
            f"train.epochs={epochs}",
            "train.patience=null",
            "train.eval_every=1",
            "wandb.mode=offline",
        ]
        (record,) = run(*overrides, *settings, f"results='{store}'", multirun=False)
    return record.seconds, record.valid[record.metric]


def peer_turn(epoch: Epoch, epochs: int) -> tuple[float, float]:
    start = time.perf_counter()
    score = max(epoch() for _ in range(epochs))
    return time.perf_counter() - start, score


def measure(workload: Workload, turns: int) -> dict[str, float]:
    """Each contender's median milliseconds for an epoch."""
    overrides = [*workload.overrides.split(), "device=cpu"]
    config = Composer().compose(overrides)
    cell = Cell(config, config.hydra.runtime.choices)
    contenders: dict[str, Callable[[int], tuple[float, float]]] = {
        "gnngrid": lambda n: gnngrid_turn(overrides, n)
    }
    contenders["gnngrid"](1)
    torch.compiler.reset()
    for name, script in PEERS[type(cell.task).__name__].items():
        try:
            epoch = script(cell.variant_name, cell.data, cell.config)
            epoch()
        except (RuntimeError, MemoryError) as error:
            print(f"  {name} cannot run: {str(error).strip().splitlines()[0]}", file=sys.stderr)
        else:
            contenders[name] = lambda n, epoch=epoch: peer_turn(epoch, n)
    results = [{name: turn(workload.epochs) for name, turn in contenders.items()} for _ in range(turns)]
    scores = ", ".join(f"{name} {score:.3f}" for name, (_, score) in results[0].items())
    print(f"  validation scores after the first turn: {scores}", file=sys.stderr)
    return {name: 1000 * median(each[name][0] for each in results) / workload.epochs for name in contenders}


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"all, or some of: {', '.join(WORKLOADS)}")
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"unknown workloads: {', '.join(unknown)}")
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    warnings.simplefilter("ignore")
    print(
        f"| ms an epoch, {torch.get_num_threads()} threads | {' | '.join(COLUMNS)} | fastest peer / gnngrid |"
    )
    print("|---" + "|--:" * (len(COLUMNS) + 1) + "|")
    for name in arguments.workloads or WORKLOADS:
        times = measure(WORKLOADS[name], arguments.turns)
        ratio = min(times[peer] for peer in COLUMNS[2:] if peer in times) / times["gnngrid"]
        cells = [f"{times[column]:,.1f}" if column in times else "" for column in COLUMNS]
        print(f"| {name} | {' | '.join(cells)} | {ratio:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
