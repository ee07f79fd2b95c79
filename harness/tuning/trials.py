"""Running the trials of all studies, as ordinary runs in a store of their own."""

import copy
from collections import defaultdict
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
from .study import Pruner, Study


def search(
    request: Request, searched: list[str], grid: str, trials: int, at_once: int, reruns: int
) -> list[Study]:
    """Return a finished study for each row and task. `searched` are the sweeps that the user typed."""
    rows = defaultdict(list)
    for each in request.configs:
        rows[each.label, each.variant, each.task].append(each)
    studies = [_new_study(request, finals, searched) for finals in rows.values()]
    used = {key for study in studies for key in study.typed}
    request.refuse_unknown([each for each in searched if each.split("=")[0] not in used], request.configs)
    for done in range(0, trials, at_once):
        _run_trials(request, studies, min(at_once, trials - done), grid)
    if asked := [each for study in studies for each in study.reruns(reruns)]:
        planned = plan(request, [composed for _, composed in asked], request.results / TRIALS_FOLDER)
        for (finalist, _), record in zip(asked, _records(request, planned, grid, {}), strict=True):
            finalist.reruns.append(record)
    return studies


def _new_study(request: Request, finals: list[Composed], searched: list[str]) -> Study:
    composer = request.composer
    # All trials use one split, because another split's test rows lie in this one's validation part.
    fixed = [each for each in finals[0].overrides if key_of(each) not in ("seed", "split")]
    base = composer.compose([*fixed, f"split={finals[0].config['split'] or 0}"])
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
    return Study(composer, base, finals, space, typed_keys, spec.task.metric.higher_is_better)


def _run_trials(request: Request, studies: list[Study], count: int, grid: str) -> None:
    results = request.results / TRIALS_FOLDER
    asked = [study.ask() for study in studies if not study.is_inapplicable for _ in range(count)]
    if not asked:
        return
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
