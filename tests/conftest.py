import os
import socket
from pathlib import Path

import pytest
import torch
from hypothesis import settings

# Before any test imports DGL itself.
import gnngrid.variants  # noqa: F401

DATA = Path(__file__).parents[2] / "shared" / "data"

# PyG 2.8 scripts two small dataclasses on import, and torch 2.16 has no TorchScript.
vars(torch.jit).setdefault("script", lambda unscripted: unscripted)

# With one core, a grid stays in the test's process, where its patches are, unless it asks for workers.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--require-all", action="store_true", help="fail, not skip, without data or programs")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own seed, folder and cache, and none of the developer's W&B settings."""
    for name in list(os.environ):
        if name.startswith("WANDB_") and name != "WANDB_SERVICE":
            monkeypatch.delenv(name)
    monkeypatch.delenv("GNNGRID_DATA", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture
def real_data(request, monkeypatch):
    if not DATA.is_dir():
        absent = pytest.fail if request.config.getoption("--require-all") else pytest.skip
        absent("needs the benchmark data in ../shared/data")
    monkeypatch.setenv("GNNGRID_DATA", str(DATA))
    return DATA


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """Gives a function after whose call the CPU takes the code that a GPU would."""
    return lambda: monkeypatch.setattr("gnngrid.kernels.cpu.launch._is_forked", True)


@pytest.fixture
def closed_port():
    """A port on loopback that this test holds and that refuses connections."""
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        yield not_listening.getsockname()[1]
