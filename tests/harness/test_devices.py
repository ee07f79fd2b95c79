"""Choosing a device, and outliving a GPU that a run has broken. The cards here are made up."""

import subprocess

import pytest
import torch

from gnngrid.harness import UsageError, run
from gnngrid.harness.running import devices, job
from gnngrid.harness.storage import store
from support import COMMAND, make_cell, write

BREAKS_THE_GPU = """
from gnngrid.harness.running import job
from gnngrid.variants import MLP

class Breaker(MLP):
    def forward(self, graph, h):
        job._frees_its_gpu = lambda record: False
        raise RuntimeError("CUDA error: device-side assert triggered\\nFor debugging consider")
"""
GRID = ["variant=breaker,mlp", "train.epochs=1", "wandb.mode=disabled"]


@pytest.fixture
def card(monkeypatch):
    def put_in(cuda="13.0", is_found=True, capability=(9, 0)):
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr("shutil.which", lambda name: name)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        answers = {
            "is_available": is_found,
            "device_count": int(is_found),
            "get_arch_list": ["sm_75", "sm_90a", "sm_120", "compute_120"],
            "get_device_capability": capability,
            "get_device_name": "Card",
        }
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)

    return put_in


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"cuda": None, "is_found": False}, "built without CUDA"),
        ({"is_found": False}, "a driver for CUDA 13.0"),
        ({"capability": (7, 0)}, "as old as the Card"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_named_and_left_alone(facts, reason, card):
    card(**facts)
    device = devices.chosen_device("auto", lambda: True)
    assert device.type == "cpu"
    assert reason in devices.description_of(device, "auto")
    with pytest.raises(UsageError, match=reason):
        devices.chosen_device("cuda", lambda: True)


def test_a_usable_gpu_is_taken_and_named(card):
    card(capability=(7, 5))
    assert devices.description_of(devices.chosen_device("auto", lambda: True), "auto") == "cuda (Card)"
    assert "DGL" in devices.description_of(devices.chosen_device("auto", lambda: False), "auto")


@pytest.mark.parametrize(
    ("words", "is_replayed"),
    [
        ("", False),
        ("fast_gpu=auto", True),
        ("variant=mine fast_gpu=auto", False),
        ("variant=mine fast_gpu=true", True),
    ],
)
def test_a_users_code_is_replayed_only_on_request(words, is_replayed, monkeypatch):
    write("own/mine.py", "from gnngrid.variants import GCN\nclass Mine(GCN): pass\n")
    write("own/variant/mine.yaml", "_target_: mine.Mine\n")
    cell = make_cell(*words.split(), folder="own")
    cell.device = torch.device("cuda")
    assert cell.is_replayed == is_replayed


def test_the_device_is_printed_once(capsys):
    run("seed=0,1", "device=cpu", "train.epochs=1", "wandb.mode=disabled")
    assert capsys.readouterr().err.count("device: cpu\n") == 1


@pytest.fixture
def breaker(monkeypatch):
    write("own/breaker.py", BREAKS_THE_GPU)
    write("own/variant/breaker.yaml", "_target_: breaker.Breaker\n")
    monkeypatch.setattr(job, "_frees_its_gpu", job._frees_its_gpu)


def outcomes():
    return {each.variant: (each.status, each.reason) for each in store.load("results")}


def test_a_cuda_assert_fails_one_cell_and_a_new_process_goes_on(breaker):
    done = subprocess.run([*COMMAND, "run", "-m", *GRID, "--config-dir=own"], capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    reason = "RuntimeError: CUDA error: device-side assert triggered (breaker.py, line 8)"
    assert outcomes() == {"breaker": ("failed", reason), "mlp": ("ok", None)}


def test_in_a_program_it_is_stored_and_ends_the_call(breaker):
    with pytest.raises(UsageError, match="start Python again"):
        run(*GRID, config_dir="own")
    assert [status for status, _ in outcomes().values()] == ["failed"]
