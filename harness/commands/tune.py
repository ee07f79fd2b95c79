"""`gnngrid tune`: search each row's settings on validation scores, then run the winners on fresh seeds."""

from __future__ import annotations

import copy
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..config.composition import PRIMARY_CONFIG, Composed
from ..config.experiment import is_experiment
from ..config.overrides import is_execution, key_of
from ..config.request import Request
from ..errors import UsageError
from ..running.grid import TRIALS_FOLDER, run_request, started
from ..storage.store import TRIAL_SEEDS, Record

if TYPE_CHECKING:
    from ..running.planning import Planned
    from ..tuning.study import Pruner, Study

TRIALS = range(1, 10_001)
FINAL_SEEDS = "seed=range(5)"


@dataclass(frozen=True)
class Tuned:
    experiment: Path
    """The file with the winners."""
    records: list[Record]
    """Their runs on fresh seeds."""
    without_winner: list[str]
    """The searches that failures left without one."""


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
    reruns = _take_count(words, "reruns", 3, range(len(TRIAL_SEEDS)))
    if not any(is_experiment(word) or key_of(word) == "seed" for word in words):
        words.append(FINAL_SEEDS)
    request = Request(words, True, config_dir, config_name)
    searched = [each for each in request.overrides if _is_searched(request, each)]
    request.overrides = [each for each in request.overrides if each not in searched]
    if output is not None and not (is_experiment(Path(output).name) and Path(output).parent.is_dir()):
        raise UsageError(f"the winners cannot go to {output}: name a .yaml file in a folder that exists")
    with started(request) as grid:
        from ..running.planning import plan
        from ..tuning.winners import write_winners

        studies = _studies(request, searched)
        for done in range(0, trials, at_once):
            _run_trials(request, list(studies), min(at_once, trials - done), grid)
        _rerun_finalists(request, list(studies), reruns, grid)
        print("\n".join(study.summary() for study in studies))
        winners = [winner for study in studies if (winner := study.winner())]
        if not winners:
            raise UsageError("no trial finished, so there are no winners")
        path = write_winners(request, studies, output)
        print(f"The winners are in {path}")
        for note in dict.fromkeys(filter(None, map(_note_on_splits, studies, studies.values()))):
            print(note)
        final = Request([path, *filter(is_execution, [*request.shared, *request.overrides])])
        rows = {each.cell.row for each in plan(final, final.configs, final.results)}
        if any(winner.record.row not in rows for winner in winners):
            raise UsageError("code or configs were edited during the search: give the command again")
        lost = [str(study) for study in studies if study.winner() is None and not study.is_inapplicable]
        return Tuned(path, run_request(final, grid), lost)


def _note_on_splits(study: Study, finals: list[Composed]) -> str | None:
    from ..tuning.winners import final_split

    if (winner := study.winner()) is None or winner.record.splits == 1:
        return None
    split = winner.record.split
    if final_split(finals) and any(each.config["split"] != split for each in finals):
        return f"Tuning on split {split} saw test rows of the other splits, so scores there are flattered"
    return f"They run on the split that they were tuned on: give their rivals split={split} too"


def _take_count(words: list[str], key: str, default: int, allowed: range = TRIALS) -> int:
    values = [words.pop(words.index(word)).partition("=")[2] for word in list(words) if key_of(word) == key]
    if values and not (values[-1].isdecimal() and int(values[-1]) in allowed):
        raise UsageError(
            f"{key} cannot be {values[-1]}. Give a whole number from {allowed[0]} to {allowed[-1]:,}."
        )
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


def _studies(request: Request, searched: list[str]) -> dict[Study, list[Composed]]:
    """A study for each row and task, with the cells that its winner is to replace."""
    from ..running.planning import plan
    from ..running.preflight import preflight
    from ..tuning.search_space import check_space, search_space
    from ..tuning.study import Study

    composer, rows = request.composer, {}
    for cell in request.configs:
        rows.setdefault((cell.label, cell.variant, cell.task), []).append(cell)
    studies, used = {}, set()
    for cells in rows.values():
        # One split for trials and, unless asked otherwise, winners: another split's test part is in
        # this one's validation part.
        own = [each for each in cells[0].overrides if key_of(each) not in ("seed", "split")]
        base = composer.compose([*own, f"split={cells[0].config['split'] or 0}"])
        base = Composed(base.variant, base.task, base.config, base.overrides, label=cells[0].label)
        (cell,) = (each.cell for each in plan(request, [base], request.results))
        preflight([cell])
        for seed in {each.config["seed"] for each in cells}.intersection(TRIAL_SEEDS):
            raise UsageError(f"seed {seed} is kept for trials")
        absent = composer.compose([*own, *(f"{each.split('=')[0]}=null" for each in searched)]).absent_keys
        typed = [each for each in searched if key_of(each) not in absent]
        used.update(typed)
        space = search_space(base, typed, composer.parse)
        check_space(composer, base, space)
        swept = [each.split("=")[0] for each in typed]
        studies[Study(composer, base, space, swept, cell.task.metric.higher_is_better)] = cells
    request.refuse_key([each for each in searched if each not in used], request.configs)
    return studies


def _run_trials(request: Request, studies: list[Study], count: int, grid: str) -> None:
    from ..running.planning import plan

    results = request.results / TRIALS_FOLDER
    asked = [study.ask() for study in studies if not study.is_inapplicable for _ in range(count)]
    if not asked:
        return
    planned = plan(request, [each.composed for each in asked], results)
    pruners = {}
    for trial, run in zip(asked, planned, strict=True):
        if run.result is None or not trial.is_answered_by(run.result, results):
            run.is_refused, pruners[run.cell.identity] = True, copy.deepcopy(trial.pruner)
    for trial, record in zip(asked, _records(request, planned, grid, pruners), strict=True):
        trial.study.tell(trial, record, results)


def _rerun_finalists(request: Request, studies: list[Study], count: int, grid: str) -> None:
    from ..running.planning import plan

    if asked := [each for study in studies for each in study.reruns(count)]:
        planned = plan(request, [composed for _, composed in asked], request.results / TRIALS_FOLDER)
        for (finalist, _), record in zip(asked, _records(request, planned, grid, {}), strict=True):
            finalist.reruns.append(record)


def _records(request: Request, planned: list[Planned], grid: str, pruners: dict[str, Pruner]) -> list[Record]:
    """One for each planned trial, after running those that have none."""
    from ..running.launching import complete

    records = complete(request, planned, request.results / TRIALS_FOLDER, grid, pruners)
    if any(record.status == "missing" for record in records):
        raise UsageError("some trials are still in the queue: run the command again when they have ended")
    by_identity = {record.identity: record for record in records}
    return [by_identity[each.cell.identity] for each in planned]
