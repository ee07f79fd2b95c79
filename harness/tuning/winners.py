"""The winners of a search as an experiment file."""

import os
from pathlib import Path
from typing import Any

import yaml

from ..config.composition import PRIMARY_CONFIG, Composed
from ..config.overrides import is_execution, key_of
from ..config.request import Request
from ..identity.digests import digest
from ..running.grid import TRIALS_FOLDER
from ..storage.store import write_whole, writing_to
from .study import Study

HEADER = "# The winners of `gnngrid tune`, chosen on validation scores.\n"


class _Dumper(yaml.SafeDumper):
    """Writes a list on one line."""


_Dumper.add_representer(
    list, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)


def final_split(finals: list[Composed]) -> list[str]:
    """The user's own override of `split`, if there is one. The winners keep it, even if it is null."""
    return [each for each in finals[0].overrides if key_of(each) == "split"][-1:]


def write_winners(request: Request, studies: dict[Study, list[Composed]], output: str | Path | None) -> Path:
    rows: dict[str, dict[str, Any]] = {}
    for study, finals in studies.items():
        cell, winner, seeds = study.cell, study.winner(), [each.config["seed"] for each in finals]
        if winner is not None or study.is_inapplicable:
            empty = {"variant": cell.variant, "tasks": [], "seeds": seeds, "per_task": {}}
            row = rows.setdefault(cell.label or f"{cell.variant} (tuned)", empty)
            own = [
                each
                for each in cell.overrides
                if key_of(each) not in ("variant", "task") and not is_execution(each)
            ]
            row["tasks"].append(cell.task)
            row["per_task"][cell.task] = {
                each.split("=")[0]: request.composer.parse(each).value()
                for each in own + final_split(finals) + (winner.overrides if winner else [])
            }
    path = Path(output or request.results / TRIALS_FOLDER / f"winners-{digest(rows)[:8]}.yaml")
    values: dict[str, Any] = {"settings": {"results": str(request.results)}}
    if request.config_dir is not None:
        values["config_dir"] = os.path.relpath(
            Path(request.config_dir).expanduser().resolve(), path.parent.resolve()
        )
    if request.composer.config_name != PRIMARY_CONFIG:
        values["config_name"] = request.composer.config_name
    notes = "".join(f"# {' '.join(study.summary().split())}\n" for study in studies)
    text = (
        HEADER
        + notes
        + yaml.dump(values | {"rows": rows}, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
    )
    # The user may have edited it, or written it.
    while path.exists() and path.read_bytes() != text.encode():
        path = path.with_stem(f"{path.stem}-{digest(text)[:8]}")
    with writing_to(path.parent):
        write_whole(path, text.encode())
    return path
