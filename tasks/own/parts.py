"""The part that a user puts each row in: by a file for each part, a column of words, or masks."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ..data import DataError
from ..data.errors import abridged
from .files import files_in, words_of
from .table import Table, category_of, key_of

TRAIN, VALID, TEST, UNUSED = 0, 1, 2, -1
PART_WORDS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("valid", "val", "validation", "dev"), VALID),
    **dict.fromkeys(("test", "testing"), TEST),
    "": UNUSED,
}
MASKS = {f"{word}_{end}": part for word, part in PART_WORDS.items() if word for end in ("mask", "masks")}
FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False}


def has_part_files(folder: Path) -> bool:
    named = [_parts_named(words_of(path)) for path in files_in(folder)]
    return {TRAIN} in named and {TEST} in named


def part_files(folder: Path) -> dict[int, Path]:
    """Such as train.csv; where none has just that name, such as assay_train.csv. Validation may have none."""
    words = {path: words_of(path) for path in files_in(folder)}
    files = list(words)
    are_bare = any(_parts_named(each) == {TRAIN} for each in words.values() if len(each) == 1)
    found = {}
    for part, name in ((TRAIN, "train"), (VALID, "valid"), (TEST, "test")):
        named = [path for path in files if _parts_named(words[path]) == {part}]
        named = [path for path in named if are_bare and len(words[path]) == 1] or named
        if len(named) > 1:
            raise DataError(f"{folder} has both {named[0].name} and {named[1].name}: keep one")
        if named:
            found[part] = named[0]
        elif part != VALID:
            raise DataError(
                f"{folder} has no file named {name}, such as {name}.csv: "
                "task.path is one file, or a folder with a file for each part"
            )
    return found


def _parts_named(words: list[str]) -> set[int]:
    return {PART_WORDS[word] for word in words if word in PART_WORDS}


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


def says_parts(table: Table, column: int) -> bool:
    """Whether it is a mask, or holds the words train and test and no others but valid."""

    def parts(texts: Iterable[str]) -> set[int | None]:
        return {PART_WORDS.get(key_of(each)) for each in texts}

    if key_of(table.header[column]) in MASKS:
        return True
    if None in parts(table.cells[column].head(3)):
        return False
    return {TRAIN, TEST} <= parts(table.distinct(column)[1]) <= set(PART_WORDS.values())


def parts_in(table: Table, columns: list[int]) -> np.ndarray:
    """Each row's part, by one column of words or by masks."""
    names, hint = [table.header[column] for column in columns], " (task.split_column=false draws splits)"
    if all(key_of(name) in MASKS for name in names):
        masks = {
            name: _looked_up(table, table.column(name), FLAGS, "{} is not 1 or 0" + hint) for name in names
        }
        return parts_of_masks(table.name, masks, len(table))[0]
    return _looked_up(table, columns[0], PART_WORDS, "{} is not train, valid or test" + hint)


def _looked_up(table: Table, column: int, meanings: Mapping[str, int], problem: str) -> np.ndarray:
    codes, texts = table.distinct(column)
    words = [category_of(each) for each in texts]
    table.refuse(np.array([word not in meanings for word in words])[codes], column, problem)
    return np.array([meanings[word] for word in words])[codes]


def parts_of_masks(file: str, masks: Mapping[str, np.ndarray], nodes: int) -> list[np.ndarray]:
    """For each split. A mask has a value for each node, or a row of them for each split."""
    if not masks:
        return []
    flags = {MASKS[key_of(name)]: np.atleast_2d(mask).astype(bool) for name, mask in masks.items()}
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
