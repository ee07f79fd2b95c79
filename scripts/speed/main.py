"""Times gnngrid and its peers in turns, and prints a Markdown table of milliseconds."""

import os

# `gnngrid run` switches torch's huge pages on for itself. Here every contender gets them.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

import argparse
import resource
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatch
from functools import cache, partial
from statistics import median
from typing import Any

# Before the peers, whose import of PyG it prepares.
from common import ON_GPU

from gnngrid.tasks import data
from gnngrid.tasks.data import read_ogb_molecules

# isort: split
# After gnngrid, which prepares DGL's import.
import energy_peers
import graph_peers
import layers
import link_peers
import node_peers
import path_peers
import ranking_peer
import torch
import typed_peers
import whole_job
from processes import rows_of
from products import one_epoch, products_of
from turns import BY_HAND, FLOOR, WHOLE_RUN, Measured, Turn, gnngrid_turn, new_cell, peer_turn, warmed_up

MEMORY_CAP = 20 * 2**30
# pip has no CUDA build of DGL.
ABSENT = ("DGL", BY_HAND) if ON_GPU else ("PyG reduce-overhead",)
COLUMNS = [
    name
    for name in ("gnngrid", "DGL", "PyG", "PyG CSR", "PyG compiled", "PyG reduce-overhead")
    if name not in ABSENT
]
# They have no PyG peer, or are the CPU's own.
CPU_ONLY = ("*-sampled", "*-pinsage", "*-ranking", "*-nbfnet*", "layer-*")
# What a GPU runs by default. Each workload takes a core while its peers are compiled.
GPU_DEFAULT = [
    "cora-g[ca][nt]",
    "molhiv-gin",
    "hubs-*",
    "fb15k237-rgcn",
    "ethanol-schnet",
    "molbace-gatedgcn",
]
# By a task's name: a GPU's short epochs or steps are repeated more often.
GPU_REPETITIONS = {"cora": 50, "hubs": 20, "minesweeper": 50, "fb15k237": 10, "molbace": 2}
PEERS = {
    "NodeClassification": node_peers.PEERS,
    "GraphPrediction": graph_peers.PEERS,
    "LinkPrediction": link_peers.PEERS,
    "Recommendation": link_peers.RECOMMENDERS,
    "EnergyPrediction": energy_peers.PEERS,
}
GCN = "variant=gcn model.hidden=16 model.input_dropout=0.5"
SMALL_GRAPHS = ("cora", "citeseer", "pubmed")
FOUR = ("gcn", "sage", "gat", "gin")
# Only every so-manyth molecule is used: on a CPU, a whole epoch of molhiv takes each contender two minutes.
THINNING = {"molhiv": 4, "molbace": 1} if ON_GPU else {"molhiv": 32, "molbace": 3}


def training(overrides: str, epochs: int, own_peers: dict[str, Any] | None = None) -> dict[str, Turn]:
    cell = new_cell(overrides)
    kind = type(cell.task).__name__
    epochs = GPU_REPETITIONS.get(cell.task_name, epochs) if ON_GPU else epochs
    peers = {
        name: script(cell.variant_name, cell.data, cell.config)
        for name, script in (own_peers or PEERS[kind]).items()
        if name not in ABSENT
    }
    # W&B gets a short run's epochs at its end, so gnngrid is timed over a run of the usual length.
    ours = partial(
        gnngrid_turn,
        overrides,
        WHOLE_RUN if cell.task_name in SMALL_GRAPHS else epochs,
        kind in ("LinkPrediction", "Recommendation"),
    )
    if ON_GPU:
        # Triton compiles its kernels now, while the peers' are compiled too.
        ours()
    elif kind in ("GraphPrediction", "EnergyPrediction"):
        peers[FLOOR] = products_of(partial(one_epoch, cell))
    return {"gnngrid": ours} | warmed_up(peers, epochs)


def layer_passes(name: str) -> dict[str, Turn]:
    passes = layers.passes(name)
    return warmed_up(passes | {FLOOR: products_of(passes["gnngrid"])}, 10)


def path_steps(overrides: str) -> dict[str, Turn]:
    return warmed_up(path_peers.steps(new_cell(f"variant=nbfnet task.batch_size=8 {overrides}")), 2)


def thinned(source: Any, name: str) -> Any:
    whole = read_ogb_molecules(source=source, name=name)
    return replace(
        whole,
        splits=[
            {part: rows[:: THINNING[name.removeprefix("ogbg-")]] for part, rows in whole.splits[0].items()}
        ],
    )


def once(contenders: dict[str, Callable[[], float]]) -> dict[str, Turn]:
    """For what is too long to repeat."""
    return {name: cache(partial(peer_turn, each, 1, warm_up=False)) for name, each in contenders.items()}


def job(task: str) -> dict[str, Turn]:
    variants, _, _, settings = whole_job.JOBS[task]
    configs = {name: new_cell(f"variant={name} task={task} {settings}").config for name in variants}
    return once(whole_job.jobs(task, configs))


def against_taking_turns() -> dict[str, Turn]:
    """Neither side compiles, since each has first run one epoch."""
    sides = {"gnngrid": (), "workers=1": ("workers=1",)}
    warm = {
        name: partial(whole_job.gnngrid_job, "cora", *words, is_cold=False) for name, words in sides.items()
    }
    for each in warm.values():
        each("train.epochs=1", "seed=0,1")
    return once(warm)


WORKLOADS: dict[str, Callable[[], dict[str, Turn]]] = {
    **{
        f"{task}-{name}": partial(
            training, f"task={task} {settings}", 10, node_peers.PEERS | node_peers.SPARSE_FEATURES
        )
        for task in ("cora", "citeseer")
        for name, settings in (("gcn", GCN), ("gat", "variant=gat"))
    },
    **{
        f"{task}-{name}": partial(training, f"task={task} variant={name}", 4)
        for task in ("pubmed", "amazon_photo", "tolokers")
        for name in FOUR
    },
    "hubs-gcn": partial(training, "task=hubs variant=gcn", 1),
    "hubs-sage": partial(training, "task=hubs variant=sage", 1),
    "hubs-gat": partial(training, "task=hubs variant=gat +model.last_layer.heads=1", 1),
    "hubs-sage-sampled": partial(training, "task=hubs variant=sage task.sampling=true", 1),
    "molhiv-gcn": partial(training, "task=molhiv variant=gcn", 1),
    "molhiv-gin": partial(training, "task=molhiv variant=gin", 1),
    **{
        f"molbace-{name}-narrow": partial(training, f"task=molbace variant={name} {whole_job.NARROW}", 3)
        for name in ("gcn", "gin")
    },
    "fb15k237-rgcn": partial(training, "task=fb15k237 variant=rgcn", 1),
    "fb15k237-ranking": lambda: once(
        ranking_peer.evaluations(new_cell("task=fb15k237 variant=mlp task.reciprocal=false"))
    ),
    **{
        f"cora-{name}": partial(training, f"task=cora variant={name}", 10)
        for name in ("mlp", "chebnet", "gatv2")
    },
    "minesweeper-transformer": partial(training, "task=minesweeper variant=transformer", 2),
    **{
        f"molbace-{name}": partial(training, f"task=molbace variant={name}", 1)
        for name in ("ggnn", "mpnn", "gatedgcn")
    },
    "fb15k237-compgcn": partial(training, "task=fb15k237 variant=compgcn", 2),
    "amazon_photo_links-pinsage": partial(
        training, "task=amazon_photo_links variant=pinsage task.hard_negatives=0", 5
    ),
    **{
        f"ethanol-{name}": partial(training, f"task=rmd17_ethanol variant={name}", 1)
        for name in ("schnet", "dimenet")
    },
    **{
        f"cora-{name}": partial(training, f"task=cora variant={name} ~task_defaults", 10)
        for name in ("gcnii", "appnp", "sgc", "grand")
    },
    **{
        f"{task}-nbfnet{ending}": partial(path_steps, f"task={task} ~task_defaults {settings}")
        for task in ("wn18rr", "fb15k237")
        for ending, settings in (("", ""), ("-all", "task.senders=null"))
    },
    **{
        f"acm-{name}": partial(
            training, f"task=acm variant={name} ~task_defaults", 10, typed_peers.TYPED_SPARSE
        )
        for name in ("rgcn", "hgt")
    },
    "payments-rgcn": partial(training, "task=payments variant=rgcn model.skip=false", 3, typed_peers.TYPED),
    "tissues-sage": partial(training, "task=tissues variant=sage", 2, typed_peers.MANY_GRAPHS),
    "tolokers-dirgnn": partial(training, "task=tolokers variant=dirgnn", 4),
    **{
        f"molbace-{name}": partial(training, f"task=molbace variant={name}", 2)
        for name in ("pna", "gps", "dmpnn")
    },
    **{f"{task}-job": partial(job, task) for task in (["molhiv"] if ON_GPU else ["cora", "molbace"])},
    "cora-warm-job": against_taking_turns,
    **{f"layer-{name}": partial(layer_passes, name) for name in layers.NAMES},
}


def table_row(name: str, turns: list[dict[str, Measured]]) -> str:
    times = {column: 1000 * median(each[column].seconds for each in turns) for column in turns[0]}
    best = min(times.keys() - {"gnngrid", BY_HAND, FLOOR}, key=times.__getitem__)
    cells = [f"{times[column]:,.1f}" if column in times else "" for column in COLUMNS]
    other = [f"{column} {times[column]:,.1f}" for column in times if column not in COLUMNS]
    ratio = f"{times[best] / times['gnngrid']:.1f}×" + (
        f" ({times[BY_HAND] / times['gnngrid']:.1f}×)" if BY_HAND in times else ""
    )
    memory = [median(each[column].megabytes for each in turns) for column in ("gnngrid", best)]
    megabytes = " / ".join(f"{each:,.0f}" for each in memory) if not name.endswith("-job") else ""
    return f"| {' | '.join([name, *cells, ''.join(other), ratio, megabytes])} |"


def prepared(turns: int, name: str) -> Callable[[], str]:
    """A function that times the workload, and gives its row."""
    warnings.simplefilter("ignore")
    data.read_ogb_molecules = thinned
    torch.compiler.reset()
    contenders = WORKLOADS[name]()

    def measure() -> str:
        found = [{column: turn() for column, turn in contenders.items()} for _ in range(turns)]
        measured = [{column: each[column] for column in each if found[0][column]} for each in found]
        if scores := [f"{column} {each.score:.4f}" for column, each in measured[0].items() if each.score]:
            print(f"  validation scores: {', '.join(scores)}", file=sys.stderr)
        return table_row(name, measured)

    return measure


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", help=f"names or patterns; by default all of: {', '.join(WORKLOADS)}"
    )
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    patterns = arguments.workloads or (GPU_DEFAULT if ON_GPU else ["*"])
    chosen = [name for pattern in patterns for name in WORKLOADS if fnmatch(name, pattern)]
    chosen = [name for name in chosen if not (ON_GPU and any(fnmatch(name, each) for each in CPU_ONLY))]
    if not chosen:
        parser.error("no workload has such a name")
    if not ON_GPU:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    place = torch.cuda.get_device_name() if ON_GPU else f"{torch.get_num_threads()} threads"
    print(f"| ms, on {place} | {' | '.join(COLUMNS)} | other | ratio | MB |")
    print("|---" + "|--:" * (len(COLUMNS) + 3) + "|", flush=True)
    prepare = partial(prepared, arguments.turns)
    for row in rows_of(prepare, chosen) if ON_GPU else (prepare(name)() for name in chosen):
        print(row, flush=True)


if __name__ == "__main__":
    main()
