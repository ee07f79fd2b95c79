"""Rows for programs: as JSON, CSV, a data frame or a W&B table."""

import json
import secrets
import sys
from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from ..spreadsheet import csv_text
from .rows import Row

if TYPE_CHECKING:
    import pandas as pd


def dataframe(rows: list[Row]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(_flat(rows))


def log_to_wandb(rows: list[Row], mode: Any = None) -> None:
    """As the table `leaderboard` of a run of its own, in the project of the newest run."""
    import wandb

    from ..running.tracking import Tracking

    if not rows:
        raise UsageError("there are no rows to log")
    newest = max((run for row in rows for run in row.runs), key=lambda run: run.started)
    place = newest.environment.get("wandb", {})
    settings, flat = Tracking(mode, place.get("project"), place.get("entity")), _flat(rows)
    settings.check()
    try:
        names = {"id": secrets.token_hex(6), "name": "leaderboard", "job_type": "leaderboard"}
        with settings.open(settings.chosen_mode, rows[0].store, **names) as run:
            run.log({"leaderboard": wandb.Table(list(flat[0]), [list(each.values()) for each in flat])})
    except (wandb.Error, TimeoutError) as error:
        raise UsageError(f"W&B did not take the table: {error}") from error
    print(
        f"The table is logged to W&B's project {settings.chosen_project}, {settings.chosen_mode}",
        file=sys.stderr,
    )


def _flat(rows: list[Row]) -> list[dict[str, Any]]:
    """Every value is a number, a text or None."""
    names = dict.fromkeys(name for row in rows for name in row.scores)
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
        flat.append(values)
    return flat


def json_text(rows: list[Row]) -> str:
    return json.dumps([row.to_dict() for row in rows], indent=1) + "\n"


def flat_csv(rows: list[Row]) -> str:
    flat = _flat(rows)
    return csv_text([*flat[:1], *(each.values() for each in flat)])
