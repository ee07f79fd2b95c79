"""A dry run: which runs of a grid are done, running, failed and still to run, and why."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..config.overrides import settings_of
from ..config.request import Request
from ..identity.digests import FILE, changed_code
from ..storage import store
from ..storage.pending import Pending
from ..storage.store import Record
from .planning import Planned, distinct, plan_grid
from .preflight import preflight
from .reporting import Preview, State, outcome_of, run_name, swept_overrides
from .spec import RunSpec


def previews(request: Request) -> Iterator[Preview]:
    planned = distinct(plan_grid(request))
    inapplicable = preflight([each.spec for each in planned if each.result is None])
    swept = swept_overrides([each.overrides for each in request.configs])
    stored_rows = defaultdict(dict)
    for record in store.load(request.results, quiet=True):
        if record.status in ("ok", "untested"):
            stored_rows[record.variant, record.task][record.row] = record
    for each in planned:
        spec = each.spec
        names = spec.variant_name, spec.task_name
        name = run_name(*names, spec.seed, spec.composed.label, spec.composed.overrides, swept)
        if spec.row in inapplicable:
            yield Preview(name, "not applicable", inapplicable[spec.row])
        else:
            yield Preview(name, *_state(each, request.results, stored_rows[names]))


def _state(planned: Planned, results: Path, rows: dict[str, Record]) -> tuple[State, str]:
    """`rows` has a finished run of each stored row of the same variant and task."""
    if record := planned.result:
        if record.status in ("ok", "untested"):
            return "done", outcome_of(record)
        return "not applicable", str(record.reason)
    pending = Pending(results, planned.spec.identity)
    attempt = pending.started()
    if attempt and pending.is_running():
        since = attempt.started[:19].replace("T", " ")
        return "running", f"on {attempt.environment['host']} since {since} UTC"
    if planned.stored and (record := store.decisive(planned.stored)).status == "failed":
        return "failed", f"{str(record.reason).splitlines()[0]}; it will be retried"
    if pending.checkpoint.exists():
        return "to run", "it was interrupted, and resumes from its checkpoint"
    if attempt:
        return "to run", "it was interrupted before its first checkpoint"
    if planned.spec.row in rows:
        return "to run", "its row lacks this seed or split"
    differences = [list(_differences(record, planned.spec)) for record in rows.values()]
    return "to run", ", ".join(min(differences, key=len, default=[])) or "nothing like it is stored"


def _differences(record: Record, spec: RunSpec) -> Iterator[str]:
    for name in changed_code(record.code, spec.code):
        yield f"{name} changed" if name.startswith(FILE) else f"the code of {name} changed"
    if record.data_checksum != spec.data.checksum:
        yield "the data changed"
    before = settings_of(record.config)
    after = settings_of(spec.config)
    for key in sorted(before.keys() | after):
        if before.get(key) != after.get(key) and not key.startswith("task.data.source."):
            yield f"{key} is {after.get(key, 'unset')}, not {before.get(key, 'unset')} as stored"
