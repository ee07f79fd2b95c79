"""Weights & Biases: one run there for each run here. Whatever goes wrong there, training goes on."""

import os
import shutil
import sys
import time
from collections import deque
from itertools import count
from pathlib import Path
from threading import Event, Thread
from typing import Any

from ..config.wandb_settings import WandbSettings, import_wandb
from ..internals import release_wandb_id, wandb_lists_packages
from ..storage.store import Record

CONNECT_SECONDS = 10
UPLOAD_SECONDS = 15
# After an outage, runs are logged offline for this long, so that not each of them waits for the server.
OFFLINE_SECONDS = 600
# Epochs are sent in batches. One by one, W&B's work would keep training's threads waiting for each other.
FLUSH_SECONDS = 5

_offline_until = 0.0
# Only a process's first run lists the installed packages, which takes as long as a short run on a GPU.
_opened = count()


def open_run(settings: WandbSettings, mode: Any, results: Path, **options: Any) -> Any:
    wandb = import_wandb(mode)
    limits = {"init_timeout": CONNECT_SECONDS, "finish_timeout": UPLOAD_SECONDS}
    return wandb.init(
        mode=mode,
        project=settings.chosen_project,
        entity=settings.entity,
        tags=settings.tags,
        dir=results,
        reinit="create_new",
        settings=wandb.Settings(
            console="off",
            quiet=True,
            silent=mode != "online",
            finish_timeout_raises=True,
            **(limits if mode == "online" else {"finish_timeout": 0}),
            **wandb_lists_packages(next(_opened) == 0),
        ),
        **options,
    )


class Tracker:
    """Talks to W&B in a thread of its own, so that training never waits for it."""

    def __init__(self, record: Record, name: str, results: Path, job_type: str) -> None:
        self.record, self.name, self.results, self.job_type = record, name, results, job_type
        self.settings = WandbSettings(**record.config["wandb"])
        self._rows: deque[dict[str, float]] = deque()
        self._is_over = Event()
        self._thread = Thread(target=self._work, daemon=True)
        if self.settings.chosen_mode != "disabled":
            self._thread.start()

    def log(self, row: dict[str, float]) -> None:
        if self._thread.is_alive():
            self._rows.append(dict(row))

    def finish(self, seconds: float = CONNECT_SECONDS + UPLOAD_SECONDS + 5) -> None:
        """End the W&B run with what the record now says."""
        self._is_over.set()
        if self._thread.is_alive():
            self._thread.join(seconds)

    def _work(self) -> None:
        if self.settings.chosen_mode != "online":
            self._is_over.wait(FLUSH_SECONDS)
        mode = "offline" if time.monotonic() < _offline_until else self.settings.chosen_mode
        try:
            try:
                run = self._open(mode)
            except Exception as error:
                if mode != "online":
                    raise
                _note_outage(error)
                release_wandb_id(import_wandb(mode), self.record.id)
                run = self._open(mode := "offline")
            # The server may have the first epochs of a resumed run.
            first = run.step
            is_over = False
            while not is_over:
                is_over = self._is_over.wait(FLUSH_SECONDS)
                while self._rows:
                    if (row := self._rows.popleft())["epoch"] >= first:
                        run.log(row, step=row["epoch"], commit=True)
            run.summary.update(self._summary())
            run.finish(exit_code=int(self.record.status in ("failed", "missing")))
        except Exception as error:
            if mode == "online":
                _note_outage(error)
            else:
                problem = _first_line(error)
                print(f"{self.name}: W&B failed ({problem}); the run is not affected", file=sys.stderr)

    def _open(self, mode: str) -> Any:
        record = self.record
        config = record.config
        # An interrupted attempt has left a part of what is now logged in full.
        for earlier in (self.results / "wandb").glob(f"*run-*-{record.id}"):
            shutil.rmtree(earlier, ignore_errors=True)
        named = {
            "variant": {"name": record.variant, **config["variant"]},
            "task": {"name": record.task, **config["task"]},
            "split": record.split,
        }
        return open_run(
            self.settings,
            mode,
            self.results,
            id=record.id,
            name=self.name,
            group=self.settings.group or os.environ.get("WANDB_RUN_GROUP") or record.grid,
            job_type=self.job_type,
            config=config | named,
            resume="allow" if mode == "online" else None,
            allow_val_change=True,
        )

    def _summary(self) -> dict[str, Any]:
        record = self.record
        scores = {f"valid/{key}": score for key, score in record.valid.items()}
        scores |= {f"test/{key}": score for key, score in record.test.items()}
        facts = ("status", "reason", "selected_epoch", "parameters", "seconds")
        return scores | {name: getattr(record, name) for name in facts}


def _note_outage(error: Exception) -> None:
    global _offline_until
    _offline_until = time.monotonic() + OFFLINE_SECONDS
    print(
        f"W&B did not take a run ({_first_line(error)}). Runs are logged offline for now, "
        "and `wandb sync --include-online` uploads them",
        file=sys.stderr,
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().split("\n")[0].split(". ")[0] or type(error).__name__
