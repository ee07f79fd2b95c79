"""Files that settings name, such as a layer's pretrained weights. Their content is part of a run."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import UsageError


def named_files(settings: Any, folders: list[Path], store: Path) -> dict[str, str]:
    """A digest for each text in the settings that is a file's or folder's path, from one of `folders`."""
    found = {}
    for text in _texts(settings, False):
        # Unlike pathlib's, these take any text, however long or odd.
        paths = (folder / os.path.expanduser(text) for folder in folders)  # noqa: PTH111
        if (path := next(filter(os.path.exists, paths), None)) is None:
            continue
        try:
            if path.is_file():
                found[text] = file_digest(path)
            elif not any(each.resolve().is_relative_to(path.resolve()) for each in (store, *folders)):
                listing = [(str(each.relative_to(path)), file_digest(each)) for each in _files_in(path)]
                found[text] = hashlib.sha256(ascii(listing).encode()).hexdigest()[:16]
        except OSError as error:
            raise UsageError(f"a setting names {text}, which cannot be read: {error.strerror}") from error
    return found


def _texts(settings: Any, is_foreign: bool) -> Iterator[str]:
    if isinstance(settings, Mapping):
        is_foreign = (
            not str(settings["_target_"]).startswith("gnngrid.") if "_target_" in settings else is_foreign
        )
        settings = [value for key, value in settings.items() if key not in ("_target_", "search")]
    if isinstance(settings, list):
        for each in settings:
            yield from _texts(each, is_foreign)
    # A built-in part's word, such as mean, names no file, whatever lies in the folder.
    elif isinstance(settings, str) and settings and (is_foreign or "." in settings or "/" in settings):
        yield settings


def _files_in(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(part.startswith((".", "__pycache__")) for part in path.relative_to(folder).parts)
    ]


def file_digest(path: Path) -> str:
    status = path.stat()
    return content_digest(path.absolute(), status.st_size, status.st_ctime_ns)


@cache
def content_digest(path: Path, size: int, changed: int) -> str:
    """A command reads a file once for all its cells, and again if it changes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
