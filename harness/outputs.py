"""The files that `-o` names. Only what gnngrid itself wrote is ever replaced."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import UsageError
from .storage.store import write_whole

PICTURES = (".png", ".svg", ".pdf")
# How a leaderboard begins in each format. It holds nothing but what the store has, so one that was written
# on another machine may be replaced too. Predictions may hold a user's own columns.
LEADERBOARD = re.compile(
    rb"task,version,variant,label,settings,status,superseded,rank,"
    rb'|\[\s+\{\s+"task": .*\s+"version": .*\s+"variant": .*\s+"label": '
    rb"|% Needs \\usepackage\{booktabs\} and \\usepackage\{graphicx\}\.\s"
    rb"|<!doctype html>(\s+<.*){4}\s+<title>gnngrid leaderboard</title>"
    rb"|(### )?(.*: test .*, (higher|lower) is better.*|Across tasks)\s+(\| +)?(rank|variant) "
)


def picture_path(name: str | Path) -> Path:
    if (path := Path(name).expanduser()).suffix.lower() not in PICTURES:
        raise UsageError(f"{path} must end in {' or '.join(PICTURES)}")
    require_replaceable(path)
    return path


def require_replaceable(path: Path) -> None:
    with _writing(path):
        if not path.is_file() or not path.stat().st_size:
            return
        with path.open("rb") as file:
            if (note := _note_of(path)).exists():
                is_own = note.read_text() == hashlib.file_digest(file, "sha256").hexdigest()
                why = "was changed after gnngrid wrote it"
            else:
                is_own, why = LEADERBOARD.match(file.read(4096)), "exists and is not known as gnngrid's own"
    if not is_own:
        raise UsageError(f"{path} {why}, so it is not overwritten: name another file, or delete it first")


def write_output(path: Path, content: bytes) -> None:
    require_replaceable(path)
    with _writing(path):
        if path.exists() and not path.is_file():
            # Such as /dev/stdout.
            path.write_bytes(content)
            return
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        write_whole(path.resolve(), content)
    with suppress(OSError):
        (note := _note_of(path)).parent.mkdir(parents=True, exist_ok=True)
        write_whole(note, hashlib.sha256(content).hexdigest().encode())


def _note_of(path: Path) -> Path:
    """The file in the user's cache that has the digest of what was last written there."""
    import pooch

    return pooch.os_cache("gnngrid") / "outputs" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}") from error
