"""`gnngrid list`: the variants and tasks that can be named."""

import re
from dataclasses import dataclass
from pathlib import Path

from ... import conf
from ..identity.user_code import user_folder
from ..terminal import aligned


@dataclass(frozen=True)
class Entry:
    group: str
    """ "variant" or "task"."""
    name: str
    kind: str
    """A task's kind: its file under kind/."""
    description: str
    """The first comment in its YAML file."""


def catalogue(config_dir: str | Path | None = None) -> list[Entry]:
    folders = [Path(conf.__file__).parent, *([] if config_dir is None else [user_folder(config_dir)])]
    entries = []
    for group in ("variant", "task"):
        paths = {path.stem: path for folder in folders for path in (folder / group).glob("*.yaml")}
        found = [_entry(group, name, path.read_text("utf-8-sig", "replace")) for name, path in paths.items()]
        entries += sorted(found, key=lambda entry: (entry.kind, entry.name))
    return entries


def _entry(group: str, name: str, text: str) -> Entry:
    kind = re.search(r"/kind: *(\w+)", text)
    description = re.search(r"^# *(?! *@package)(.+)", text, re.MULTILINE)
    return Entry(group, name, kind[1] if kind else "", description[1].strip() if description else "")


def catalogue_text(entries: list[Entry]) -> str:
    variants = [(each.name, each.description) for each in entries if each.group == "variant"]
    tasks = [(each.name, each.kind, each.description) for each in entries if each.group == "task"]
    tables = [("variant", "description"), *variants], [("task", "kind", "description"), *tasks]
    return "\n\n".join("\n".join(aligned(table)) for table in tables)
