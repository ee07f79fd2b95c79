"""The splits that a search covers, and the winners' seeds.

Each split has a study of its own, because its validation part holds the test rows of the others.
"""

from collections import defaultdict

from ..config.composition import Composed
from ..config.request import Request
from ..errors import UsageError
from ..running.planning import plan
from ..running.spec import RunSpec

FINAL_SEEDS = 5


def _rows(request: Request) -> list[list[RunSpec]]:
    rows = defaultdict(list)
    for spec in (each.spec for each in plan(request, request.configs, request.results)):
        rows[spec.composed.label, spec.composed.variant, spec.composed.task].append(spec)
    return list(rows.values())


def _is_swept(specs: list[RunSpec]) -> bool:
    return len({spec.config["split"] for spec in specs}) > 1


def default_seeds(request: Request) -> str:
    """Enough for each split to have one."""
    open_rows = (specs for specs in _rows(request) if _is_swept(specs) or specs[0].config["split"] is None)
    return f"seed=range({max([FINAL_SEEDS, *(len(specs[0].data.splits) for specs in open_rows)])})"


def finals_by_split(request: Request) -> list[dict[int, list[Composed]]]:
    """For each row and task, the runs that each split's winner is to replace."""
    found = []
    for specs in _rows(request):
        if specs[0].config["per_split"]:
            raise UsageError(f"{specs[0]} is tuned for each split already: tune the row that it came from")
        by_split: dict[int, list[Composed]] = {spec.split: [] for spec in specs}
        is_swept, count = _is_swept(specs), len(specs[0].data.splits)
        for spec in specs:
            if not is_swept or spec.seed % count == spec.split:
                by_split[spec.split].append(spec.composed)
        for split in (split for split, finals in by_split.items() if not finals):
            raise UsageError(
                f"the winners' splits follow their seeds, and none falls on split {split} of "
                f"{specs[0].task_name}: give 'seed=range({count})'"
            )
        found.append(by_split)
    return found
