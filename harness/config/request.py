"""What a command asks for: from its words, an experiment file or a stored row to its runs' configs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from hydra.types import RunMode

from ..errors import UsageError, suggestion
from ..identity import SETTINGS
from ..storage import store
from .composition import PRIMARY_CONFIG, Composed, Composer
from .experiment import is_experiment, read_experiment
from .origin import named_run
from .overrides import as_override, dotted, is_setting, key_of

MOST_RUNS = 100_000


class Request:
    def __init__(
        self,
        words: Sequence[str | Path],
        multirun: bool = True,
        config_dir: str | Path | None = None,
        config_name: str = PRIMARY_CONFIG,
        like: str | Path | None = None,
        detach: bool = False,
    ) -> None:
        files = [word for word in map(str, words) if is_experiment(word)]
        if len(files) + (like is not None) > 1:
            raise UsageError("a command takes one experiment file or one --like, and no more")
        self.experiment = read_experiment(files[0]) if files else None
        self.config_dir = config_dir or (self.experiment.config_dir if self.experiment else None)
        if self.experiment and config_name == PRIMARY_CONFIG:
            config_name = self.experiment.config_name or config_name
        self.shared = self.experiment.shared if self.experiment else []
        self.composer = Composer(self.config_dir, config_name, [*self.shared, *map(str, words)])
        self.like = like
        # Hydra cannot parse a bare ~, which some shells leave in place.
        typed = [
            self.composer.as_typed(re.sub(r"^results=~(?=/|$)", lambda _: f"results={Path.home()}", word))
            for word in map(str, words)
            if word not in files
        ]
        self.hydra_config = self.composer.hydra_config([*self.shared, *typed])
        hydra = self.hydra_config.hydra
        if not hydra.sweeper._target_.endswith(".BasicSweeper"):
            raise UsageError("gnngrid makes its own sweeps: for a search, use `gnngrid tune`")
        self.multirun = multirun or bool(files or like) or hydra.mode == RunMode.MULTIRUN
        self.runs_here: bool = hydra.launcher._target_.endswith(".BasicLauncher")
        """Whether no launcher is named, so that this process and its workers take the runs."""
        self.has_queue = "Slurm" in hydra.launcher._target_
        self.detach = detach
        if detach and not self.has_queue:
            raise UsageError("--detach leaves the runs in Slurm's queue: give launcher=slurm with it")
        swept = (hydra.sweeper.params or {}) if self.multirun else {}
        self.overrides = [*(f"{key}={value}" for key, value in swept.items()), *typed]

    @cached_property
    def configs(self) -> list[Composed]:
        if self.experiment is not None:
            return self._experiment_configs()
        configs = list(self._compose(self.overrides, self._stored_row() if self.like else None))
        self.refuse_unused(self.overrides, configs)
        return configs

    @cached_property
    def results(self) -> Path:
        """The store's folder."""
        folders = {str(composed.config.get("results")) for composed in self.configs}
        if len(folders) > 1:
            raise UsageError("a command writes to one store: give results one value")
        return Path(folders.pop()).expanduser()

    @cached_property
    def template_run(self) -> store.Record | None:
        """The stored run that `like` names: by its folder, or by its row's id."""
        if self.like is None:
            return None
        results = self.composer.compose(self._combinations(self.overrides)[0]).config["results"]
        return named_run(self.like, results)

    def _stored_row(self) -> Composed:
        record = self.template_run
        assert record is not None
        if record.is_blend:
            raise UsageError("that row is a blend: give `gnngrid fit` another seed")
        for choice in filter(self.composer.chooses_group, self.overrides):
            if is_setting(choice):
                raise UsageError(f"--like takes its settings from the store, and cannot take {choice}")
        stored = {key: record.config[key] for key in (*SETTINGS, "split", "seed")}
        stored |= {"folds": record.config.get("folds"), "per_split": record.config.get("per_split", {})}
        typed = list(filter(is_setting, record.overrides))
        is_changed = any(key_of(each).split(".")[0] in SETTINGS for each in self.overrides)
        config = self.composer.compose([]).config | stored
        label = None if is_changed else record.label
        return Composed(
            record.variant, record.task, config, typed, label=label, has_task_defaults=bool(record.tuned)
        )

    def _experiment_configs(self) -> list[Composed]:
        assert self.experiment is not None
        listed = list(self.experiment.entries())
        filters = [each for each in self.overrides if key_of(each) in ("variant", "task")]
        for override in filters:
            kind = key_of(override)
            names = {each[0].split("=")[1] for each in self._combinations([override])}
            known = {getattr(entry, kind) for entry in listed}
            for name in sorted(names - known):
                raise UsageError(f"the experiment has no {kind} {name}. {suggestion(name, known)}")
            listed = [entry for entry in listed if getattr(entry, kind) in names]
        typed = [each for each in self.overrides if each not in filters]
        rows = defaultdict(list)
        for label, variant, task, own, seeds in listed:
            names = [as_override("variant", variant), as_override("task", task)]
            configs = self._compose([*names, *self.shared, *own, seeds, *typed])
            rows[label].append((own, [replace(composed, label=label) for composed in configs]))
        everything = []
        for label, tasks in rows.items():
            for override in {each for own, _ in tasks for each in own} if not filters else ():
                given_to = [composed for own, configs in tasks if override in own for composed in configs]
                self.refuse_unused([override], given_to, f"the row {label}")
            everything += [composed for _, configs in tasks for composed in configs]
        self.refuse_unused(typed if filters else [*self.shared, *typed], everything)
        return everything

    def _combinations(self, overrides: Sequence[str]) -> list[list[str]]:
        count = 1
        for parsed in map(self.composer.parse, overrides):
            if parsed.is_discrete_sweep():
                values = zip(range(MOST_RUNS + 1), parsed.sweep_iterator(), strict=False)
                count *= sum(1 for _ in values)
        if count > MOST_RUNS:
            raise UsageError(f"a grid can have {MOST_RUNS:,} runs at most")
        return self.composer.combinations(overrides, self.multirun)

    def _compose(self, overrides: Sequence[str], base: Composed | None = None) -> Iterator[Composed]:
        for each in self._combinations(overrides):
            yield self.composer.compose(sorted(each, key=lambda word: key_of(word) == "seed"), base)

    def refuse_unused(self, overrides: Sequence[str], configs: list[Composed], whose: str = "") -> None:
        """A key that only some runs have applies to those. One that none has is a mistake."""
        unused = [
            each for each in overrides if all(key_of(each) in composed.absent_keys for composed in configs)
        ]
        self.refuse_unknown(unused, configs, whose)

    def refuse_unknown(self, overrides: Sequence[str], configs: list[Composed], whose: str = "") -> None:
        """Raise for the first of these overrides, whose key none of the configs has."""
        for key in map(key_of, overrides):
            pairs = {f"{composed.variant} on {composed.task}": composed.config for composed in configs}
            known = {each for config in pairs.values() for each in dotted(config)}
            choices = {each for each in known if not re.search(r"_target_$|\bsearch\.", each)}
            hint = suggestion(key, choices | set(self.composer.loader.list_groups("")))
            whose = whose or (next(iter(pairs)) if len(pairs) == 1 else "the grid")
            raise UsageError(f"{whose} has no key {key}. {hint}")
