"""What a GPU runs without `fast_gpu`, on a device that is as strict as CUDA and needs no card."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from gnngrid.kernels import Structure
from gnngrid.kernels.ops import bags
from support import ROOT, VARIANTS

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="a process can have one accelerator")

NODES = "task=communities task.data.nodes=100 train.epochs=2"
MOLECULES = "task=chembl task.batches_per_epoch=2 train.epochs=1 model.layers=2"
MANY_RELATIONS = "variant=rgcn task=triples task.path=facts.csv train.epochs=1"
ON_GRAPHS = [each for each in VARIANTS if each not in ("schnet", "dimenet")]
# They derive further edges from a batch, or sort it by its types.
SORTING = ("rgcn", "ggnn", "compgcn", "pinsage", "dmpnn", "hgt")
# The first walks on the host, and the next two ask for the sizes of graphs and of types. The others have a
# recurrent cell, which this device hands to the CPU.
WAITING = ("pinsage", "gps", "hgt", "ggnn", "mpnn")
RUNS = [
    *(f"variant={variant} {task}" for variant in ON_GRAPHS for task in (NODES, MOLECULES)),
    f"variant=fingerprint {MOLECULES}",
    f"variant=sage variant.aggregator=max {MOLECULES} model.readout=max model.virtual_node=true",
    f"variant=gin {MOLECULES} model.readout=set2set",
    f"variant=sage {NODES} task.sampling=true",
    MANY_RELATIONS,
    f"{MANY_RELATIONS} variant.blocks=2",
    "variant=compgcn task=family_tree train.epochs=1",
    "variant=pinsage task=tiny_items train.epochs=1",
    "variant=nbfnet task=family_tree train.epochs=1 task.queries_per_epoch=64 model.layers=2",
    "variant=complex task=family_tree train.epochs=1",
    "variant=gcn task=tiny_pairs train.epochs=1",
    "variant=hgt task=tiny_payments train.epochs=1",
    *(
        f"variant={each} task=tiny_atoms train.epochs=1 model.layers=1"
        for each in ("schnet", "dimenet", "gat")
    ),
]


def test_every_variant_and_kind_of_task_runs_there_as_on_the_cpu():
    rng = np.random.default_rng(0)
    columns = {"head": rng.integers(300, size=2000), "tail": rng.integers(300, size=2000)}
    facts = pd.DataFrame(columns).assign(relation=[f"r{each}" for each in rng.integers(100, size=2000)])
    facts.to_csv("facts.csv", index=False)
    output = subprocess.check_output(
        [sys.executable, ROOT / "tests" / "gpu" / "strict_device.py"],
        input="\n".join(RUNS),
        env=os.environ | {"PYTHONPATH": str(ROOT / "tests")},
        text=True,
    )
    steps = dict(zip(RUNS, map(json.loads, output.splitlines()), strict=True))
    assert {run: step["error"] for run, step in steps.items() if "error" in step} == {}
    for run, step in steps.items():
        assert step["scores"][0] == pytest.approx(step["scores"][1], rel=0.02, abs=0.02), run
        assert not step.get("atomic sums"), run
    for variant in ON_GRAPHS:
        step = steps[f"variant={variant} {MOLECULES}"]
        assert step["waits"] == 0 or variant in WAITING, variant
        assert step["sorts"] == 0 or variant in SORTING, variant
    assert steps[MANY_RELATIONS]["operations"] < 300


@pytest.mark.parametrize("heads", [1, 3])
@pytest.mark.parametrize("degrees", [[0, 700, 0, 0, 3, 128, 0], [128, 128, 256, 1], [129]])
def test_a_hub_is_summed_in_short_pieces(degrees, heads, monkeypatch):
    monkeypatch.setattr(bags, "_may_have_hubs", lambda structure: True)
    dst = torch.repeat_interleave(torch.tensor(degrees))[torch.randperm(sum(degrees))]
    structure = Structure.from_edges(torch.randint(9, dst.shape), dst, 9, len(degrees))
    x, weight = torch.randn(9, heads, 4).double(), torch.randn(len(dst), heads).double()
    expected = x.new_zeros(len(degrees), heads, 4).index_add(0, dst, x[structure.src.ids] * weight[..., None])
    torch.testing.assert_close(bags.bag_sum(structure, x, weight, heads).view_as(expected), expected)
    starts, *_ = bags._pieces(structure, heads)
    assert starts.diff(append=torch.tensor([heads * len(dst)])).max() <= bags.LONGEST_BAG
