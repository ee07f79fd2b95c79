"""The errors that the harness raises itself."""

import math
from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(Exception):
    """The command cannot run as given. The message says why, and needs no traceback."""


class StoreError(UsageError):
    """The store cannot be reached or written to, so no further run can be kept."""


class DivergedError(Exception):
    """The loss or the model's outputs stopped being finite."""


def finite_scores(scores: dict[str, float], part: str) -> dict[str, float]:
    if not all(math.isfinite(score) for score in scores.values()):
        raise DivergedError(f"the model's outputs on the {part} part are not finite; try a lower train.lr")
    return {name: float(score) for name, score in scores.items()}


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the choice that `word` was probably meant to be, or else all of them."""
    choices = sorted(choices)
    group, _, last = word.lower().rpartition(".")
    siblings = [choice for choice in choices if choice.rpartition(".")[0] == group]
    if swapped := [choice for choice in siblings if sorted(choice) == sorted(word.lower())]:
        return f"Did you mean {swapped[0]}?"
    # Look for a typo within the right group, then for the right word in the wrong group (`lr` for
    # `train.lr`), and then for anything similar.
    for candidates, cutoff in (
        (siblings, 0.75),
        (choices, 1),
        (siblings if group and siblings else choices, 0.6),
    ):
        by_last_part = {choice.rpartition(".")[2]: choice for choice in candidates}
        if matches := get_close_matches(last, by_last_part, n=1, cutoff=cutoff):
            return f"Did you mean {by_last_part[matches[0]]}?"
    return f"Choose from: {', '.join(siblings or choices)}."
