"""The start of a command that trains, and its grid. Importing this does not import torch."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..config.request import Request
from ..errors import UsageError
from ..storage.store import Record
from .reporting import print_summary
from .supervisor import this_call

TRIALS_FOLDER = "tuning"


@contextmanager
def started(request: Request) -> Iterator[str]:
    """Load torch, record the runs that killed the command before a restart, and give the grid's id."""
    stores = (request.results, request.results / TRIALS_FOLDER)
    call = this_call()

    from .launching import interrupted_runs, record_death
    from .spec import in_command

    if call.killed_by:
        reason = f"process was killed by {call.killed_by}"
        if call.killed_by == "SIGKILL":
            reason += ", as when memory runs out"
        dead = [(store, record) for store in stores for record in interrupted_runs(store, call.grid)]
        # The first kill may come from building a model in the checks, which a restart leaves to its run.
        if not dead and call.restarts > 1:
            raise UsageError(f"the {reason}, outside any run; finished runs are stored")
        for store, record in dead:
            record_death(store, record, f"its {reason}")
    with in_command():
        yield call.grid


def run_request(request: Request, grid: str) -> list[Record]:
    from .launching import complete
    from .planning import plan_grid

    records = complete(request, plan_grid(request), request.results, grid)
    print_summary(records, grid, request.results)
    return records
