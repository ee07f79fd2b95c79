"""Hydra: where it looks for configs, how a command expands into cells, and its errors in plain words."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra.version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError

from .dotted import dotted
from .errors import UsageError, suggestion
from .user_code import import_from, user_folder

PRIMARY_CONFIG = "gnngrid"
HEADER = "# @package _global_"


def home_expanded(path: Any) -> str:
    return str(Path(str(path)).expanduser())


OmegaConf.register_new_resolver("gnngrid.home", home_expanded, replace=True)


class Composer:
    """A Hydra of its own, so that gnngrid can be called from inside another Hydra application."""

    def __init__(self, config_dir: str | Path | None = None, config_name: str = PRIMARY_CONFIG) -> None:
        hydra.version.setbase("1.3")
        search_path = create_config_search_path("pkg://gnngrid.conf")
        if config_dir is not None:
            folder = user_folder(config_dir)
            # Ahead of the built-in configs: a user's file of the same name must not be ignored.
            search_path.prepend("command-line", f"file://{folder}", SearchPathQuery(provider="main"))
            import_from(folder)
        self.config_name = config_name
        self.hydra = Hydra(task_name="gnngrid", config_loader=ConfigLoaderImpl(search_path))

    def compose(self, overrides: Sequence[str], mode: RunMode = RunMode.RUN) -> DictConfig:
        with plain_errors():
            try:
                return self.hydra.compose_config(self.config_name, list(overrides), mode)
            except HydraException as error:
                if isinstance(error.__cause__, ConfigAttributeError | ConfigKeyError):
                    self._explain_unknown_key(overrides, mode)
                if "${kind}" in str(error):
                    raise UsageError(
                        f"a task's YAML file has `{HEADER}` as its first line, and names its kind, as in "
                        "`defaults: [/kind: node, _self_]`"
                    ) from error
                raise

    def cells(self, overrides: Sequence[str]) -> list[list[str]]:
        """The overrides of each run in a grid, as Hydra's sweeper will make them."""
        parser = OverridesParser.create(config_loader=self.hydra.config_loader)
        with plain_errors():
            swept = self.compose(overrides, RunMode.MULTIRUN).hydra.sweeper.get("params") or {}
            parsed = parser.parse_overrides([*(f"{key}={value}" for key, value in swept.items()), *overrides])
            cells = BasicSweeper.split_arguments(parsed, max_batch_size=None)[0]
        if not cells:
            raise UsageError("the grid is empty: one of its sweeps has no values")
        return cells

    def _explain_unknown_key(self, overrides: Sequence[str], mode: RunMode) -> None:
        groups = self.hydra.config_loader.list_groups("")
        keys = {override: override.split("=")[0] for override in overrides}
        choices = [
            override for override, key in keys.items() if key in groups or "/" in key or key[0] in "+~"
        ]
        config = self.hydra.compose_config(self.config_name, choices, mode)
        known = [*dotted(OmegaConf.to_container(config)), *groups]  # pyright: ignore[reportArgumentType]
        for override, key in keys.items():
            if override not in choices and not any(f"{each}.".startswith(f"{key}.") for each in known):
                nearby = [each for each in known if each.startswith("hydra.") == key.startswith("hydra.")]
                hint = suggestion(key, [each for each in nearby if not each.endswith("_target_")])
                raise UsageError(f"{describe(config.hydra)} has no key {key}. {hint}")


def describe(hydra_config: Any) -> str:
    choices = hydra_config.runtime.choices
    return f"{choices['variant']} on {choices['task']}"


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        if not error.options or error.missing_cfg_file is None:
            raise UsageError(str(error).split("\nConfig search path")[0].strip()) from error
        group, _, name = error.missing_cfg_file.rpartition("/")
        raise UsageError(f"there is no {group} named {name}. {suggestion(name, error.options)}") from error
    except (HydraException, OmegaConfBaseException, YAMLError, UnicodeDecodeError) as error:
        cause = f": {error.__cause__}" if isinstance(error.__cause__, OmegaConfBaseException) else ""
        raise UsageError(f"{error}{cause}".strip()) from error
