"""The first step of reading a table: each column gets a role, and each row that is left out a reason."""

from collections.abc import Iterable, Sequence
from typing import Literal

from ..data import DataError
from ..data.errors import abridged
from .table import Table, key_of

type Choice = str | Literal[False] | None
"""The value of a role's key: a column's name, false for no column, or None for the usual names."""

IGNORED = "ignored"
MOST_NAMED = 12


class Account:
    """A column has one role. Give out those that keys name first, as the usual names skip taken columns."""

    def __init__(self, table: Table, ignore: Iterable[str] | None = None) -> None:
        self.table = table
        self.roles: dict[int, str] = {}
        self._left_out: list[str] = []
        self.ignore(ignore or ())

    def ignore(self, names: Iterable[str]) -> None:
        """A column that has a role already keeps it."""
        for name in names:
            if self.table.find(name) not in self.roles:
                self.named(IGNORED, "ignore", name, in_all_files=False)

    def give(self, role: str, column: int, in_all_files: bool = True) -> int:
        name = self.table.header[column]
        if (taken := self.roles.setdefault(column, role)) != role:
            hint = "take it out of task.ignore" if taken == IGNORED else "name another column for one of them"
            raise DataError(f"{self.table.name}: {name} cannot be both {taken} and {role}: {hint}")
        if in_all_files and (file := self.table.lacking.get(column)):
            hint = f"set task.ignore=[{name}]"
            if role == "target":
                hint = "train on the other parts' rows alone, and give this file to predict"
            raise DataError(f"{file} has no column {name}: add it, or {hint}")
        return column

    def named(self, role: str, key: str, name: str, in_all_files: bool = True) -> int:
        """The column that `task.KEY` names."""
        if (column := self.table.find(name)) is None:
            has = abridged(self.table.header)
            raise DataError(f"{self.table.name} has no column {name}; it has {has}: see task.{key}")
        return self.give(role, column, in_all_files)

    def optional(self, role: str, key: str, choice: Choice, usual: Sequence[str] = ()) -> int | None:
        """The chosen column; without a choice, the free one with the first of the usual names."""
        if choice is not None:
            return None if choice is False else self.named(role, key, choice)
        found = (self.table.find(name) for name in usual)
        column = next((each for each in found if each is not None and each not in self.roles), None)
        return None if column is None else self.give(role, column)

    def needed(self, role: str, key: str, choice: str | None, usual: Sequence[str]) -> int:
        if (column := self.optional(role, key, choice, usual)) is None:
            raise DataError(
                f"{self.table.name} has no column {usual[0]}: "
                f"name one of {abridged(self.table.header)} with task.{key}=NAME"
            )
        return column

    def free(self) -> list[int]:
        return [column for column in range(len(self.table.header)) if column not in self.roles]

    def columns(self, role: str) -> list[int]:
        return [column for column, given in self.roles.items() if given == role]

    def leave_out(self, rows: Table, reason: str) -> None:
        """`rows` are some of the table's, as in `table[is_bad]`. `reason` follows "3 of 80 rows"."""
        if len(rows):
            count = f"{len(rows):,} of {len(self.table):,} rows"
            self._left_out.append(f"{count} {reason}, and are left out: {rows.listed()}")

    def notes(self) -> list[str]:
        """One line for the columns, and one for each reason to leave rows out."""
        names: dict[str, list[str]] = {}
        for column, role in (self.roles | dict.fromkeys(self.free(), "not used")).items():
            name = self.table.header[column]
            names.setdefault(role, []).append(name if is_named(name) else f"column {column + 1}")
        roles = "; ".join(f"{role}: {abridged(each, MOST_NAMED)}" for role, each in names.items())
        skipped = [
            f"{file}: titles and comments are skipped: rows {abridged(rows)}"
            for file, rows in self.table.skipped.items()
            if rows
        ]
        return [f"{self.table.name}, {len(self.table):,} rows. {roles}", *skipped, *self._left_out]


def is_named(name: str) -> bool:
    """pandas and R write a table's row numbers without a name, and pandas reads them back as Unnamed: 0."""
    return bool(name) and not key_of(name).startswith("unnamed:")
