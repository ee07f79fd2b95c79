"""The winners of a search as an experiment file."""

import os
from pathlib import Path
from typing import Any

import yaml

from ..board.rows import TUNED_LABEL
from ..config.composition import PRIMARY_CONFIG
from ..config.overrides import is_execution, key_of
from ..config.request import Request
from ..identity.digests import digest
from ..identity.user_code import user_folder
from ..running.grid import TRIALS_FOLDER
from ..storage.store import write_whole, writing_to
from .study import Study

HEADER = "# The winners of `gnngrid tune`, chosen on validation scores.\n"


class _Dumper(yaml.SafeDumper):
    """Writes a list on one line."""


_Dumper.add_representer(
    list, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)


def _typed_split(study: Study) -> list[str]:
    """Return the user's own override of `split`, if there is one. The winners keep it, even if it is null."""
    return [each for each in study.finals[0].overrides if key_of(each) == "split"][-1:]


def note_on_splits(study: Study) -> str | None:
    if (winner := study.winner()) is None or winner.record.splits == 1:
        return None
    split = winner.record.split
    if _typed_split(study) and any(each.config["split"] != split for each in study.finals):
        return f"Tuning on split {split} saw test rows of the other splits, so scores there are flattered"
    return f"They run on the split that they were tuned on: give their rivals split={split} too"


def write_winners(request: Request, studies: list[Study], output: str | Path | None) -> Path:
    rows: dict[str, dict[str, Any]] = {}
    for study in studies:
        base = study.base
        winner = study.winner()
        if winner is None and not study.is_inapplicable:
            continue
        seeds = [each.config["seed"] for each in study.finals]
        empty = {"variant": base.variant, "tasks": [], "seeds": seeds, "per_task": {}}
        row = rows.setdefault(base.label or TUNED_LABEL.format(base.variant), empty)
        row["tasks"].append(base.task)
        row["per_task"][base.task] = {
            each.split("=")[0]: request.composer.parse(each).value()
            for each in [*base.overrides, *_typed_split(study), *(winner.overrides if winner else [])]
            if key_of(each) not in ("variant", "task") and not is_execution(each)
        }
    path = Path(output or request.results / TRIALS_FOLDER / f"winners-{digest(rows)[:8]}.yaml")
    values: dict[str, Any] = {"settings": {"results": str(request.results)}}
    if request.config_dir is not None:
        values["config_dir"] = os.path.relpath(user_folder(request.config_dir), path.parent.resolve())
    if request.composer.config_name != PRIMARY_CONFIG:
        values["config_name"] = request.composer.config_name
    notes = "".join(f"# {' '.join(study.summary().split())}\n" for study in studies)
    body = yaml.dump(values | {"rows": rows}, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
    text = HEADER + notes + body
    # A file with other content is the user's, and is never replaced.
    while path.exists() and path.read_bytes() != text.encode():
        path = path.with_stem(f"{path.stem}-{digest(text)[:8]}")
    with writing_to(path.parent):
        write_whole(path, text.encode())
    return path
