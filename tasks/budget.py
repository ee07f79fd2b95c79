"""The width that meets a budget of parameters."""

from bisect import bisect_right
from dataclasses import replace
from functools import cache

from ..variants.stack.settings import Stack, Variant
from .task import Model, Task

WIDEST = 2**14
# A variant may refuse most widths, as when its heads must divide them.
LARGEST_DIVISOR = 128


def width_for_budget(task: Task, variant: Variant, stack: Stack, budget: int) -> int:
    """The largest width at which the whole model has at most `budget` parameters."""

    @cache
    def first_possible(width: int) -> tuple[int, int]:
        """The first width from this one on that the variant takes, and the parameters at it."""
        errors = []
        for candidate in range(width, width + LARGEST_DIVISOR):
            try:
                return candidate, Model(task, variant, replace(stack, hidden=candidate)).count_parameters()
            except (ValueError, AssertionError) as error:
                errors.append(error)
        raise errors[0]

    if (fewest := first_possible(1)[1]) > budget:
        raise ValueError(f"model.params={budget} is too few: the narrowest model has {fewest:,} parameters")
    limit = 2
    while limit < WIDEST and first_possible(limit)[1] <= budget:
        limit *= 2
    fitting = bisect_right(range(1, limit + 1), budget, key=lambda width: first_possible(width)[1])
    return first_possible(fitting)[0]
