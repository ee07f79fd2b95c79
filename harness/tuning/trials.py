"""Running the trials of all studies, as ordinary runs in a store of their own."""

import copy
from dataclasses import replace

from ..config.composition import Composed
from ..config.overrides import key_of
from ..config.request import Request
from ..errors import UsageError
from ..running.grid import TRIALS_FOLDER
from ..running.launching import complete
from ..running.planning import Planned, plan
from ..running.preflight import preflight
from ..storage.store import TRIAL_SEEDS, Record
from .search_space import check_space, search_space
from .splits import finals_by_split
from .study import Asked, Pruner, Study

# By default: in all, or for each of several splits if that is more.
TRIALS, TRIALS_FOR_A_SPLIT = 30, 10


def search(
    request: Request, searched: list[str], grid: str, trials: int | None, at_once: int, reruns: int
) -> list[Study]:
    """Return a finished study for each row, task and split. `searched` are the sweeps that the user typed."""
    studies = []
    for by_split in finals_by_split(request):
        total = trials or max(TRIALS, TRIALS_FOR_A_SPLIT * len(by_split))
        if len(by_split) > 1 and total < 2 * len(by_split):
            raise UsageError(
                f"trials={total} is shared by {len(by_split)} splits, and each needs two or more. "
                "Give more, or tune on one split, as with split=0"
            )
        for place, (split, finals) in enumerate(sorted(by_split.items())):
            budget = len(range(place, total, len(by_split)))
            studies.append(_new_study(request, finals, split, budget, searched))
    used = {key for study in studies for key in study.typed}
    request.refuse_unknown([each for each in searched if each.split("=")[0] not in used], request.configs)
    while asked := [each for study in studies for each in study.next_trials(at_once)]:
        _run_trials(request, asked, grid)
    if again := [each for study in studies for each in study.reruns(reruns)]:
        planned = plan(request, [composed for _, composed in again], request.results / TRIALS_FOLDER)
        for (finalist, _), record in zip(again, _records(request, planned, grid, {}), strict=True):
            finalist.reruns.append(record)
    return studies


def _new_study(
    request: Request, finals: list[Composed], split: int, budget: int, searched: list[str]
) -> Study:
    composer = request.composer
    fixed = [each for each in finals[0].overrides if key_of(each) not in ("seed", "split")]
    base = composer.compose([*fixed, f"split={split}"])
    base = replace(base, label=finals[0].label)
    spec = plan(request, [base], request.results)[0].spec
    preflight([spec])
    if reserved := {each.config["seed"] for each in finals}.intersection(TRIAL_SEEDS):
        raise UsageError(f"seed {min(reserved)} is kept for trials")
    absent = composer.compose([*fixed, *(f"{each.split('=')[0]}=null" for each in searched)]).absent_keys
    typed = [each for each in searched if key_of(each) not in absent]
    space = search_space(base, typed, composer.parse)
    check_space(composer, base, space)
    typed_keys = [each.split("=")[0] for each in typed]
    return Study(composer, base, finals, space, typed_keys, spec.task.metric.higher_is_better, budget)


def _run_trials(request: Request, asked: list[Asked], grid: str) -> None:
    results = request.results / TRIALS_FOLDER
    planned = plan(request, [each.composed for each in asked], results)
    pruners = {}
    for trial, run in zip(asked, planned, strict=True):
        if run.result is None or not trial.is_answered_by(run.result, results):
            run.must_rerun = True
            pruners[run.spec.identity] = copy.deepcopy(trial.pruner)
    for trial, record in zip(asked, _records(request, planned, grid, pruners), strict=True):
        trial.study.tell(trial, record, results)


def _records(request: Request, planned: list[Planned], grid: str, pruners: dict[str, Pruner]) -> list[Record]:
    """Return a record for each planned trial, after running those that have none."""
    records = complete(request, planned, request.results / TRIALS_FOLDER, grid, pruners)
    if any(record.status == "missing" for record in records):
        raise UsageError("some trials are still in the queue: run the command again when they have ended")
    by_identity = {record.identity: record for record in records}
    return [by_identity[each.spec.identity] for each in planned]
