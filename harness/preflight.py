"""Finding a grid's mistakes and missing data before anything trains."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from omegaconf import DictConfig

from ..tasks.data import DataError
from ..tasks.data.checks import CHECKS
from ..variants import NotApplicableError
from .cell import Cell
from .errors import UsageError
from .training import Training, new_optimizer
from .user_code import explained


@contextmanager
def build_errors(cell: Cell) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise UsageError(f"{cell.task_name}: {error}") from error
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"{cell}: {explained(error)}") from error


def check_cells(configs: Iterable[DictConfig]) -> None:
    # Every key is checked first: a typo should not wait for a download.
    cells = [Cell(config, config.hydra.runtime.choices) for config in configs]
    checked_data = set()
    for cell in cells:
        with build_errors(cell), suppress(NotApplicableError):
            if cell.data not in checked_data:
                checked_data.add(cell.data)
                if problem := next(filter(None, (check(cell.data) for check in CHECKS.values())), None):
                    raise DataError(problem)
            cell.meet_budget()
            # A first optimiser imports much of torch, which should count for no run's time.
            new_optimizer(cell.new_model(), Training(**cell.config["train"]))
    for results in {cell.config["results"] for cell in cells}:
        try:
            Path(results).mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=results).close()
        except OSError as error:
            raise UsageError(f"results={results} cannot be written to: {error.strerror}") from error
