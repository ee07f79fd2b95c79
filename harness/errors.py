"""Mistakes that are the user's to fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(Exception):
    """The command cannot run as given. The message says why, and needs no traceback."""


class StoreError(UsageError):
    """The store cannot be reached or written to, so no further run can be kept."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the choice that `word` was probably meant to be, or else all of them."""
    choices = sorted(choices)
    group, _, last = word.lower().rpartition(".")
    siblings = [choice for choice in choices if choice.rpartition(".")[0] == group]
    # A slip within the right group; the right word in the wrong one, as `lr` for `train.lr`; anything near.
    for candidates, cutoff in (
        (siblings, 0.75),
        (choices, 1),
        (siblings if group and siblings else choices, 0.6),
    ):
        by_last_part = {choice.rpartition(".")[2]: choice for choice in candidates}
        if matches := get_close_matches(last, by_last_part, n=1, cutoff=cutoff):
            return f"Did you mean {by_last_part[matches[0]]}?"
    return f"Choose from: {', '.join(siblings or choices)}."
