"""Show the variants and tasks."""

import re
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from ... import conf
from ..identity.user_code import user_folder
from ..terminal import aligned
from . import AddArgument


@dataclass(frozen=True)
class Entry:
    group: str
    """Either `variant` or `task`."""
    name: str
    kind: str
    """For a task, the name of its file in conf/kind/."""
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


def add_arguments(add: AddArgument) -> None:
    """This command has no options of its own."""


def execute(arguments: Namespace) -> None:
    entries = catalogue(arguments.config_dir)
    variants = [(each.name, each.description) for each in entries if each.group == "variant"]
    tasks = [(each.name, each.kind, each.description) for each in entries if each.group == "task"]
    print(*aligned([("variant", "description"), *variants]), "", sep="\n")
    print(*aligned([("task", "kind", "description"), *tasks]), sep="\n")
