"""The start of a command that trains, and its grid. Importing this does not import torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..config.request import Request
from ..errors import UsageError
from ..storage.store import Record
from .fork_server import start_fork_server
from .reporting import print_summary
from .supervisor import this_call

TRIALS_FOLDER = "tuning"


@contextmanager
def started(request: Request, trains: bool = True) -> Iterator[str]:
    """Load torch, record the runs that killed the command before a restart, and give the grid's id."""
    stores = (request.results, request.results / TRIALS_FOLDER)
    call = this_call()
    if trains and _may_take_workers(request):
        start_fork_server()

    from .deaths import death_of, interrupted_runs, record_death
    from .display import forget_notices
    from .pool import stop_workers
    from .spec import in_command

    if call.killed_by:
        reason = death_of(f"was killed by {call.killed_by}")
        dead = [(store, record) for store in stores for record in interrupted_runs(store, call.grid)]
        # The first kill may come from building a model in the checks, which a restart leaves to its run.
        if not dead and call.restarts > 1:
            raise UsageError(f"the {reason}, outside any run; finished runs are stored")
        for store, record in dead:
            record_death(store, record, f"its {reason}")
    with in_command():
        try:
            yield call.grid
        finally:
            stop_workers()
            forget_notices()


def _may_take_workers(request: Request) -> bool:
    """A guess that needs no torch. If it is wrong, the server idles or starts later."""
    is_limited = request.configs[0].config.get("workers") == 1 or os.environ.get("OMP_NUM_THREADS") == "1"
    return request.runs_here and len(request.configs) > 1 and not is_limited


def run_request(request: Request, grid: str) -> list[Record]:
    from .launching import complete
    from .planning import plan_grid

    records = complete(request, plan_grid(request), request.results, grid)
    print_summary(records, grid, request.results)
    return records
