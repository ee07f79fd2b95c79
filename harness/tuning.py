"""`gnngrid tune`: search each row's settings on validation scores, then run the winners on fresh seeds."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from .composition import PRIMARY_CONFIG, Composed
from .errors import UsageError
from .experiment import is_experiment
from .grid import TRIALS_FOLDER, run_request, started
from .overrides import NO_SETTINGS, key_of
from .request import Request
from .store import TRIAL_SEED, Record, write_whole, writing_to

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
        studies = _studies(request, searched)
        for done in range(0, trials, at_once):
            _run_trials(request, list(studies), min(at_once, trials - done), grid)
        lost = [str(study) for study in studies if study.winner() is None and not _is_inapplicable(study)]
        for name in lost:
            print(f"gnngrid: every trial of {name} failed", file=sys.stderr)
        if all(study.winner() is None for study in studies):
            raise UsageError("no trial finished, so there are no winners")
        path = _write_winners(request, studies, trials, output)
        print(f"The winners are in {path}")
        execution = [each for each in [*request.shared, *request.overrides] if _is_execution(each)]
        final = Request([path, *execution], True, request.config_dir, config_name)
        return Tuned(path, run_request(final, grid), lost)


def _take_count(words: list[str], key: str, default: int) -> int:
    values = [words.pop(words.index(word)).partition("=")[2] for word in list(words) if key_of(word) == key]
    if values and not (values[-1].isdecimal() and 1 <= int(values[-1]) <= MOST_TRIALS):
        raise UsageError(f"{key} cannot be {values[-1]}. Give a whole number from 1 to {MOST_TRIALS:,}.")
    return int(values[-1]) if values else default


def _is_execution(override: str) -> bool:
    return key_of(override) != "seed" and bool(NO_SETTINGS.match(key_of(override)))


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
    from .search_space import search_space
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
        studies[Study(composer, base, space, cell.task.metric.higher_is_better)] = seeds
    request.refuse_key([each for each in searched if each not in used], request.cells)
    return studies


def _is_inapplicable(study: Study) -> bool:
    return bool(study.records) and study.records[0][0].status == "not applicable"


def _run_trials(request: Request, studies: list[Study], count: int, grid: str) -> None:
    from .launching import complete
    from .planning import plan

    results = request.results / TRIALS_FOLDER
    asked = [(study, *study.ask()) for study in studies if not _is_inapplicable(study) for _ in range(count)]
    if not asked:
        return
    planned = plan(request, [composed for _, _, composed in asked], results)
    identities = [each.cell.identity for each in planned]
    pruners = {
        each.cell.identity: study.pruner(trial)
        for each, (study, trial, _) in zip(planned, asked, strict=True)
        if each.result is None
    }
    records = {record.identity: record for record in complete(request, planned, results, grid, pruners)}
    for identity, (study, trial, _) in zip(identities, asked, strict=True):
        if records[identity].status == "missing":
            raise UsageError("some trials are still in the queue: run the command again when they have ended")
        study.tell(trial, records[identity], results)


def _write_winners(
    request: Request, studies: dict[Study, list[int]], trials: int, output: str | Path | None
) -> Path:
    from .identity import digest

    rows: dict[str, dict[str, Any]] = {}
    notes = [f"The winners of `gnngrid tune`, with {trials} trials each, chosen on validation scores:"]
    for study, seeds in studies.items():
        cell, (record, found) = study.cell, study.winner() or (None, [])
        if record is None and not _is_inapplicable(study):
            continue
        row = rows.setdefault(
            cell.label or f"{cell.variant} (tuned)",
            {"variant": cell.variant, "tasks": [], "seeds": seeds, "per_task": {}},
        )
        own = [
            each
            for each in cell.overrides
            if key_of(each) not in ("variant", "task") and not _is_execution(each)
        ]
        row["tasks"].append(cell.task)
        row["per_task"][cell.task] = {
            each.split("=")[0]: request.composer.parse(each).value() for each in own + found
        }
        if record is not None:
            pruned = sum(each.status == "pruned" for each, _ in study.records)
            failed = sum(each.status == "failed" for each, _ in study.records)
            score = f"{record.metric} {record.valid[record.metric]:.4f}"
            notes.append(
                " ".join(f"{study}: validation {score}; {pruned} trials pruned, {failed} failed".split())
            )
    path = Path(output or request.results / TRIALS_FOLDER / f"winners-{digest(rows)[:8]}.yaml")
    values: dict[str, Any] = {"settings": {"results": str(request.results)}, "rows": rows}
    if request.config_dir is not None:
        values["config_dir"] = os.path.relpath(
            Path(request.config_dir).expanduser().resolve(), path.parent.resolve()
        )
    text = "".join(f"# {line}\n" for line in notes) + yaml.dump(
        values, Dumper=_Dumper, sort_keys=False, allow_unicode=True
    )
    if path.exists() and not path.read_bytes().startswith(b"# The winners of"):
        path = path.with_stem(f"{path.stem}-{digest(rows)[:8]}")
    with writing_to(path.parent):
        write_whole(path, text.encode())
    print("\n".join(notes[1:]))
    return path


class _Dumper(yaml.SafeDumper):
    def represent_list(self, data: Any) -> Any:
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)


_Dumper.add_representer(list, _Dumper.represent_list)
