"""Mistakes that are the user's to fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(Exception):
    """The command cannot run as given. The message says why, and needs no traceback."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the choice that `word` was probably meant to be, or else all of them."""
    choices = sorted(choices)
    last_parts = {choice.rsplit(".", 1)[-1]: choice for choice in choices}
    group, _, last = word.lower().rpartition(".")
    siblings = [choice for choice in choices if choice.rpartition(".")[0] == group]
    # The right word in the wrong place, as in `lr` for `train.lr`, is the likeliest mistake.
    if last in last_parts and last_parts[last] != word:
        return f"Did you mean {last_parts[last]}?"
    for candidates in ({choice.rsplit(".", 1)[-1]: choice for choice in siblings}, last_parts):
        if matches := get_close_matches(last, candidates, n=1):
            return f"Did you mean {candidates[matches[0]]}?"
    return f"Choose from: {', '.join(siblings or choices)}."
