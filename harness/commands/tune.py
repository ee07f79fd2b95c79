"""Search settings on validation scores, and run the winners on fresh seeds.

examples:
  gnngrid tune variant=gcn,gat task=cora trials=30
  gnngrid tune paper.yaml trials=50 at_once=4 launcher=joblib -o tuned.yaml
  gnngrid tune variant=gcn task=cora model.layers=2 'model.input_dropout=interval(0,0.9)'
"""

import re
from argparse import SUPPRESS, Namespace
from dataclasses import dataclass
from pathlib import Path

from ..board.ranking import CONTEST_KEYS
from ..config.composition import PRIMARY_CONFIG
from ..config.experiment import is_experiment
from ..config.overrides import is_execution, key_of
from ..config.request import Request
from ..errors import UsageError
from ..running.grid import run_request, started
from ..storage.store import TRIAL_SEEDS, Record
from . import AddArgument
from .run import add_grid_arguments, exit_status

TRIALS = range(1, 10_001)


@dataclass(frozen=True)
class Tuned:
    experiment: Path
    """The file with the winners."""
    records: list[Record]
    """Their runs on fresh seeds."""
    without_winner: list[str]
    """The searches that failures left without a winner."""


def tune(
    *overrides: str | Path,
    config_dir: str | Path | None = None,
    config_name: str = PRIMARY_CONFIG,
    output: str | Path | None = None,
) -> Tuned:
    """Give every variant, or every row of an experiment file, `trials=N` trials on each task.

    A task's splits share them, and each gets a winner of its own.

    A swept setting is searched, and one with a single value is kept fixed. The winners are written to
    `output`, by default a file in the store.
    """
    words = [str(each) for each in overrides]
    trials = _take_count(words, "trials", 0, TRIALS) or None
    at_once = _take_count(words, "at_once", 4, TRIALS)
    reruns = _take_count(words, "reruns", 3, range(len(TRIAL_SEEDS)))

    def request_for(*more: str) -> tuple[Request, list[str]]:
        request = Request([*words, *more], True, config_dir, config_name)
        searched = [each for each in request.overrides if _is_searched(request, each)]
        request.overrides = [each for each in request.overrides if each not in searched]
        return request, searched

    request, searched = request_for()
    if output is not None and not (is_experiment(Path(output).name) and Path(output).parent.is_dir()):
        raise UsageError(f"the winners cannot go to {output}: name a .yaml file in a folder that exists")
    with started(request) as grid:
        from ..identity.digests import essential_settings
        from ..running.planning import plan
        from ..tuning.splits import default_seeds
        from ..tuning.trials import search
        from ..tuning.winners import notes_on_splits, write_winners

        if not any(is_experiment(word) or key_of(word) == "seed" for word in words):
            request, _ = request_for(default_seeds(request))
        studies = search(request, searched, grid, trials, at_once, reruns)
        print("\n".join(study.summary() for study in studies))
        if not (winners := [winner.record for study in studies if (winner := study.winner())]):
            raise UsageError("no trial finished, so there are no winners")
        path = write_winners(request, studies, output)
        print(f"The winners are in {path}")
        for note in dict.fromkeys(notes_on_splits(studies)):
            print(note)
        final = Request([path, *filter(is_execution, [*request.shared, *request.overrides])])
        chosen = [(essential_settings(each.config), each.code, each.data_checksum) for each in winners]
        for spec in (each.spec for each in plan(final, final.configs, final.results)):
            planned = essential_settings(spec.config | {"per_split": {}}), spec.code, spec.data.checksum
            is_tuned = any(
                (each.variant, each.task) == (spec.variant_name, spec.task_name) for each in winners
            )
            if is_tuned and planned not in chosen:
                raise UsageError("code or configs were edited during the search: give the command again")
        lost = [str(study) for study in studies if study.winner() is None and not study.is_inapplicable]
        return Tuned(path, run_request(final, grid), lost)


def _take_count(words: list[str], key: str, default: int, allowed: range) -> int:
    """Remove `key=N` from the words, since Hydra does not know that key, and return N."""
    values = [word.partition("=")[2] for word in words if key_of(word) == key]
    words[:] = [word for word in words if key_of(word) != key]
    if values and not (values[-1].isdecimal() and int(values[-1]) in allowed):
        raise UsageError(
            f"{key} cannot be {values[-1]}. Give a whole number from {allowed[0]} to {allowed[-1]:,}."
        )
    return int(values[-1]) if values else default


def _is_searched(request: Request, override: str) -> bool:
    key = key_of(override)
    if (
        key in ("variant", "task", "seed", "split")
        or not request.composer.parse(override).is_sweep_override()
    ):
        return False
    if not re.match(r"(variant|task|model|train)\.", key) or f"{key}.".startswith(CONTEST_KEYS):
        raise UsageError(f"{key} is not a setting to search: give it one value")
    return True


def add_arguments(add: AddArgument) -> None:
    add_grid_arguments(add)
    add("-m", "--multirun", action="store_true", help=SUPPRESS)
    add("-o", "--output", metavar="FILE", help="the experiment file for the winners")


def execute(arguments: Namespace) -> int:
    options = {name: getattr(arguments, name) for name in ("config_dir", "config_name", "output")}
    tuned = tune(*arguments.words, **options)
    return 1 if tuned.without_winner else exit_status(tuned.records)
