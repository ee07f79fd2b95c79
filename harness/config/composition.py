"""Hydra: where it looks for configs, how it composes them, and its errors in plain words."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import hydra.version
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigResult
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError

from .. import internals
from ..errors import UsageError, suggestion
from ..identity import SETTINGS
from ..identity.user_code import use_code_in, user_folder
from .origin import named_run, with_model_of
from .overrides import as_override, key_of
from .own_files import reader_keys
from .splitting import drop_unused_splitting

PRIMARY_CONFIG = "gnngrid"
NAMING_KEYS = (
    "task.path",
    "task.test_path",
    "task.target",
    "task.smiles",
    "task.date",
    "task.group",
    "results",
)
HEADER = "# @package _global_"


@dataclass(frozen=True)
class Composed:
    """One run's config, before it is checked."""

    variant: str
    task: str
    config: dict[str, Any]
    overrides: list[str] = field(default_factory=list)
    absent_keys: frozenset[str] = frozenset()
    """Keys that were overridden for the grid, and that this run does not have."""
    label: str | None = None
    """The row's name in an experiment file, or its preset's."""
    paper: str | None = None
    has_task_defaults: bool = False


class _CopyingRepository:
    """Files are read once for a whole grid. Merging changes what it is given, so it gets copies."""

    def __init__(self, files: internals.CachingConfigRepository) -> None:
        self.files = files
        self.get_schema_source = files.get_schema_source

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
        search_path = internals.create_config_search_path("pkg://gnngrid.conf")
        folder = None if config_dir is None else user_folder(config_dir)
        if folder is not None:
            # The user's folder comes first, so that a file named like a built-in one is not ignored.
            search_path.prepend("command-line", f"file://{folder}", SearchPathQuery(provider="main"))
        use_code_in(folder)
        self.config_name = config_name
        self.loader = internals.ConfigLoader(search_path)
        self.hydra = internals.Hydra(task_name="gnngrid", config_loader=self.loader)
        self._files = internals.CachingConfigRepository(self.loader.repository)
        with plain_errors():
            further = [self._parse(each) for each in overrides if key_of(each) == "hydra.searchpath"]
            self.loader.extend_search_path(config_name, further, self._files)
        # This keeps what resolvers have returned, so that all runs have the same `${now:...}`.
        self._resolved: Any = OmegaConf.create()
        # Composing is slow, and a grid's runs have most of it in common.
        self.parse = cache(self._parse)
        self._merged = cache(self._merge)
        self._applied = cache(self._apply_to_files)
        self._named_run = cache(named_run)

    def _parse(self, override: str) -> Override:
        if override.startswith("precision="):
            override = f"train.{override}"
        try:
            return OverridesParser.create(config_loader=self.loader).parse_overrides([override])[0]
        except HydraException as error:
            problem = str(error).splitlines()[0].partition(":")[0]
            problem = problem.replace("LexerNoViableAltException", "a stray character")
            raise UsageError(
                f"{override} is no KEY=VALUE override ({problem}); quote a value as \"KEY='a b'\""
            ) from error

    def as_typed(self, override: str) -> str:
        """Quote a file's or a column's name for Hydra, so that the user need not."""
        key, _, value = override.partition("=")
        if key == "train.init" and value != "null" and not set(value) & set("[]'\",()$"):
            # An id such as 12e45678 is no number.
            return as_override(key, value)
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
            runs = internals.BasicSweeper.split_arguments(parsed, max_batch_size=None)[0]
        if not runs:
            raise UsageError("the grid is empty: one of its sweeps has no values")
        return runs

    def compose(self, overrides: Sequence[str], base: Composed | None = None) -> Composed:
        """Compose one run's config. `base`, if given, takes the place of the config files."""
        with plain_errors():
            if base is not None:
                return self._apply(tuple(overrides), base)
            if overrides and overrides[-1].removeprefix("seed=").isdecimal():
                # Unless something is computed from the seed, a row's seeds differ in nothing else.
                rest = tuple(overrides[:-1])
                if "$" not in repr([self._merged(self._choices(rest)).config, rest]):
                    row = self._applied(rest)
                    config = row.config | {"seed": int(overrides[-1].removeprefix("seed="))}
                    return replace(row, config=config, overrides=[*row.overrides, overrides[-1]])
            return self._applied(tuple(overrides))

    def _choices(self, overrides: Sequence[str]) -> tuple[str, ...]:
        return tuple(filter(self.chooses_group, overrides))

    def _merge(self, choices: tuple[str, ...]) -> Composed:
        parsed = [self.parse(each) for each in choices]
        found = internals.create_defaults_list(
            self._files, self.config_name, parsed, True, skip_missing=False
        )
        # Hydra's own part takes most of the time, and is the same for all runs.
        defaults = [each for each in found.defaults if not str(each.config_path).startswith("hydra/")]
        copies: Any = _CopyingRepository(self._files)
        config: Any = OmegaConf.to_container(self.loader.merge_defaults(defaults, copies))
        config.pop("hydra", None)
        names = found.overrides.known_choices
        return Composed(
            str(names.get("variant")),
            str(names.get("task")),
            config,
            paper=names.get("paper"),
            has_task_defaults=any(str(each.config_path).startswith("task_defaults/") for each in defaults),
        )

    def _apply_to_files(self, overrides: tuple[str, ...]) -> Composed:
        composed = self._apply(overrides, self._merged(self._choices(overrides)))
        train = composed.config.get("train")
        if not isinstance(train, dict) or (name := train.get("init")) is None:
            return composed
        origin = self._named_run(str(name), str(composed.config.get("results")))
        if not any(key_of(each) in ("variant", "paper") for each in overrides):
            overrides = as_override("variant", origin.variant), *overrides
        base = self._merged(self._choices(overrides))
        if base.variant != origin.variant:
            raise UsageError(f"train.init={name} is a run of {origin.variant}, and not of {base.variant}")
        composed = self._apply(overrides, replace(base, config=with_model_of(origin, base.config)))
        if not Path(str(name)).expanduser().is_dir():
            composed.config["train"]["init"] = origin.row
        return composed

    def _apply(self, overrides: tuple[str, ...], base: Composed) -> Composed:
        # Hydra's sweeper has put backslashes into the overrides.
        if "${hydra:" in repr([base.config, overrides]).replace("\\", ""):
            raise UsageError("${hydra:...} has no value here, as all runs are composed before any job starts")
        config = OmegaConf.create(base.config)
        absent = set()
        OmegaConf.set_struct(config, True)
        for override in overrides:
            try:
                if not self.chooses_group(override):
                    self.loader.apply_overrides([self.parse(override)], config)
            except HydraException as error:
                if not isinstance(error.__cause__, ConfigAttributeError | ConfigKeyError):
                    raise
                absent.add(key_of(override))
        OmegaConf.copy_cache(self._resolved, config)
        resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        self._resolved = config
        for key in reader_keys(resolved):
            resolved["task"].pop(key, None)
        drop_unused_splitting(resolved)
        used = [*base.overrides, *(each for each in overrides if key_of(each) not in absent)]
        return self._with_claim(replace(base, config=resolved, overrides=used, absent_keys=frozenset(absent)))

    def _with_claim(self, composed: Composed) -> Composed:
        """A preset keeps its published figure only while no override has changed its recipe."""
        if not isinstance(composed.config.get("published"), dict) or composed.paper is None:
            return composed
        recipe: Any = OmegaConf.create(self._merged((as_override("paper", composed.paper),)).config)
        recipe = OmegaConf.to_container(recipe, resolve=True)
        drop_unused_splitting(recipe)
        keys = *SETTINGS, "split", "folds", "per_split", "published"
        if any(recipe.get(key) != composed.config.get(key) for key in keys):
            return replace(composed, config=composed.config | {"published": None})
        claim = {"published": composed.config["published"] | {"preset": composed.paper}}
        return replace(composed, config=composed.config | claim, label=f"paper={composed.paper}")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn the errors of Hydra, OmegaConf and YAML into a `UsageError`."""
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
