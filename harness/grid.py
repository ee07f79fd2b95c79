"""`gnngrid run`: one run or a grid of them, through Hydra."""

import re
import secrets
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

from hydra.types import RunMode
from omegaconf import DictConfig

from .composition import PRIMARY_CONFIG, Composer
from .store import Record


def run(
    *overrides: str,
    multirun: bool = True,
    config_dir: str | Path | None = None,
    config_name: str = PRIMARY_CONFIG,
) -> list[Record]:
    """Train every cell that the Hydra overrides describe, store the runs, and return their records.

    Raises `UsageError` before any training if a key, a name or a value is wrong, or data is missing.
    A cell that fails later has the status "failed".
    """
    composer = Composer(config_dir, config_name)
    # Hydra cannot parse a bare ~, which some shells leave in place.
    arguments = [re.sub(r"^results=~(?=/|$)", lambda _: f"results={Path.home()}", each) for each in overrides]
    if not multirun:
        multirun = composer.hydra.get_mode(config_name, arguments) == RunMode.MULTIRUN
    cells = composer.cells(arguments) if multirun else [arguments]
    configs = list(_distinct_configs(composer, cells))

    # These import torch, which a mistyped command should not wait for.
    from .cell import forget_data
    from .job import run_job
    from .preflight import check_cells

    grid = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}"
    job = partial(run_job, grid=grid, swept=set().union(*cells) - set(cells[0]).intersection(*cells))
    try:
        check_cells(configs)
        if not multirun:
            return [composer.hydra.run(config_name, job, arguments).return_value]
        batches = composer.hydra.multirun(config_name, job, arguments)
        return [result.return_value for batch in batches for result in batch]
    finally:
        forget_data()


def _distinct_configs(composer: Composer, cells: list[list[str]]) -> Iterator[DictConfig]:
    """Composing is slow, so cells that differ only in a well-formed seed are composed once."""
    seen = set()
    for overrides in cells:
        key = tuple(each for each in overrides if not each.removeprefix("seed=").isdecimal())
        if key not in seen:
            seen.add(key)
            yield composer.compose(overrides)
