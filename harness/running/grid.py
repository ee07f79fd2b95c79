"""`gnngrid run`: one run or a grid of them, of which only the missing ones are trained."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..config.composition import PRIMARY_CONFIG
from ..config.overrides import key_of
from ..config.request import Request
from ..errors import UsageError
from ..storage.store import Record
from .reporting import print_summary
from .supervisor import this_call

TRIALS_FOLDER = "tuning"


def run(
    *overrides: str | Path,
    multirun: bool = True,
    config_dir: str | Path | None = None,
    config_name: str = PRIMARY_CONFIG,
    like: str | Path | None = None,
    data: Any = None,
    labels: Any = None,
    name: str = "data",
) -> list[Record]:
    """Train the cells that the store lacks, and return a record for every cell.

    The overrides are Hydra's, and one of them may be an experiment file. `like` is a row's id or a run's
    folder, whose stored settings then replace today's defaults. `data` is a `DGLGraph`, or a list of them
    with `labels`, to be the task of that `name`.

    Raises `UsageError` before any training if a key, a name or a value is wrong, or data is missing.
    A cell that fails later has the status "failed".
    """
    if data is not None:
        from .own_graphs import as_task

        if any(key_of(str(each)) in ("task", "task.path") for each in overrides):
            raise UsageError("data is the task: give neither task nor task.path with it")
        place = [each for each in overrides if key_of(str(each)) == "results"]
        overrides = (
            *as_task(data, labels, name, Request(place, True, config_dir, config_name).results),
            *overrides,
        )
    request = Request(overrides, multirun, config_dir, config_name, like)
    with started(request) as grid:
        return run_request(request, grid)


def run_request(request: Request, grid: str) -> list[Record]:
    from .launching import complete
    from .planning import plan_grid

    records = complete(request, plan_grid(request), request.results, grid)
    print_summary(records, grid, request.results)
    return records


@contextmanager
def started(request: Request) -> Iterator[str]:
    """A command's time with torch and its data loaded. Gives the id of its grid."""
    results, call = request.results, this_call()

    # These import torch, which a mistyped command should not wait for.
    from .launching import cut_off_runs, record_death
    from .spec import in_command

    if call.killed_by:
        reason = f"its process was killed by {call.killed_by}"
        reason += ", as when memory runs out" * (call.killed_by == "SIGKILL")
        stores = (results, results / TRIALS_FOLDER)
        dead = [(store, record) for store in stores for record in cut_off_runs(store, call.grid)]
        # At first a model may have been too large to build in the checks, which a restart leaves to its run.
        if not dead and call.restarts > 1:
            raise UsageError(f"{reason.replace('its', 'the', 1)}, outside any run; finished runs are stored")
        for store, record in dead:
            record_death(store, record, reason)
    with in_command():
        yield call.grid
