"""The part that a user's file puts each row in: by a column of words, or by masks."""

from collections.abc import Iterable, Mapping

import numpy as np

from ..data import DataError
from ..data.errors import some
from .table import Table, category_of, key_of

TRAIN, VALID, TEST, UNUSED = 0, 1, 2, -1
ROLES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("valid", "val", "validation", "dev"), VALID),
    **dict.fromkeys(("test", "testing"), TEST),
    "": UNUSED,
}
MASKS = {f"{word}_{end}": role for word, role in ROLES.items() if word for end in ("mask", "masks")}
FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False}


def role_columns(table: Table) -> list[int]:
    """The one named split, masks, and any other that says train and test."""
    return [
        column
        for column, name in enumerate(table.header)
        if key_of(name) in ("split", *MASKS) or _says_parts(table, column)
    ]


def _says_parts(table: Table, column: int) -> bool:
    def roles(texts: Iterable[str]) -> set[int | None]:
        return {ROLES.get(key_of(each)) for each in texts}

    if None in roles(table.cells[column].head(3)):
        return False
    return {TRAIN, TEST} <= roles(table.distinct(column)[1]) <= set(ROLES.values())


def roles_in(table: Table) -> np.ndarray | None:
    columns = role_columns(table) if (named := table.find("split")) is None else [named]
    names = [table.header[column] for column in columns]
    if not columns:
        return None
    if all(key_of(name) in MASKS for name in names):
        masks = {name: _looked_up(table, table.column(name), FLAGS, "{} is not 1 or 0") for name in names}
        return roles_of_masks(table.name, masks, len(table))[0]
    if len(columns) > 1:
        raise DataError(f"{table.name} has several splits ({some(names)}): name the one to use split")
    return _looked_up(table, columns[0], ROLES, "{} is not train, valid or test")


def _looked_up(table: Table, column: int, meanings: Mapping[str, int], problem: str) -> np.ndarray:
    codes, texts = table.distinct(column)
    words = [category_of(each) for each in texts]
    table.refuse(np.array([word not in meanings for word in words])[codes], column, problem)
    return np.array([meanings[word] for word in words])[codes]


def roles_of_masks(file: str, masks: Mapping[str, np.ndarray], nodes: int) -> list[np.ndarray]:
    """For each split. A mask has a value for each node, or a row of them for each split."""
    if not masks:
        return []
    flags = {MASKS[key_of(name)]: np.atleast_2d(mask).astype(bool) for name, mask in masks.items()}
    if not {TRAIN, TEST} <= flags.keys():
        raise DataError(f"{file} has {some(list(masks))}, and needs masks for both train and test")
    if any(each.shape != (len(flags[TRAIN]), nodes) for each in flags.values()):
        raise DataError(f"{file}: each mask needs a value for each of the {nodes:,} nodes")
    if (is_twice := (np.sum(list(flags.values()), axis=0) > 1).any(axis=0)).any():
        raise DataError(f"{file}: node {is_twice.argmax()}, counted from 0, is in two of the masks")
    return list(np.select(list(flags.values()), list(flags), UNUSED))
