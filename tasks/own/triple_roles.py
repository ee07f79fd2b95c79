"""Which columns of a table of triples are head, relation and tail, and which says whether a row is true."""

from typing import NamedTuple

import numpy as np

from ..data import DataError
from ..data.errors import abridged
from .account import Account, Choice
from .cells import NO_NUMBER
from .parsing import HeaderMatch, naming
from .table import Table, category_of, key_of
from .triple_files import HEADER

WORDS = (
    ("head", "subject", "source", "from", "entity1", "h", "s"),
    ("relation", "predicate", "type", "rel", "r", "p", "metaedge", "interaction"),
    ("tail", "object", "target", "to", "entity2", "t", "o"),
)
NAMES = tuple([f"{name}{end}" for name in names for end in ("", "_id", "_name")] for names in WORDS)
TRUTH_NAMES = ("label", "truth", "true", "is_true", "truth_value", "correct", "is_correct")
NEGATION_NAMES = ("negated", "is_negated", "negation", "negative", "is_negative", "false", "is_false")
TRUTH = {
    **dict.fromkeys(("1", "+1", "true", "t", "yes", "y", "positive", "pos", "correct", "valid"), True),
    **dict.fromkeys(("0", "-1", "false", "f", "no", "n", "negative", "neg", "not"), False),
    **dict.fromkeys(("incorrect", "invalid", "wrong"), False),
}


class Endpoints(NamedTuple):
    """The keys under `task` that name the three columns."""

    head: str | None = None
    relation: str | None = None
    tail: str | None = None

    @property
    def match(self) -> HeaderMatch:
        """A column's number is no name to look for: a row of numbered entities would pass for the header."""
        named = zip(self, NAMES, strict=True)
        return naming(*([name] if name and not name.isdecimal() else usual for name, usual in named))

    def name(self, account: Account) -> None:
        """Give their roles to the columns that these keys name, and then to those that the header does."""
        for role, name in zip(HEADER, self, strict=True):
            account.optional(role, role, name)
        for role, name, usual in zip(HEADER, self, NAMES, strict=True):
            if name is None and account.table.has_header:
                account.needed(role, role, None, usual)

    def columns(self, account: Account) -> list[int]:
        """Without a header, the columns that have no other role are the three, in their order."""
        table, missing = account.table, [role for role in HEADER if not account.columns(role)]
        if missing and len(account.free()) != len(missing):
            raise DataError(
                f"{table.name} has {len(table.header)} columns and no header with head, relation and tail; "
                f"it begins with {abridged(table.cells.iloc[0].tolist(), 6)}. "
                "Give the three's names or numbers, as in task.head=1 task.relation=2 task.tail=3"
            )
        for role, column in zip(missing, account.free(), strict=False):
            account.give(role, column)
        return [account.columns(role)[0] for role in HEADER]


def true_rows(account: Account, truth: Choice) -> np.ndarray:
    """Sets for classifying triples list false ones too. A part's file without that column has only facts."""
    table = account.table
    if truth is None:
        truth = _truth_column(account)
    if not truth:
        return np.ones(len(table), bool)
    column = account.named("true or false", "truth", truth, in_all_files=False)
    codes, texts = table.distinct(column)
    words = np.array([category_of(each) for each in texts], dtype=object)
    is_negation = key_of(truth) in NEGATION_NAMES
    meanings = {word: TRUTH[word] != is_negation for word in words if word in TRUTH}
    if not any(meanings.values()):
        # Only the false rows are marked, as by NOT in the Gene Ontology's annotations.
        meanings[""] = True
    is_listed = np.ones(len(table), bool)
    if table.parts is not None and column in table.lacking:
        is_listed = np.isin(table.parts, table.parts[(words != "")[codes]])
    problem = "{} is neither true nor false: if the column says something else, set task.truth=false"
    table.refuse(~np.isin(words, list(meanings))[codes] & is_listed, column, problem)
    is_true = np.array([meanings.get(word, True) for word in words])[codes]
    table.refuse(np.full(len(table), not is_true.any()), column, "no row is true; see task.truth")
    return is_true


def _truth_column(account: Account) -> str | None:
    table, found = account.table, None
    for column in (
        account.free() if table.has_header else [each for each in account.free() if each >= len(HEADER)]
    ):
        name, words = table.header[column], set(map(category_of, table.distinct(column)[1]))
        if found is None and key_of(name) in TRUTH_NAMES + NEGATION_NAMES and words & TRUTH.keys():
            found = name
        elif name and len(words) > 1 and words & TRUTH.keys() and words <= {*TRUTH, *NO_NUMBER, "unknown"}:
            raise DataError(
                f"{table.name}: column {name} has {abridged(sorted(words - {''}))}, and may say which "
                f"rows are false. task.truth={name} leaves those out; "
                f"task.ignore=[{name}] keeps all"
            )
    return found


def refuse_unknown_header(table: Table, triples: np.ndarray) -> None:
    """No triple has three names that stand nowhere else."""
    firsts = [0] if table.parts is None else np.unique(table.parts, return_index=True)[1]
    for first in firsts:
        # pandas numbers columns that have no names.
        is_numbering = triples[first].tolist() == ["0", "1", "2"] and (triples[:, 1] == "1").sum() <= len(
            firsts
        )
        if is_numbering or not np.delete(np.isin(triples, triples[first]), firsts, axis=0).any():
            row = f"{table.file_of(first)}, row {table.rows[first]}: {', '.join(triples[first])}"
            raise DataError(
                f"{row} looks like a header. Name its columns with task.head, task.relation and task.tail, "
                "or set task.header=false"
            )


def refuse_lists(table: Table, columns: list[int]) -> None:
    """Lines of JSON, or of Python's tuples, have three cells too."""
    first, last = (table[:100].texts(column) for column in (min(columns), max(columns)))
    are_lists = all(
        a[:1] + b[-1:] in ("[]", "{}", "()") and b[:1] != a[:1] for a, b in zip(first, last, strict=True)
    )
    table.refuse(
        np.full(len(table), are_lists), min(columns), "{} begins a list or an object, and no table's row"
    )


def refuse_wrong_order(table: Table, columns: list[int], triples: np.ndarray) -> None:
    """A graph has fewer relations than heads or tails, unless those two are plainly the same things."""
    heads, relations, tails = names = [set(each) for each in triples.T]
    are_entities = 2 * len(relations & (heads | tails)) > len(relations)
    ends_are_alike = 2 * len(heads & tails) > min(len(heads), len(tails))
    is_fewest = len(relations) <= min(len(heads), len(tails))
    if (are_entities and 2 * len(relations) > max(len(heads), len(tails) * table.has_header, 4)) or not (
        table.has_header or is_fewest or (ends_are_alike and not are_entities)
    ):
        order = [table.header[column] for column in columns]
        order.insert(1, order.pop(int(np.argmin([len(each) for each in names]))))
        raise DataError(
            f"{table.name}, read as head, relation and tail, has {len(relations):,} relations and "
            f"{len(heads | tails):,} entities, so its columns may be in another order. "
            f"Give it, as in task.head={order[0]} task.relation={order[1]} task.tail={order[2]}"
        )
