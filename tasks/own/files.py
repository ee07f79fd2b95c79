"""Finding and opening a user's files."""

import gzip
import os
import re
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path

from bs4.dammit import UnicodeDammit

from ..data import DataError
from ..data.errors import abridged

DGL_SUFFIXES = (".bin", ".dgl")
ARRAY_SUFFIXES = (".npz", *DGL_SUFFIXES)
MOST_BYTES = 2**31
# Of a matrix of features.
MOST_NUMBERS = 2**30


def existing(path: str | Path | None) -> Path:
    if path is None:
        raise DataError("name the data, as in task.path=FILE")
    if not (found := Path(path).expanduser()).exists():
        raise DataError(f"there is no {found}")
    return found


def suffix_of(path: Path | str) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_graph_table(path: Path) -> bool:
    """Whether it is named like one of the two tables in a graph's folder."""
    return path.name.lower().startswith(("nodes.", "edges.")) and path.suffix.lower() not in ARRAY_SUFFIXES


def task_name(given: str) -> str:
    """That of the file, or of the graph's folder."""
    path = Path(os.path.normpath(Path(given).expanduser().absolute()))
    if is_graph_table(path):
        return path.parent.name
    return path.name if path.is_dir() else Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def files_in(folder: Path) -> list[Path]:
    """Without hidden files, and the locks of office programs."""
    return sorted(path for path in folder.iterdir() if path.is_file() and path.name[0] not in ".~")


def words_of(path: Path) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", path.name).lower())


def stem_of(path: Path) -> str:
    return path.name.lower().partition(".")[0]


def file_in(folder: Path, words: Sequence[str]) -> Path:
    """Find the file named by the first of these words that any has: edges.csv, or else shop_edges.csv."""
    for word in words:
        named = [path for path in files_in(folder) if word in words_of(path)]
        if named:
            return only_file([path for path in named if stem_of(path) == word] or named)
    raise DataError(f"{folder} has no file named {words[0]}, such as {words[0]}.csv")


def only_file(paths: Sequence[Path]) -> Path:
    if len(paths) > 1:
        raise DataError(f"{paths[0].parent} has both {paths[0].name} and {paths[1].name}: keep one")
    return paths[0]


def unread_files(folder: Path, read: Collection[Path]) -> list[str]:
    """Make the note that names the folder's other files, if there are any."""
    others = [path.name for path in files_in(folder) if path not in read]
    return [f"these files are not read: {abridged(others)}"] if others else []


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise DataError(f"{path} holds more than {MOST_BYTES // 2**30} GB, the most that gnngrid reads")


def check_shape(path: Path | str, rows: int, columns: int) -> None:
    if rows * columns > MOST_NUMBERS:
        raise DataError(f"{path} would give {rows:,} × {columns:,} features; {MOST_NUMBERS:,} are the most")


def content_of(path: Path) -> bytes:
    try:
        check_size(path, path.stat().st_size)
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as file:
            # Measured before it is held.
            check_size(path, file.seek(MOST_BYTES + 1))
        return gzip.decompress(path.read_bytes())
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from error


def text_of(path: Path) -> str:
    if not (content := content_of(path)):
        return ""
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
