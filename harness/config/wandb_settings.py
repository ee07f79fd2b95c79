"""The keys under `wandb`, and where their values come from if they are not given."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from requests.utils import get_netrc_auth

from ..errors import UsageError
from ..internals import wandb_settings_files

OLD_MODES = {"run": "online", "dryrun": "offline"}


@dataclass(frozen=True)
class WandbSettings:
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
            settings = import_wandb(self.chosen_mode).setup().settings
            keys = (os.environ.get(f"WANDB_{name}") for name in ("API_KEY", "IDENTITY_TOKEN_FILE"))
            if not (any(keys) or settings.api_key or get_netrc_auth(settings.base_url)):
                raise UsageError(
                    "W&B's online mode needs a key: run `wandb login`, set WANDB_API_KEY, "
                    "or give wandb.mode=offline"
                )


def _preferred(name: str) -> str | None:
    return os.environ.get(f"WANDB_{name.upper()}") or _settings_files(Path.cwd()).get(name)


@cache
def _settings_files(folder: Path) -> dict[str, str]:
    import wandb

    return wandb_settings_files(wandb, str(folder))


def import_wandb(mode: str) -> Any:
    if mode != "online":
        # Even offline, W&B would send its own error reports.
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    # The import takes half a second, which a command that logs nothing should not wait for.
    import wandb

    return wandb


@cache
def _check_names(mode: str, project: str, tags: tuple[str, ...]) -> None:
    wandb = import_wandb(mode)
    try:
        wandb.Settings(mode=mode, project=project, run_tags=tags)
    except (wandb.Error, ValueError) as error:
        raise UsageError(f"W&B refuses its settings or WANDB_TAGS: {error}") from error
