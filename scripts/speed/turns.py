"""One contender's turn: the time of an epoch, its score, and the memory that it takes."""

import ctypes
import gc
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from common import DEVICE, ON_GPU

from gnngrid.harness import run
from gnngrid.harness.config.request import Request
from gnngrid.harness.running.spec import RunSpec
from gnngrid.harness.running.tracking import Tracker
from gnngrid.harness.training.progress import Progress
from gnngrid.tasks.ranking.base import Retrieval

CONFIGS = Path(__file__).with_name("conf")
WHOLE_RUN = 200
BY_HAND = "PyG, sparse features"
FLOOR = "products"
# Epochs before the clock starts. A GPU's step is captured in the fourth.
WARM_UP = 4 if ON_GPU else 2


class Measured(NamedTuple):
    seconds: float
    score: float
    megabytes: float


Turn = Callable[[], Measured | None]


def resident(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _start_watching_memory() -> Callable[[], float]:
    """Gives a function for how far the resident memory has risen at its peak since now."""
    gc.collect()
    if ON_GPU:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        return lambda: (torch.cuda.max_memory_allocated() - held) / 2**20
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    return lambda: resident("VmHWM") - before


def _now() -> float:
    if ON_GPU:
        torch.cuda.synchronize()
    return time.perf_counter()


def new_cell(overrides: str) -> RunSpec:
    return RunSpec(Request([*overrides.split(), "device=cpu"], config_dir=CONFIGS).configs[0])


def peer_turn(epoch: Callable[[], float], repetitions: int, warm_up: bool = True) -> Measured:
    peak = _start_watching_memory()
    # As for gnngrid, the first epoch of a turn is not timed.
    if warm_up:
        epoch()
    start = _now()
    score = [epoch() for _ in range(repetitions)][-1]
    return Measured((_now() - start) / repetitions, score, peak())


def gnngrid_turn(overrides: str, repetitions: int, single_steps: bool) -> Measured:
    """Epochs of `gnngrid run`. With `single_steps`, an epoch is one step and no evaluation."""
    marks: dict[Any, Any] = {}
    update, batches, finish = Progress.update, Retrieval.steps, Tracker.finish

    def start(progress: Progress) -> Progress:
        # Before the first epoch, so that what is prepared and kept counts.
        marks["peak"] = _start_watching_memory()
        return progress

    def mark(progress: Progress, row: dict[str, float]) -> None:
        update(progress, row)
        if row["epoch"] == repetitions + WARM_UP:
            marks["end"], marks["megabytes"] = _now(), marks["peak"]()
            marks["score"] = row.get(progress.shown[1], 0.0)
        if row["epoch"] == WARM_UP:
            marks["start"] = _now()

    def finish_and_mark(tracker: Tracker) -> None:
        before = time.perf_counter()
        finish(tracker)
        marks["end"] += (time.perf_counter() - before) * (repetitions == WHOLE_RUN)

    epochs = repetitions + WARM_UP + single_steps
    settings = [
        f"train.epochs={epochs}",
        f"train.eval_every={epochs if single_steps else 1}",
        "train.patience=null",
    ]
    with ExitStack() as stack:
        store = stack.enter_context(tempfile.TemporaryDirectory())
        for context in (
            redirect_stdout(StringIO()),
            redirect_stderr(StringIO()),
            patch.object(Progress, "update", mark),
        ):
            stack.enter_context(context)
        stack.enter_context(patch.object(Tracker, "finish", finish_and_mark))
        stack.enter_context(patch.object(Progress, "__enter__", start))
        if single_steps:
            stack.enter_context(patch.object(Retrieval, "steps", lambda *given: islice(batches(*given), 1)))
        (record,) = run(
            *overrides.split(),
            *settings,
            f"device={DEVICE}",
            "fast_gpu=auto",
            "wandb.mode=offline",
            f"results='{store}'",
            config_dir=CONFIGS,
        )
    assert record.status == "ok", record.reason
    return Measured((marks["end"] - marks["start"]) / repetitions, marks["score"], marks["megabytes"])


def warmed_up(epochs: dict[str, Any], repetitions: int) -> dict[str, Turn]:
    """A peer that is 1.5 times as slow as another in a first turn gets no more, and keeps that figure."""
    # On a GPU a lone repetition is an epoch of many steps, and one such warms up enough.
    is_long = ON_GPU and repetitions == 1
    ready = {}
    for name, epoch in epochs.items():
        with _unless_it_fails(name):
            if epoch is not None:
                # A later epoch may compile again, or be captured.
                is_compiled = name in ("PyG compiled", "PyG reduce-overhead")
                for _ in range(WARM_UP - 1 if is_compiled and not is_long else 1):
                    epoch()
                ready[name] = epoch
    firsts: dict[str, Measured] = {}

    def turn(name: str) -> Measured | None:
        peers = [each.seconds for other, each in firsts.items() if other not in ("gnngrid", BY_HAND, FLOOR)]
        if name not in firsts or name == "gnngrid" or firsts[name].seconds <= 1.5 * min(peers):
            with _unless_it_fails(name):
                measured = peer_turn(ready[name], repetitions, warm_up=not is_long)
                firsts.setdefault(name, measured)
                return measured
        return firsts.get(name)

    return {name: partial(turn, name) for name in ready}


@contextmanager
def _unless_it_fails(name: str) -> Iterator[None]:
    """A peer may not fit under the memory cap, or only in some turns."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if name == "gnngrid":
            raise
        print(f"  {name} failed: {str(error).strip().splitlines()[0][:200]}", file=sys.stderr)
