"""Finding and opening a user's files."""

import gzip
import os
import re
import zlib
from collections.abc import Collection
from pathlib import Path

from bs4.dammit import UnicodeDammit

from ..data import DataError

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
    return re.findall("[a-z]+", path.name.lower().partition(".")[0])


def file_in(folder: Path, stems: Collection[str], is_needed: bool = True) -> Path | None:
    """The one file of such a name, in any letter case and format; or else, such as shop_edges.csv."""
    named = [path for path in files_in(folder) if not set(stems).isdisjoint(words_of(path))]
    found = [path for path in named if path.name.lower().partition(".")[0] in stems] or named
    if len(found) > 1:
        raise DataError(f"{folder} has both {found[0].name} and {found[1].name}: keep one")
    if is_needed and not found:
        raise DataError(f"{folder} has no file named {next(iter(stems))}, such as {next(iter(stems))}.csv")
    return next(iter(found), None)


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
    return UnicodeDammit(content_of(path), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
