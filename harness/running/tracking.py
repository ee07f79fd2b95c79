"""Weights & Biases: one run there for each run here. Whatever goes wrong there, training goes on."""

import os
import shutil
import sys
import time
from collections import deque
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from threading import Event, Thread
from typing import Any, Literal

from requests.utils import get_netrc_auth

from ..errors import UsageError
from ..storage.store import Record

CONNECT_SECONDS, UPLOAD_SECONDS = 10, 15
# After an outage, runs are logged offline for this long, so that not each of them waits for the server.
OFFLINE_SECONDS = 600
# Epochs are sent in batches. One by one, W&B's work would keep training's threads waiting for each other.
FLUSH_SECONDS = 5
OLD_MODES = {"run": "online", "dryrun": "offline"}

_offline_until = 0.0
# Only a process's first run lists the installed packages, which takes as long as a short run on a GPU.
_opened = count()


@dataclass(frozen=True)
class Tracking:
    """A setting that is None comes from W&B's environment variable, or else its settings files."""

    mode: Literal["online", "offline", "disabled"] | None = None
    project: str | None = None
    entity: str | None = None
    tags: list[str] | None = None
    group: str | None = None

    @property
    def chosen_mode(self) -> str:
        if mode := self.mode or os.environ.get("WANDB_MODE"):
            return OLD_MODES.get(mode, mode)
        # A settings file may be meant for other programs, so it cannot start uploads.
        return "disabled" if _preferred("mode") == "disabled" else "offline"

    @property
    def chosen_project(self) -> str:
        return self.project or _preferred("project") or "gnngrid"

    @property
    def destination(self) -> dict[str, str | None]:
        if self.chosen_mode == "disabled":
            return {"project": self.project, "entity": self.entity}
        return {"project": self.chosen_project, "entity": self.entity or _preferred("entity")}

    def check(self, runs: int = 1) -> None:
        if self.chosen_mode == "disabled":
            return
        if self.chosen_mode not in ("online", "offline"):
            raise UsageError(
                f"W&B's mode cannot be {self.chosen_mode}: give wandb.mode=online, offline or disabled"
            )
        if runs > 1 and os.environ.get("WANDB_SWEEP_ID"):
            raise UsageError(
                "a sweep's agent would log all these runs as one: give it one, or unset WANDB_SWEEP_ID"
            )
        listed = os.environ["WANDB_TAGS"].split(",") if "WANDB_TAGS" in os.environ else ()
        _check_names(self.chosen_mode, self.chosen_project, (*(self.tags or ()), *listed))
        if self.chosen_mode == "online":
            settings = _wandb(self.chosen_mode).setup().settings
            keys = (os.environ.get(f"WANDB_{name}") for name in ("API_KEY", "IDENTITY_TOKEN_FILE"))
            if not (any(keys) or settings.api_key or get_netrc_auth(settings.base_url)):
                raise UsageError(
                    "W&B's online mode needs a key: run `wandb login`, set WANDB_API_KEY, "
                    "or give wandb.mode=offline"
                )

    def open(self, mode: Any, results: Path, **options: Any) -> Any:
        wandb = _wandb(mode)
        limits = {"init_timeout": CONNECT_SECONDS} if mode == "online" else {}
        return wandb.init(
            mode=mode,
            project=self.chosen_project,
            entity=self.entity,
            tags=self.tags,
            dir=results,
            reinit="create_new",
            settings=wandb.Settings(
                console="off",
                quiet=True,
                x_save_requirements=next(_opened) == 0,
                silent=mode != "online",
                finish_timeout=UPLOAD_SECONDS if mode == "online" else 0,
                finish_timeout_raises=True,
                **limits,
            ),
            **options,
        )


def _preferred(name: str) -> str | None:
    return os.environ.get(f"WANDB_{name.upper()}") or _settings_files(Path.cwd()).get(name)


@cache
def _settings_files(folder: Path) -> dict[str, str]:
    """What `wandb init` and `wandb disabled` have written."""
    import wandb

    return wandb.Settings(root_dir=str(folder)).read_system_settings().all()


def _wandb(mode: str) -> Any:
    if mode != "online":
        # Even offline, W&B would send its own error reports.
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    # Half a second, which a command that logs nothing should not wait for.
    import wandb

    return wandb


@cache
def _check_names(mode: str, project: str, tags: tuple[str, ...]) -> None:
    wandb = _wandb(mode)
    try:
        wandb.Settings(mode=mode, project=project, run_tags=tags)
    except (wandb.Error, ValueError) as error:
        raise UsageError(f"W&B refuses its settings or WANDB_TAGS: {error}") from error


class Tracker:
    """Talks to W&B in a thread of its own, so that training never waits for it."""

    def __init__(self, record: Record, name: str, results: Path, job_type: str) -> None:
        self.record, self.name, self.results, self.job_type = record, name, results, job_type
        self.settings = Tracking(**record.config["wandb"])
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
                # W&B's service holds on to the id of a run that could not start.
                _wandb(mode).setup().assert_service().inform_finish(self.record.id)
                run = self._open(mode := "offline")
            # The server may have the first epochs of a resumed run.
            first, is_over = run.step, False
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
                print(
                    f"{self.name}: W&B failed ({_first_line(error)}); the run is not affected",
                    file=sys.stderr,
                )

    def _open(self, mode: str) -> Any:
        record, config = self.record, self.record.config
        # An attempt that was cut off has left a part of what is now logged in full.
        for earlier in (self.results / "wandb").glob(f"*run-*-{record.id}"):
            shutil.rmtree(earlier, ignore_errors=True)
        named = {
            "variant": {"name": record.variant, **config["variant"]},
            "task": {"name": record.task, **config["task"]},
            "split": record.split,
        }
        return self.settings.open(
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
        scores = {
            f"{part}/{key}": score
            for part in ("valid", "test")
            for key, score in getattr(record, part).items()
        }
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
