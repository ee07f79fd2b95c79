"""Learning the ids of the jobs that Hydra's launcher gives to Slurm, and leaving them there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch


class DetachedError(Exception):
    """The jobs are submitted, and the launcher is not to wait for them."""


@contextmanager
def watching_submissions(submitted: Callable[[list[str]], None], detach: bool) -> Iterator[None]:
    """The launcher submits and waits in one call, and has no hook between the two."""
    from submitit import AutoExecutor

    map_array = AutoExecutor.map_array

    def watched(*arguments: Any) -> Any:
        jobs = map_array(*arguments)
        submitted([job.job_id for job in jobs])
        if detach:
            raise DetachedError
        return jobs

    with patch.object(AutoExecutor, "map_array", watched):
        yield
