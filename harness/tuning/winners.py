"""The winners of a search as an experiment file."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ..board.rows import TUNED_LABEL, grouped
from ..config.composition import PRIMARY_CONFIG
from ..config.overrides import is_execution, key_of, values_of
from ..config.request import Request
from ..errors import UsageError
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


def _by_row(studies: list[Study]) -> list[list[Study]]:
    return grouped(studies, lambda study: (study.base.label, study.base.variant, study.base.task))


def notes_on_splits(studies: list[Study]) -> Iterator[str]:
    for own in _by_row(studies):
        winner = own[0].winner()
        if winner and len(own) < winner.record.splits:
            splits = ",".join(str(study.split) for study in own)
            yield f"They run on the splits that they were tuned on: give their rivals split={splits} too"


def _settings(request: Request, own: list[Study]) -> dict[str, Any]:
    """A row's keys on one task. What differs between its splits' winners is a list under `per_split`."""
    winners = [winner for study in own if (winner := study.winner())]
    settings = {
        each.split("=")[0]: request.composer.parse(each).value()
        for each in [*own[0].base.overrides, *(winners[0].overrides if winners else [])]
        if key_of(each) not in ("variant", "task") and not is_execution(each)
    }
    if len(own) == 1:
        return settings
    del settings["split"]
    # From the configs, since an untuned winner has no overrides, and one key may follow from another.
    chosen = [values_of(winner.record.config) for winner in winners]
    columns = {key: [each.get(key) for each in chosen] for key in next(iter(chosen), ())}
    if chosen and chosen[0].get("model.params"):
        del columns["model.hidden"]
    columns = {key: values for key, values in columns.items() if values.count(values[0]) < len(values)}
    columns["split"] = [study.split for study in own]
    shared = {key: value for key, value in settings.items() if key not in columns}
    return shared | {f"+per_split.{key}": values for key, values in columns.items()}


def write_winners(request: Request, studies: list[Study], output: str | Path | None) -> Path:
    """A row is left out of a task if one of its splits has no winner."""
    rows: dict[str, dict[str, Any]] = {}
    for own in _by_row(studies):
        if any(study.winner() is None and not study.is_inapplicable for study in own):
            continue
        base = own[0].base
        empty = {"variant": base.variant, "tasks": [], "per_task": {}}
        row = rows.setdefault(base.label or TUNED_LABEL.format(base.variant), empty)
        row["tasks"].append(base.task)
        seeds = sorted(each.config["seed"] for study in own for each in study.finals)
        # A swept split can leave a task fewer seeds than another has.
        row["seeds"] = [seed for seed in row.get("seeds", seeds) if seed in seeds]
        row["per_task"][base.task] = _settings(request, own)
    if not rows:
        raise UsageError("no search has finished trials on all its splits, so there are no winners")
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
