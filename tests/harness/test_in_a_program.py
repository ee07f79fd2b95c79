"""What a program around gnngrid may have set in torch, or use of Hydra."""

from pathlib import Path

import pytest
import torch

from gnngrid.harness import UsageError, run
from gnngrid.harness.config.request import Request
from support import write

QUICK = ("train.epochs=2", "wandb.mode=disabled")


def test_the_callers_settings_of_torch_change_no_score_and_are_kept():
    (expected,) = run(*QUICK)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.autocast("cpu"):
            (found,) = run(*QUICK, "results=other")
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert (found.identity, found.test) == (expected.identity, expected.test)


def test_hydras_search_path():
    write("more/variant/plain.yaml", "_target_: gnngrid.variants.MLP")
    (record,) = run(f"hydra.searchpath=[file://{Path('more').resolve()}]", "variant=plain", *QUICK)
    assert (record.variant, record.status) == ("plain", "ok")


def test_all_cells_have_one_now():
    assert (
        len({cell.config["results"] for cell in Request(["results=${now:%S%f}", "seed=range(4)"]).configs})
        == 1
    )


def test_hydras_own_resolver_is_refused_in_plain_words():
    with pytest.raises(UsageError, match="has no value here"):
        run("results=${hydra:runtime.cwd}")


def test_a_callback_gets_the_runs_record():
    write(
        "own/watch.py",
        "from hydra.experimental.callback import Callback\n"
        "class Watch(Callback):\n"
        "    def on_job_end(self, config, job_return, **_):\n"
        "        print(job_return.return_value.status, file=open('seen', 'a'), flush=True)\n",
    )
    run("+hydra.callbacks.watch._target_=watch.Watch", "train.lr=0.01,1e30", *QUICK, config_dir="own")
    assert Path("seen").read_text().split() == ["ok", "failed"]
