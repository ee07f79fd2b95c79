"""A preset's published figure, and the one rule by which ours is judged against it."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge

type Verdict = Literal["reproduced", "above", "below", "too few runs to tell"]
FEWEST_RUNS, STANDARD_ERRORS = 3, 3


@dataclass(frozen=True)
class Published:
    """The `published` part of a file in paper/. docs/reproducing.md explains each key."""

    score: float
    source: str
    seeds: Annotated[int, Ge(1)]
    std: Annotated[float, Ge(0)] | None = None
    runs: Annotated[int, Ge(1)] = 1
    rounding: Annotated[float, Ge(0)] = 0.0
    protocol: Literal["test", "best_mean_epoch"] = "test"
    minutes: Annotated[float, Ge(0)] | None = None
    departures: list[str] = field(default_factory=list)
    preset: str = ""
    """Filled in with the file's name."""

    def margin(self, std: float, runs: int) -> float:
        """How far two such means can lie apart by chance. Our spread stands in for one that is not given."""
        theirs = std if self.std is None else self.std
        return STANDARD_ERRORS * math.sqrt(std**2 / runs + theirs**2 / self.runs) + self.rounding

    def verdict(self, mean: float, std: float | None, runs: int, higher_is_better: bool) -> Verdict:
        """`above` is better, also where that is a lower error."""
        if runs < FEWEST_RUNS or std is None:
            return "too few runs to tell"
        if abs(mean - self.score) <= self.margin(std, runs):
            return "reproduced"
        return "above" if (mean > self.score) == higher_is_better else "below"
