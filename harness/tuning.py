"""`gnngrid tune`: search each row's settings on validation scores, then run the winners on fresh seeds."""

from __future__ import annotations

import copy
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .composition import PRIMARY_CONFIG, Composed
from .errors import UsageError
from .experiment import is_experiment
from .grid import TRIALS_FOLDER, run_request, started
from .overrides import is_execution, key_of
from .request import Request
from .store import TRIAL_SEED, Record

if TYPE_CHECKING:
    from .study import Study

MOST_TRIALS = 10_000
FINAL_SEEDS = "seed=range(5)"


@dataclass(frozen=True)
class Tuned:
    experiment: Path
    """The file with the winners."""
    records: list[Record]
    """Their runs on fresh seeds."""
    without_winner: list[str]
    """The searches in which every trial failed."""


def tune(
    *overrides: str | Path,
    config_dir: str | Path | None = None,
    config_name: str = PRIMARY_CONFIG,
    output: str | Path | None = None,
) -> Tuned:
    """Give every variant, or every row of an experiment file, `trials=N` trials on each task.

    A swept setting is searched, and one with a single value is kept fixed. The winners are written to
    `output`, by default a file in the store.
    """
    words = [str(each) for each in overrides]
    trials, at_once = _take_count(words, "trials", 30), _take_count(words, "at_once", 1)
    if not any(is_experiment(word) or key_of(word) == "seed" for word in words):
        words.append(FINAL_SEEDS)
    request = Request(words, True, config_dir, config_name)
    searched = [each for each in request.overrides if _is_searched(request, each)]
    request.overrides = [each for each in request.overrides if each not in searched]
    if output is not None and not (is_experiment(Path(output).name) and Path(output).parent.is_dir()):
        raise UsageError(f"the winners cannot go to {output}: name a .yaml file in a folder that exists")
    with started(request) as grid:
        from .planning import plan
        from .winners import write_winners

        studies = _studies(request, searched)
        for done in range(0, trials, at_once):
            _run_trials(request, list(studies), min(at_once, trials - done), grid)
        print("\n".join(study.summary() for study in studies))
        winners = [winner for study in studies if (winner := study.winner())]
        if not winners:
            raise UsageError("no trial finished, so there are no winners")
        path = write_winners(request, studies, output)
        print(f"The winners are in {path}")
        for split in {each.record.split for each in winners if each.record.splits > 1}:
            print(f"They run on the split that they were tuned on: give their rivals split={split} too")
        final = Request([path, *filter(is_execution, [*request.shared, *request.overrides])])
        rows = {each.cell.row for each in plan(final, final.cells, final.results)}
        if any(winner.record.row not in rows for winner in winners):
            raise UsageError("code or configs were edited during the search: give the command again")
        lost = [str(study) for study in studies if study.winner() is None and not study.is_inapplicable]
        return Tuned(path, run_request(final, grid), lost)


def _take_count(words: list[str], key: str, default: int) -> int:
    values = [words.pop(words.index(word)).partition("=")[2] for word in list(words) if key_of(word) == key]
    if values and not (values[-1].isdecimal() and 1 <= int(values[-1]) <= MOST_TRIALS):
        raise UsageError(f"{key} cannot be {values[-1]}. Give a whole number from 1 to {MOST_TRIALS:,}.")
    return int(values[-1]) if values else default


def _is_searched(request: Request, override: str) -> bool:
    if not request.composer.parse(override).is_sweep_override() or key_of(override) in (
        "variant",
        "task",
        "seed",
    ):
        return False
    if not re.match(r"(variant|task|model|train)\.(?!data\b|metric\b|inductive)", key_of(override)):
        raise UsageError(f"{key_of(override)} is not a setting to search: give it one value")
    return True


def _studies(request: Request, searched: list[str]) -> dict[Study, list[int]]:
    """A study for each row and task, with the seeds for its winner."""
    from .planning import plan, preflight
    from .search_space import check_space, search_space
    from .study import Study

    composer, rows = request.composer, {}
    for cell in request.cells:
        rows.setdefault((cell.label, cell.variant, cell.task), []).append(cell)
    studies, used = {}, set()
    for cells in rows.values():
        # One split for trials and winners: another split's test part is in this one's validation part.
        own = [each for each in cells[0].overrides if key_of(each) not in ("seed", "split")]
        base = composer.compose([*own, f"split={cells[0].config['split'] or 0}"])
        base = Composed(base.variant, base.task, base.config, base.overrides, label=cells[0].label)
        (cell,) = (each.cell for each in plan(request, [base], request.results))
        preflight([cell])
        seeds = [each.config["seed"] for each in cells]
        if TRIAL_SEED in seeds:
            raise UsageError(f"seed {TRIAL_SEED} is kept for trials")
        absent = composer.compose([*own, *(f"{each.split('=')[0]}=null" for each in searched)]).absent_keys
        typed = [each for each in searched if key_of(each) not in absent]
        used.update(typed)
        space = search_space(base, typed, composer.parse)
        check_space(composer, base, space)
        swept = [each.split("=")[0] for each in typed]
        studies[Study(composer, base, space, swept, cell.task.metric.higher_is_better)] = seeds
    request.refuse_key([each for each in searched if each not in used], request.cells)
    return studies


def _run_trials(request: Request, studies: list[Study], count: int, grid: str) -> None:
    from .launching import complete
    from .planning import plan

    results = request.results / TRIALS_FOLDER
    asked = [study.ask() for study in studies if not study.is_inapplicable for _ in range(count)]
    if not asked:
        return
    planned = plan(request, [each.composed for each in asked], results)
    pruners = {}
    for trial, run in zip(asked, planned, strict=True):
        if run.result is None or not trial.is_answered_by(run.result, results):
            run.is_refused, pruners[run.cell.identity] = True, copy.deepcopy(trial.pruner)
    records = {record.identity: record for record in complete(request, planned, results, grid, pruners)}
    for trial, run in zip(asked, planned, strict=True):
        if records[run.cell.identity].status == "missing":
            raise UsageError("some trials are still in the queue: run the command again when they have ended")
        trial.study.tell(trial, records[run.cell.identity], results)
