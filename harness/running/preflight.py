"""Before anything trains: finding the mistakes in a grid's data, models and W&B settings."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

from ...tasks.data import DataError, Dataset
from ...tasks.data.checks import CHECKS
from ...tasks.data.errors import abridged
from ...tasks.data.leaks import label_copies, repeats
from ...variants.stack.settings import NotApplicableError
from ..causes import explained, is_out_of_memory
from ..config.wandb_settings import WandbSettings
from ..errors import UsageError
from .spec import RunSpec

_checked: WeakSet[Dataset] = WeakSet()


@contextmanager
def build_errors(spec: RunSpec) -> Iterator[None]:
    """Report any error as the user's mistake in this run."""
    try:
        yield
    except DataError as error:
        raise UsageError(f"{spec.task_name}: {error}") from error
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"{spec}: {explained(error)}") from error


def print_notes(spec: RunSpec) -> None:
    data = spec.data
    notes = list(data.notes)
    if data.split_origin:
        sizes = ", ".join(f"{len(rows):,} {part}" for part, rows in data.splits[spec.split].items())
        which = f" {spec.split} (of 0 to {len(data.splits) - 1})" if len(data.splits) > 1 else ""
        notes.append(f"split{which}, {data.split_origin}: {sizes}")
    for note in notes:
        print(f"{spec.task_name}: {note}", file=sys.stderr)


def preflight(specs: list[RunSpec], builds_estimators: bool = True) -> dict[str, str]:
    """Check what could otherwise stop the runs later, and return why each inapplicable row is so."""
    built = set()
    inapplicable = {}
    for spec in specs:
        WandbSettings(**spec.config["wandb"]).check(len(specs))
        with build_errors(spec):
            if spec.data not in _checked:
                print_notes(spec)
                for check in CHECKS.values():
                    if problem := check(spec.data):
                        raise DataError(problem)
                _check_leaks(spec)
                _checked.add(spec.data)
            if builds_estimators and (key := (spec.row, spec.config["backend"], spec.device)) not in built:
                built.add(key)
                try:
                    spec.meet_budget()
                    spec.new_estimator()
                except NotApplicableError as error:
                    inapplicable[spec.row] = str(error)
                except Exception as error:
                    # A model that is too large fails in its own run, and stops no others.
                    if not is_out_of_memory(error):
                        raise
    return inapplicable


def _check_leaks(spec: RunSpec) -> None:
    """A published set is taken as it is, and `gnngrid inspect` tells of its leaks."""
    if spec.config["task"]["data"]["_target_"].startswith("gnngrid.tasks.data."):
        return
    parts = spec.data.splits[spec.split]
    if copies := label_copies(spec.data, parts):
        names = ",".join(name if name.isalnum() else f'"{name}"' for name in copies)
        ignore, allow = (shlex.quote(f"task.{key}=[{names}]") for key in ("ignore", "allow_leak"))
        raise DataError(
            f"{abridged(list(copies.values()), 3)}. Leave it out with {ignore}, or, if it is known before "
            f"the label is, keep it with {allow}"
        )
    for sign in repeats(spec.data, parts):
        print(f"{spec.task_name}: a sign of leakage: {sign}", file=sys.stderr)
