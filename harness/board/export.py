"""Rows for programs: as JSON, CSV, a data frame or a W&B table."""

import json
import secrets
import sys
from typing import TYPE_CHECKING, Any

from ..config.overrides import as_hydra_value
from ..config.wandb_settings import WandbSettings
from ..errors import UsageError
from ..running.tracking import open_run
from ..spreadsheet import csv_text
from .rows import Row
from .sweeps import values_in, varying_keys

if TYPE_CHECKING:
    import pandas as pd


def dataframe(rows: list[Row]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(_flat(rows))


def log_to_wandb(rows: list[Row], mode: Any = None) -> None:
    """Log the rows as the table `leaderboard` of a new W&B run, in the project of the newest stored run."""
    import wandb

    if (store := next((row.store for row in rows if not row.reference), None)) is None:
        raise UsageError("there are no rows of yours to log")
    newest = max((run for row in rows for run in row.runs), key=lambda run: run.started)
    place = newest.environment.get("wandb", {})
    settings = WandbSettings(mode, place.get("project"), place.get("entity"))
    flat = _flat(rows)
    settings.check()
    try:
        names = {"id": secrets.token_hex(6), "name": "leaderboard", "job_type": "leaderboard"}
        with open_run(settings, settings.chosen_mode, store, **names) as run:
            lines: Any = [list(each.values()) for each in flat]
            # A setting may be a number in one row and a word in the next.
            run.log({"leaderboard": wandb.Table(list(flat[0]), lines, allow_mixed_types=True)})
    except (wandb.Error, TimeoutError) as error:
        raise UsageError(f"W&B did not take the table: {error}") from error
    print(
        f"The table is logged to W&B's project {settings.chosen_project}, {settings.chosen_mode}",
        file=sys.stderr,
    )


def _flat(rows: list[Row]) -> list[dict[str, Any]]:
    """Flatten the rows' fields, so that every value is a number, a text or None."""
    names = dict.fromkeys(name for row in rows for name in row.scores)
    varying = varying_keys(rows)
    flat = []
    for row in rows:
        values = {}
        for key, value in row.to_dict().items():
            if key == "interval":
                values["interval_low"], values["interval_high"] = value or (None, None)
            elif key == "scores":
                values |= {f"test/{name}": value.get(name) for name in names}
            else:
                values[key] = " ".join(map(str, value)) if isinstance(value, list) else value
        settings = values_in(row)
        for key in varying:
            values[key] = as_hydra_value(value) if isinstance(value := settings.get(key), list) else value
        flat.append(values)
    return flat


def json_text(rows: list[Row]) -> str:
    return json.dumps([row.to_dict() for row in rows], indent=1) + "\n"


def flat_csv(rows: list[Row]) -> str:
    flat = _flat(rows)
    return csv_text({name: [each[name] for each in flat] for name in next(iter(flat), ())}, digits=None)
