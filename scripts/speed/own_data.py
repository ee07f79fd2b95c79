"""How long users' files take to read and to predict, at the usual size and at a tenth of it."""

import contextlib
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from rdkit import Chem, RDConfig, rdBase
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from store_scale import seconds

from gnngrid.tasks.own import read_edge_labels, read_molecules, read_nodes, read_triples

SMALL_MODEL = ["model.hidden=64", "model.layers=3", "train.epochs=1", "wandb.mode=disabled"]


def timed(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def write_graph(edges: int) -> None:
    rng, ids = np.random.default_rng(0), np.array([f"user{each}" for each in range(edges // 10)])
    features = {f"x{each}": rng.normal(size=len(ids)).round(4) for each in range(8)}
    Path("graph").mkdir(exist_ok=True)
    nodes = pd.DataFrame({"id": ids, **features, "label": rng.choice([*"abc"], len(ids))})
    nodes.to_csv("graph/nodes.csv", index=False)
    links = pd.DataFrame({end: rng.choice(ids, edges) for end in ("source", "target")})
    links.assign(type=rng.choice([*"pqrs"], edges)).to_csv("graph/edges.csv", index=False)
    Path("bank").mkdir(exist_ok=True)
    nodes.drop(columns="label").to_csv("bank/accounts.csv", index=False)
    payments = {
        "account_id": links["source"],
        "merchant_id": rng.integers(edges // 100, size=edges),
        "date": pd.to_datetime(1.7e9 + rng.integers(10**7, size=edges), unit="s"),
        "amount": rng.lognormal(size=edges).round(2),
        "label": rng.random(edges) < 0.02,
    }
    pd.DataFrame(payments).to_csv("bank/payments.csv", index=False)


def write_molecules(name: str, count: int) -> list[str]:
    """The NCI compounds in RDKit's wheel, over and over."""
    lines = (Path(RDConfig.RDDataDir) / "NCI" / "first_5K.smi").read_text().splitlines()
    valid = [each for line in lines if Chem.MolFromSmiles(each := line.split()[0])]
    smiles = list(islice(cycle(valid), count))
    pd.DataFrame({"smiles": smiles, "y": np.random.default_rng(0).normal(size=count)}).to_csv(name)
    return smiles


def parse(smiles: str) -> None:
    Chem.MolFromSmiles(smiles)


def featurise_with_ogb(smiles: str) -> Any:
    from ogb.utils.mol import smiles2graph

    return smiles2graph(smiles), MurckoScaffoldSmiles(smiles)


def on_all_cores(work: Callable[[str], Any], smiles: list[str]) -> None:
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        list(pool.map(work, smiles, chunksize=200))


def measure(edges: int, molecules: int) -> dict[str, float]:
    write_graph(edges)
    smiles, _ = write_molecules("assay.csv", molecules), write_molecules("few.csv", 1000)
    steps = {
        "Reading a graph's tables": partial(read_nodes, "graph"),
        "Reading its edges as triples": partial(read_triples, "graph/edges.csv"),
        "Reading dated payments between two types": partial(read_edge_labels, "bank"),
        "Reading SMILES, with features and ten scaffold splits": partial(read_molecules, "assay.csv", "y"),
        "The same from the cache": partial(read_molecules, "assay.csv", "y"),
        "Peer: OGB's features and RDKit's scaffolds": partial(on_all_cores, featurise_with_ogb, smiles),
        "Floor: RDKit's parsing alone": partial(on_all_cores, parse, smiles),
    }
    found = {name: timed(step) for name, step in steps.items()}
    for name, source, task in (
        ("nodes", "graph", ["task=nodes", "task.path=graph"]),
        ("molecules", "assay.csv", ["task=molecules", "task.path=few.csv", "task.target=y"]),
    ):
        seconds("run", *task, *SMALL_MODEL, f"results={name}", repeats=1)
        found[f"`gnngrid predict` on the {name}"] = seconds(
            "predict", name, source, "-o", "out.csv", repeats=1
        )
    found["`gnngrid inspect` on the graph"] = seconds("inspect", "task=nodes", "task.path=graph", repeats=1)
    return found


def report() -> None:
    columns = []
    for edges, molecules in ((10**5, 10**4), (10**6, 10**5)):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            os.environ["XDG_CACHE_HOME"] = folder
            columns.append(measure(edges, molecules))
    print("| Seconds | 100,000 edges; 10,000 SMILES | 1,000,000; 100,000 |\n|---|--:|--:|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(f'{column[name]:.1f}' for column in columns)} |")


def predict_a_million() -> None:
    """Memory is the proportional share of all the command's processes, which counts shared pages once."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_molecules("few.csv", 1000)
        write_molecules("many.csv", 10**6)
        seconds("run", "task=molecules", "task.path=few.csv", "task.target=y", *SMALL_MODEL, repeats=1)
        start, peak = time.perf_counter(), 0
        command = psutil.Popen(
            [Path(sys.executable).with_name("gnngrid"), "predict", "results", "many.csv", "-o", "out.csv"]
        )
        while command.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(each.memory_full_info().pss for each in (command, *command.children())))
            time.sleep(0.5)
        assert command.returncode == 0
        print(f"A million SMILES: {time.perf_counter() - start:.0f} s, {peak / 2**20:,.0f} MB")


if __name__ == "__main__":
    rdBase.DisableLog("rdApp.error")
    predict_a_million() if sys.argv[1:] == ["million"] else report()
