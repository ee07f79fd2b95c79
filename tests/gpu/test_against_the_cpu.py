"""What only a real GPU can show."""

import copy
import subprocess
from statistics import fmean

import pytest
import torch
from safetensors.torch import load_file

from gnngrid.harness import run
from gnngrid.harness.storage import store
from gnngrid.variants import triton_kernels
from gnngrid.variants.stack.settings import NotApplicableError
from support import COMMAND, GPU, OWN_CONFIGS, VARIANTS, batches, make_cell, write

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
    pytest.mark.parametrize("fast", [False, True]),
]
TASKS = ["communities", "communities task.sampling=true", "chembl", "family_tree", "tiny_items", "tiny_atoms"]


def on_the_gpu(fast, *overrides, folder=OWN_CONFIGS):
    return run(
        *overrides,
        f"device={GPU}",
        f"fast_gpu={'auto' if fast else False}",
        "wandb.mode=disabled",
        config_dir=folder,
    )


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_outputs_and_gradients_agree(variant, task, fast):
    words = f"variant={variant} task={task} model.hidden=16".split()
    cells = [make_cell(*words, f"device={device}") for device in ("cpu", GPU)]
    try:
        model = cells[0].new_model().eval()
    except NotApplicableError as error:
        pytest.skip(str(error))
    batch, found = next(iter(batches(cells[0].task, model))), []
    for cell in cells:
        twin = copy.deepcopy(model).to(cell.device)
        with triton_kernels(fast):
            if task == "tiny_atoms":
                states = cell.task.energies(twin.train(), batch.to(cell.device), with_forces=True)[1]
            else:
                states = twin.encoder(batch.to(cell.device)).nodes[-1]
            states.square().mean().backward()
            found.append(
                (states, [each.grad for each in twin.parameters()], cell.task.evaluate(twin.eval(), "valid"))
            )
    torch.testing.assert_close(found[1][:2], found[0][:2], rtol=2e-3, atol=2e-3, check_device=False)
    assert found[1][2] == pytest.approx(found[0][2], rel=0.02, abs=0.02)


@pytest.mark.parametrize("task", TASKS)
def test_every_variant_trains_and_repeats(task, fast):
    words = f"task={task} variant={','.join(VARIANTS)} model.hidden=16 train.epochs=5".split()
    records = on_the_gpu(fast, *words)
    assert [record.reason for record in records if record.status == "failed"] == []
    if fast:
        again = on_the_gpu(fast, *words, "results=again")
        assert {each.variant: each.valid for each in again} == {each.variant: each.valid for each in records}


@pytest.mark.parametrize("variant", ["gcn", "gat"])
def test_cora_scores_as_on_a_cpu_and_repeats(variant, fast, real_data):
    words = f"variant={variant}", "task=cora", "seed=range(5)"
    first, again = (on_the_gpu(fast, *words, f"results={name}") for name in "ab")
    assert fmean(record.test["accuracy"] for record in first) > 0.81
    assert [record.test for record in first] == [record.test for record in again]
    weights = load_file(first[0].folder("a") / "weights.safetensors")
    cell = make_cell(*words[:2])
    (model := cell.new_model()).load_state_dict(weights)
    assert cell.task.evaluate(model.eval(), "test") == pytest.approx(first[0].test, abs=0.003)


def test_molhiv_learns(fast, real_data):
    (record,) = on_the_gpu(fast, "variant=gin", "task=molhiv", f"train.epochs={10 if fast else 3}")
    assert record.valid["rocauc"] > (0.75 if fast else 0.65)


def test_running_out_of_memory_fails_one_cell(fast):
    write(
        "own/greedy.py",
        "from gnngrid.variants import GCN\n"
        "class Greedy(GCN):\n"
        "    def forward(self, graph, h):\n"
        "        return [h.new_empty(2**30) for _ in range(1000)]\n",
    )
    write("own/variant/greedy.yaml", "_target_: greedy.Greedy\n")
    records = on_the_gpu(fast, "variant=greedy,gcn", "train.epochs=5", folder="own")
    assert [record.status for record in records] == ["failed", "ok"]
    assert torch.cuda.memory_reserved() < 2**31


def test_a_failed_assertion_on_the_device_fails_one_cell(fast):
    write(
        "own/outside.py",
        "from gnngrid.variants import GCN\n"
        "class Outside(GCN):\n"
        "    def forward(self, graph, h):\n"
        "        return super().forward(graph, h[graph.dst.degrees() + len(h)] if h.is_cuda else h)\n",
    )
    write("own/variant/outside.yaml", "_target_: outside.Outside\n")
    words = "variant=outside,gcn", "train.epochs=5", "wandb.mode=disabled", f"fast_gpu={fast}"
    done = subprocess.run([*COMMAND, "run", "-m", *words, "--config-dir=own"], capture_output=True, text=True)
    records = {each.variant: each for each in store.load("results")}
    assert "device-side assert" in records["outside"].reason, done.stderr
    assert (records["gcn"].status, records["gcn"].environment["device"]) == ("ok", "cuda")
