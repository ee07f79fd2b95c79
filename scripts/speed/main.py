"""Times gnngrid and its peers in turns, and prints a Markdown table of milliseconds."""

import os

# `gnngrid run` switches torch's huge pages on for itself. Here every contender gets them.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

import argparse
import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from statistics import median

from gnngrid.harness import run
from gnngrid.harness.cell import Cell
from gnngrid.harness.request import Request

# isort: split
# After gnngrid, which prepares DGL's import.
import graph_peers
import layers
import link_peers
import node_peers
import torch
import whole_job
from common import Epoch

Turn = Callable[[], tuple[float, float]]
"""Returns the seconds for one repetition, and a validation score."""

MEMORY_CAP = 20 * 2**30
COLUMNS = ["gnngrid", "DGL", "PyG", "PyG CSR", "PyG compiled"]
PEERS = {
    "NodeClassification": node_peers.PEERS,
    "GraphPrediction": graph_peers.PEERS,
    "LinkPrediction": link_peers.PEERS,
}

GCN = "variant=gcn model.hidden=16 model.input_dropout=0.5"
LARGE = (
    "task=communities task.data.nodes=170000 task.data.degree=15 task.data.features=128 "
    "model.hidden=128 model.embed=false model.head=false model.residual=false model.norm=none"
)


def new_cell(overrides: str) -> Cell:
    return Cell(Request([*overrides.split(), "device=cpu"]).cells[0])


def gnngrid_turn(overrides: str, epochs: int) -> tuple[float, float]:
    """The seconds that a run records: building the model, training, logging to W&B, and testing."""
    settings = [f"train.epochs={epochs}", "train.patience=null", "device=cpu", "wandb.mode=offline"]
    with tempfile.TemporaryDirectory() as store, redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        (record,) = run(*overrides.split(), *settings, f"results='{store}'", multirun=False)
    return record.seconds / epochs, record.valid[record.metric]


def timed(epoch: Epoch, repetitions: int) -> tuple[float, float]:
    start = time.perf_counter()
    score = max(epoch() for _ in range(repetitions))
    return (time.perf_counter() - start) / repetitions, score


def warmed_up(epochs: dict[str, Epoch], repetitions: int) -> dict[str, Turn]:
    turns: dict[str, Turn] = {}
    for name, epoch in epochs.items():
        try:
            epoch()
        except (RuntimeError, MemoryError) as error:
            print(f"  {name} cannot run: {str(error).strip().splitlines()[0]}", file=sys.stderr)
        else:
            turns[name] = partial(timed, epoch, repetitions)
    return turns


def training(overrides: str, epochs: int) -> dict[str, Turn]:
    cell = new_cell(overrides)
    scripts = PEERS[type(cell.task).__name__]
    peers = {name: script(cell.variant_name, cell.data, cell.config) for name, script in scripts.items()}
    gnngrid_turn(overrides, 1)
    return {"gnngrid": partial(gnngrid_turn, overrides, epochs)} | warmed_up(peers, epochs)


def job() -> dict[str, Turn]:
    configs = {name: new_cell(f"variant={name} task=cora").config for name in whole_job.VARIANTS}
    return {name: partial(timed, each, 1) for name, each in whole_job.jobs(configs).items()}


WORKLOADS: dict[str, Callable[[], dict[str, Turn]]] = {
    "cora-gcn": partial(training, f"task=cora {GCN}", 60),
    "cora-gat": partial(training, "task=cora variant=gat", 40),
    "pubmed-gcn": partial(training, f"task=pubmed {GCN}", 15),
    "pubmed-gat": partial(training, "task=pubmed variant=gat", 10),
    "large-gcn": partial(training, f"{LARGE} variant=gcn", 4),
    "large-gat": partial(training, f"{LARGE} variant=gat +model.last_layer.heads=1", 3),
    "molbace-gin": partial(training, "task=molbace variant=gin", 1),
    "umls-rgcn": partial(training, "task=umls variant=rgcn variant.norm=relation variant.blocks=1", 3),
    "cora-job": job,
    **{f"layer-{name}": lambda name=name: warmed_up(layers.passes(name), 3) for name in layers.NAMES},
}


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"by default all of: {', '.join(WORKLOADS)}")
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"unknown workloads: {', '.join(unknown)}")
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    warnings.simplefilter("ignore")
    print(f"| ms, on {torch.get_num_threads()} threads | {' | '.join(COLUMNS)} | fastest peer / gnngrid |")
    print("|---" + "|--:" * (len(COLUMNS) + 1) + "|")
    for name in arguments.workloads or WORKLOADS:
        torch.compiler.reset()
        contenders = WORKLOADS[name]()
        results = [{column: turn() for column, turn in contenders.items()} for _ in range(arguments.turns)]
        if scores := [f"{column} {score:.3f}" for column, (_, score) in results[0].items() if score]:
            print(f"  validation scores after the first turn: {', '.join(scores)}", file=sys.stderr)
        times = {column: 1000 * median(each[column][0] for each in results) for column in contenders}
        ratio = min(times[peer] for peer in COLUMNS[1:] if peer in times) / times["gnngrid"]
        cells = [f"{times[column]:,.1f}" if column in times else "" for column in COLUMNS]
        print(f"| {name} | {' | '.join(cells)} | {ratio:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
