"""Hydra: where it looks for configs, how it composes them, and its errors in plain words."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import hydra.version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigResult
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError

from ..errors import UsageError, suggestion
from ..identity.user_code import use_code_in, user_folder
from .overrides import SETTINGS, as_override, key_of

PRIMARY_CONFIG = "gnngrid"
NAMING_KEYS = ("task.path", "task.target", "task.smiles", "task.date", "task.group", "results")
HEADER = "# @package _global_"


@dataclass(frozen=True)
class Composed:
    """One cell's config, before it is checked."""

    variant: str
    task: str
    config: dict[str, Any]
    overrides: list[str] = field(default_factory=list)
    absent_keys: frozenset[str] = frozenset()
    """Keys that were overridden for the grid, and that this cell does not have."""
    label: str | None = None
    """The row's name in an experiment file, or its preset's."""
    paper: str | None = None


class _Copies:
    """Files are read once for a whole grid. Merging changes what it is given, so it gets copies."""

    def __init__(self, files: CachingConfigRepository) -> None:
        self.files, self.get_schema_source = files, files.get_schema_source

    def load_config(self, config_path: str) -> ConfigResult | None:
        found = self.files.load_config(config_path)
        return found and replace(found, config=copy.deepcopy(found.config))


class Composer:
    """A Hydra of its own, so that gnngrid can be called from inside another Hydra application."""

    def __init__(
        self,
        config_dir: str | Path | None = None,
        config_name: str = PRIMARY_CONFIG,
        overrides: Sequence[str] = (),
    ) -> None:
        hydra.version.setbase("1.3")
        search_path = create_config_search_path("pkg://gnngrid.conf")
        folder = None if config_dir is None else user_folder(config_dir)
        if folder is not None:
            # Ahead of the built-in configs: a user's file of the same name must not be ignored.
            search_path.prepend("command-line", f"file://{folder}", SearchPathQuery(provider="main"))
        use_code_in(folder)
        self.config_name, self.loader = config_name, ConfigLoaderImpl(search_path)
        self.hydra = Hydra(task_name="gnngrid", config_loader=self.loader)
        self._files = CachingConfigRepository(self.loader.repository)
        with plain_errors():
            further = [self._parse(each) for each in overrides if key_of(each) == "hydra.searchpath"]
            self.loader._process_config_searchpath(config_name, further, self._files)
        self._resolved: Any = OmegaConf.create()
        """Holds what resolvers have given, so that all cells have one `${now:...}`."""
        # Composing is slow, and a grid's cells have most of it in common.
        self.parse, self._groups, self._applied = cache(self._parse), cache(self._merge), cache(self._apply)

    def _parse(self, override: str) -> Override:
        try:
            return OverridesParser.create(config_loader=self.loader).parse_overrides([override])[0]
        except HydraException as error:
            problem = (
                str(error)
                .splitlines()[0]
                .partition(":")[0]
                .replace("LexerNoViableAltException", "a stray character")
            )
            raise UsageError(
                f"{override} is no KEY=VALUE override ({problem}); quote a value as \"KEY='a b'\""
            ) from error

    def as_typed(self, override: str) -> str:
        """A file's or a column's name needs no quotes for Hydra, whatever its brackets and accents."""
        key, _, value = override.partition("=")
        if key in NAMING_KEYS and not value.startswith(("[", "'", '"')):
            try:
                self.parse(override)
            except UsageError:
                return as_override(key, value)
        return override

    def chooses_group(self, override: str) -> bool:
        parsed = self.parse(override)
        return self._files.group_exists(parsed.key_or_group) and not isinstance(parsed.value(), dict)

    def hydra_config(self, overrides: Sequence[str]) -> DictConfig:
        """The config with Hydra's own part, which says how the grid is launched."""
        relevant = [
            each
            for each in overrides
            if self.parse(each).is_hydra_override()
            or (self.chooses_group(each) and not self.parse(each).is_sweep_override())
        ]
        with plain_errors():
            return self.hydra.compose_config(self.config_name, relevant, RunMode.MULTIRUN)

    def combinations(self, overrides: Sequence[str], multirun: bool = True) -> list[list[str]]:
        """The overrides of each run in a grid."""
        parsed = [self.parse(each) for each in overrides if not self.parse(each).is_hydra_override()]
        with plain_errors():
            for sweep in (each for each in parsed if each.is_sweep_override() and not multirun):
                raise UsageError(f"{sweep.input_line} has several values: add -m to run them all")
            cells = BasicSweeper.split_arguments(parsed, max_batch_size=None)[0]
        if not cells:
            raise UsageError("the grid is empty: one of its sweeps has no values")
        return cells

    def compose(self, overrides: Sequence[str], base: Composed | None = None) -> Composed:
        """One cell. `base` stands in for the config files."""
        with plain_errors():
            if base is not None:
                return self._apply(tuple(overrides), base)
            if overrides and overrides[-1].removeprefix("seed=").isdecimal():
                # Unless something is computed from the seed, a row's seeds differ in nothing else.
                rest = tuple(overrides[:-1])
                if "$" not in repr([self._groups(self._choices(rest)).config, rest]):
                    row, seed = self._applied(rest), int(overrides[-1].removeprefix("seed="))
                    return replace(
                        row, config=row.config | {"seed": seed}, overrides=[*row.overrides, overrides[-1]]
                    )
            return self._applied(tuple(overrides))

    def _choices(self, overrides: Sequence[str]) -> tuple[str, ...]:
        return tuple(filter(self.chooses_group, overrides))

    def _merge(self, choices: tuple[str, ...]) -> Composed:
        parsed = [self.parse(each) for each in choices]
        found = create_defaults_list(self._files, self.config_name, parsed, True, skip_missing=False)
        # Hydra's own part takes most of the time, and is the same for all cells.
        defaults = [each for each in found.defaults if not str(each.config_path).startswith("hydra/")]
        copies: Any = _Copies(self._files)
        config: Any = OmegaConf.to_container(self.loader._compose_config_from_defaults_list(defaults, copies))
        config.pop("hydra", None)
        names = found.overrides.known_choices
        return Composed(str(names.get("variant")), str(names.get("task")), config, paper=names.get("paper"))

    def _apply(self, overrides: tuple[str, ...], base: Composed | None = None) -> Composed:
        base = base or self._groups(self._choices(overrides))
        # Hydra's sweeper has put backslashes into the overrides.
        if "${hydra:" in repr([base.config, overrides]).replace("\\", ""):
            raise UsageError(
                "${hydra:...} has no value here, as all cells are composed before any job starts"
            )
        config, absent = OmegaConf.create(base.config), set()
        OmegaConf.set_struct(config, True)
        for override in overrides:
            try:
                if not self.chooses_group(override):
                    self.loader._apply_overrides_to_config([self.parse(override)], config)
            except HydraException as error:
                if not isinstance(error.__cause__, ConfigAttributeError | ConfigKeyError):
                    raise
                absent.add(key_of(override))
        OmegaConf.copy_cache(self._resolved, config)
        resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        self._resolved = config
        _leave_to_the_reader(resolved.get("task"))
        used = [*base.overrides, *(each for each in overrides if key_of(each) not in absent)]
        return self._with_claim(replace(base, config=resolved, overrides=used, absent_keys=frozenset(absent)))

    def _with_claim(self, cell: Composed) -> Composed:
        """A preset keeps its published figure only while no override has changed its recipe."""
        if not isinstance(cell.config.get("published"), dict) or cell.paper is None:
            return cell
        recipe: Any = OmegaConf.create(self._groups((as_override("paper", cell.paper),)).config)
        recipe = OmegaConf.to_container(recipe, resolve=True)
        if any(recipe[key] != cell.config.get(key) for key in (*SETTINGS, "split", "published")):
            return replace(cell, config=cell.config | {"published": None})
        claim = {"published": cell.config["published"] | {"preset": cell.paper}}
        return replace(cell, config=cell.config | claim, label=f"paper={cell.paper}")


def _leave_to_the_reader(task: Any) -> None:
    """The keys for a user's file are typed under `task`, which hands them on to `task.data`."""
    if (
        isinstance(task, dict)
        and isinstance(task.get("data"), dict)
        and "path" in task.keys() & task["data"].keys()
    ):
        for key in task["data"].keys() - {"_target_"}:
            task.pop(key, None)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        if group == "hydra/launcher" and (extra := name.split("_")[0]) in ("joblib", "submitit", "ray"):
            raise UsageError(
                f"this launcher is not installed: it comes with gnngrid's extra [{extra}]"
            ) from error
        if not error.options or not name:
            raise UsageError(str(error).split("\nConfig search path")[0].strip()) from error
        raise UsageError(f"there is no {group} named {name}. {suggestion(name, error.options)}") from error
    except (HydraException, OmegaConfBaseException, YAMLError, UnicodeDecodeError) as error:
        if "${kind}" in str(error):
            raise UsageError(
                f"a task's YAML file has `{HEADER}` as its first line, and names its kind, as in "
                "`defaults: [/kind: node, _self_]`"
            ) from error
        cause = f": {error.__cause__}" if isinstance(error.__cause__, OmegaConfBaseException) else ""
        raise UsageError(f"{error}{cause}".strip()) from error
