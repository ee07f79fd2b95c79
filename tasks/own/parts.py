"""The part that a user puts each row in: by a file for each part, a column of words, or masks."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ..data import DataError
from ..data.errors import abridged
from .files import files_in, only_file, stem_of, words_of
from .table import Table, category_of, key_of

TRAIN, VALID, TEST, UNUSED = 0, 1, 2, -1
PART_WORDS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("valid", "val", "validation", "dev"), VALID),
    **dict.fromkeys(("test", "testing"), TEST),
    "": UNUSED,
}
MASKS = {f"{word}_{end}": part for word, part in PART_WORDS.items() if word for end in ("mask", "masks")}
PART_FLAGS = {start + word: part for word, part in PART_WORDS.items() if word for start in ("", "is_", "in_")}
MOST_PART_WORDS = 10
FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False}


def has_part_files(folder: Path) -> bool:
    return {TRAIN, TEST} <= set(map(_part_of, files_in(folder)))


def part_files(folder: Path) -> dict[int, Path]:
    """Find files such as train.csv, or else such as assay_train.csv. The validation part needs none."""
    files = files_in(folder)
    plain = [path for path in files if re.sub("[^a-z]", "", stem_of(path)) in PART_WORDS]
    if TRAIN not in map(_part_of, plain):
        plain = []
    found = {}
    for part, name in ((TRAIN, "train"), (VALID, "valid"), (TEST, "test")):
        named = [path for path in files if _part_of(path) == part]
        if named:
            found[part] = only_file([path for path in named if path in plain] or named)
        elif part != VALID:
            raise DataError(
                f"{folder} has no file named {name}, such as {name}.csv: "
                "task.path is one file, or a folder with a file for each part"
            )
    return found


def _part_of(path: Path) -> int | None:
    """A name such as train_test_split.py speaks of two parts, and is neither's."""
    parts = {PART_WORDS[word] for word in words_of(path) if word in PART_WORDS}
    return parts.pop() if len(parts) == 1 else None


def read_parts(path: Path, read: Callable[[Path], Table]) -> Table:
    """One file's table, or those of a folder's parts as one, whose columns are matched by name."""
    if not path.is_dir():
        return read(path)
    return joined_tables(path.resolve().name, {part: read(file) for part, file in part_files(path).items()})


def joined_tables(name: str, tables: Mapping[int, Table]) -> Table:
    names: dict[tuple[str, int], str] = {}
    frames = []
    for table in tables.values():
        keys = pd.Series(map(key_of, table.header))
        # A name that stands twice is told apart by its turn.
        own = list(zip(keys, keys.groupby(keys).cumcount(), strict=True))
        names |= {key: each for key, each in zip(own, table.header, strict=True) if key not in names}
        places = {key: place for place, key in enumerate(names)}
        frames.append(table.cells.set_axis([places[key] for key in own], axis=1))
    columns = range(len(names))
    return Table(
        name,
        list(names.values()),
        pd.concat([frame.reindex(columns=columns, fill_value="").astype(object) for frame in frames]),
        tables[TRAIN].separator,
        tables[TRAIN].has_header,
        np.repeat(list(tables), [len(table) for table in tables.values()]),
        {part: table.name for part, table in tables.items()},
        {
            column: table.name
            for table, frame in zip(tables.values(), frames, strict=True)
            for column in set(columns) - set(frame.columns)
        },
        {file: rows for table in tables.values() for file, rows in table.skipped.items()},
    )


def mask_columns(table: Table) -> dict[int, int]:
    """Find the masks, each with its part. A name such as is_test counts only beside one such as is_train."""
    names = dict(enumerate(map(key_of, table.header)))
    flags = {
        column: PART_FLAGS[name]
        for column, name in names.items()
        if name in PART_FLAGS and set(map(category_of, table.distinct(column)[1])) <= FLAGS.keys()
    }
    masks = {column: MASKS[name] for column, name in names.items() if name in MASKS}
    return masks or (flags if {TRAIN, TEST} <= set(flags.values()) else {})


def says_parts(table: Table, column: int) -> bool:
    """Tell whether the column has few words, among which are train and test."""
    if len(table.cells[column].head(100).unique()) > MOST_PART_WORDS:
        return False
    words = {key_of(each).removesuffix("_set") for each in table.distinct(column)[1]}
    return len(words) <= MOST_PART_WORDS and {TRAIN, TEST} <= set(map(PART_WORDS.get, words))


def parts_in(table: Table, columns: list[int]) -> np.ndarray:
    """Read each row's part from masks, or from one column of words."""
    hint = " (task.split_column=false draws splits)"
    if columns[0] not in mask_columns(table):
        return _looked_up(table, columns[0], PART_WORDS, "{} is not train, valid or test" + hint)
    masks = {
        table.header[each]: _looked_up(table, each, FLAGS, "{} is not 1 or 0" + hint) for each in columns
    }
    return parts_of_masks(table.name, masks, len(table))[0]


def _looked_up(table: Table, column: int, meanings: Mapping[str, int], problem: str) -> np.ndarray:
    codes, texts = table.distinct(column)
    words = [key_of(category_of(each)).removesuffix("_set") for each in texts]
    table.refuse(np.array([word not in meanings for word in words])[codes], column, problem)
    return np.array([meanings[word] for word in words])[codes]


def parts_of_masks(file: str, masks: Mapping[str, np.ndarray], nodes: int) -> list[np.ndarray]:
    """For each split. A mask has a value for each node, or a row of them for each split."""
    if not masks:
        return []
    flags = {
        (MASKS | PART_FLAGS)[key_of(name)]: np.atleast_2d(mask).astype(bool) for name, mask in masks.items()
    }
    if not {TRAIN, TEST} <= flags.keys():
        raise DataError(
            f"{file} has {abridged(list(masks))}, and needs masks for both train and test, "
            "or task.split_column=false"
        )
    if any(each.shape != (len(flags[TRAIN]), nodes) for each in flags.values()):
        raise DataError(f"{file}: each mask needs a value for each of the {nodes:,} nodes")
    if (is_twice := (np.sum(list(flags.values()), axis=0) > 1).any(axis=0)).any():
        raise DataError(f"{file}: node {is_twice.argmax()}, counted from 0, is in two of the masks")
    return list(np.select(list(flags.values()), list(flags), UNUSED))
