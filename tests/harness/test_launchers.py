import os
import pickle
import shutil
from pathlib import Path

import pytest
import torch
from omegaconf import OmegaConf

from gnngrid.harness import UsageError, run
from gnngrid.harness.config.request import Request
from gnngrid.harness.running import devices, launching
from gnngrid.harness.storage import store
from support import write

JOBLIB = ("launcher=joblib", "hydra.launcher.n_jobs=2")
LAYER = "from gnngrid.variants import GCN\nclass Layer(GCN):\n    pass\n"


@pytest.fixture
def own():
    write("own/queued.py", LAYER)
    write("own/variant/mine.yaml", "_target_: queued.Layer")


@pytest.fixture
def while_queued(monkeypatch):
    """Call a function between the submission of jobs and their start."""

    def register(action):
        original = launching._Launch.run
        monkeypatch.setattr(launching._Launch, "run", lambda self: (action(self.job), original(self)))

    return register


@pytest.mark.parametrize("launcher", [JOBLIB, ("hydra/launcher=submitit_local", "threads=1")])
def test_workers_score_as_one_process_does_with_as_many_threads(own, launcher, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    words = ("variant=mine,gat", "train.epochs=10")
    records = run(*words, *launcher, config_dir="own")
    (threads,) = {record.environment["threads"] for record in records}
    assert threads <= max(os.cpu_count() // 2, 1)
    serial = run(*words, f"threads={threads}", "results=serial", config_dir="own")
    assert [(each.status, each.test) for each in records] == [("ok", each.test) for each in serial]
    assert len(list(Path("results/wandb").glob("offline-run-*"))) == 2


def test_a_reused_worker_forgets_the_variables_of_an_earlier_command(monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    run("variant=mlp", "seed=0,1", "train.epochs=1", *JOBLIB)
    monkeypatch.delenv("WANDB_MODE")
    run("variant=mlp", "seed=2,3", "train.epochs=1", *JOBLIB)
    assert len(list(Path("results/wandb").glob("offline-run-*"))) == 2


def test_a_queued_job_keeps_its_config_and_refuses_edited_code(own, while_queued):
    def edit(job):
        write("own/queued.py", LAYER.replace("pass", "uses = ()"))
        write("own/kind_defaults/node/mlp.yaml", "# @package _global_\nmodel: {hidden: 4}")

    while_queued(edit)
    mine, mlp = run("variant=mine,mlp", "train.epochs=1", *JOBLIB, config_dir="own")
    assert (mine.status, mine.reason) == ("failed", "queued.Layer changed after this job was submitted")
    assert (mlp.status, mlp.config["model"]["hidden"]) == ("ok", 32)


def test_an_edit_during_a_grid_in_one_process_reaches_none_of_its_runs(own, while_queued):
    while_queued(lambda job: write("own/queued.py", "raise SystemExit"))
    assert run("variant=mine", "train.epochs=1", config_dir="own")[0].status == "ok"


def test_a_worker_that_cannot_see_the_store_says_so_and_writes_nothing(while_queued):
    def on_another_machine(job):
        shutil.rmtree("results")
        pickle.loads(pickle.dumps(job))(OmegaConf.create({"identity": "any"}))

    while_queued(on_another_machine)
    with pytest.raises(UsageError, match="cannot see the store"):
        run("train.epochs=1", *JOBLIB)
    assert not Path("results").exists()


def test_no_key_is_sent_with_a_job(while_queued, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "k" * 40)
    jobs = []
    while_queued(jobs.append)
    run("train.epochs=1", "wandb.mode=disabled")
    assert b"kkkk" not in pickle.dumps(jobs) + store.load("results")[0].to_json()


def test_slurms_ready_config_requeues():
    launcher = Request(["launcher=slurm"]).hydra_config.hydra.launcher
    assert (launcher._target_.rpartition(".")[2], launcher.max_num_timeout) == ("SlurmLauncher", 100)


def test_runs_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    cuda = torch.device("cuda")
    with devices.shared_out(cuda) as first:
        with devices.shared_out(cuda) as second, devices.shared_out(cuda) as third:
            assert [each.index for each in (first, second, third)] == [0, 1, 0]
        with devices.shared_out(cuda) as later, devices.shared_out(torch.device("cuda:0")) as named:
            assert (later.index, named.index) == (1, 0)


def test_a_slurm_job_keeps_to_its_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    before = torch.get_num_threads()
    assert run("train.epochs=1", "wandb.mode=disabled")[0].environment["threads"] == 1
    assert torch.get_num_threads() == before
