"""`gnngrid run --dry-run`: what is done, running, failed and still to run, and why."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..config.composition import PRIMARY_CONFIG
from ..config.overrides import settings_of
from ..config.request import Request
from ..storage import store
from ..storage.pending import Pending
from ..storage.store import Record
from .grid import started
from .reporting import cell_name, outcome_of, swept_overrides

if TYPE_CHECKING:
    from .planning import Planned
    from .spec import RunSpec

State = Literal["done", "not applicable", "running", "failed", "to run"]


@dataclass(frozen=True)
class Preview:
    name: str
    state: State
    why: str


def dry_run(
    *overrides: str | Path,
    multirun: bool = True,
    config_dir: str | Path | None = None,
    config_name: str = PRIMARY_CONFIG,
    like: str | Path | None = None,
) -> list[Preview]:
    """What `run` would do with the same arguments. It fetches missing data, and changes no store."""
    request = Request(overrides, multirun, config_dir, config_name, like)
    with started(request):
        from .planning import distinct, plan_grid
        from .preflight import preflight

        planned = distinct(plan_grid(request))
        inapplicable = preflight([each.cell for each in planned if each.result is None])
        swept, others = swept_overrides([each.overrides for each in request.configs]), defaultdict(dict)
        for record in store.load(request.results, quiet=True):
            if record.status == "ok":
                others[record.variant, record.task][record.row] = record
        previews = []
        for each in planned:
            cell, composed = each.cell, each.cell.composed
            name = cell_name(
                composed.variant, cell.task_name, cell.seed, composed.label, composed.overrides, swept
            )
            if cell.row in inapplicable:
                previews.append(Preview(name, "not applicable", inapplicable[cell.row]))
            else:
                stored_rows = others[composed.variant, cell.task_name]
                previews.append(Preview(name, *_state(each, request.results, stored_rows)))
    return previews


def print_previews(previews: list[Preview]) -> None:
    for each in previews:
        print(f"{each.state:<15}{each.name}: {each.why}")
    counts = Counter(each.state for each in previews)
    print(f"In all: {', '.join(f'{count} {state}' for state, count in counts.items())}")


def _state(planned: Planned, results: Path, rows: dict[str, Record]) -> tuple[State, str]:
    if record := planned.result:
        return (
            ("done", outcome_of(record)) if record.status == "ok" else ("not applicable", str(record.reason))
        )
    pending = Pending(results, planned.cell.identity)
    attempt = pending.started()
    if attempt and pending.is_running():
        return (
            "running",
            f"on {attempt.environment['host']} since {attempt.started[:19].replace('T', ' ')} UTC",
        )
    if planned.stored and (record := store.counting(planned.stored)).status == "failed":
        return "failed", f"{str(record.reason).splitlines()[0]}; it will be retried"
    if pending.checkpoint.exists():
        return "to run", "it was interrupted, and resumes from its checkpoint"
    if attempt:
        return "to run", "it was interrupted before its first checkpoint"
    if planned.cell.row in rows:
        return "to run", "its row lacks this seed or split"
    differences = [_differences(record, planned.cell) for record in rows.values()]
    return "to run", ", ".join(min(differences, key=len, default=[])) or "nothing like it is stored"


def _differences(record: Record, cell: RunSpec) -> list[str]:
    from ..identity.digests import FILE, changed_code

    before, after = settings_of(record.config), settings_of(cell.config)
    changed = changed_code(record.code, cell.code)
    found = [f"{name if name.startswith(FILE) else f'the code of {name}'} changed" for name in changed]
    found += ["the data changed"] * (record.data_checksum != cell.data.checksum)
    return found + [
        f"{key} is {after.get(key, 'unset')}, not {before.get(key, 'unset')} as stored"
        for key in sorted(before.keys() | after)
        if before.get(key) != after.get(key) and not key.startswith("task.data.source.")
    ]
