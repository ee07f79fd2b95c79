"""A leaderboard's row, from its runs."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cache
from math import fsum
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter, ValidationError

from ..config.overrides import as_override, is_setting, key_of
from ..config.published import Published
from ..storage import store
from ..storage.store import Record, Status
from .statistics import Sample, Verdict, deviation, split_means

ID_LENGTH = 8
TUNED_LABEL = "{} (tuned)"

type Tuning = Literal["yes", "no", "by hand", "paper"]


class BestPublished(NamedTuple):
    score: float
    source: str


@dataclass(kw_only=True)
class Row:
    """One variant with one set of settings on one task. Scores are test scores unless named otherwise."""

    task: str
    version: str = ""
    """What sets this data or protocol apart from others under the task's name."""
    variant: str
    label: str | None
    """Its name in an experiment file."""
    settings: str = ""
    """What differs from the variant's other rows, or was overridden for this row and not for all."""
    status: Status
    superseded: bool = False
    rank: int | None = None
    ranked_splits: list[int] = field(default_factory=list)
    ranked_mean: float | None = None
    """The mean on the splits that all ranked rows have, which may be fewer than this row's."""
    metric: str
    higher_is_better: bool
    mean: float | None
    std: float | None
    """The sample standard deviation of what `mean` averages: the splits' means, or one split's runs."""
    n: int
    interval: tuple[float, float] | None
    """95%, for the mean."""
    versus_best: Verdict | None = None
    p_value: float | None = None
    """Against the best, corrected for the number of comparisons."""
    difference: float | None = None
    """Of `ranked_mean` from that of the base row, if one was named."""
    base: str | None = None
    published: float | None = None
    """The paper's score, for a preset's row with the paper's splits and protocol."""
    published_source: str | None = None
    failed: int
    missing: int
    running: int
    queued: int
    reason: str | None
    valid: float | None
    scores: dict[str, float]
    """The mean of every test score, such as Hits@10."""
    parameters: int | None
    seconds: float | None
    tried: int | None = None
    """Of how many rows of the variant this is the best on validation, if only that one is shown."""
    seeds: list[int]
    split_name: str
    splits: list[int]
    data_checksum: str
    id: str
    command: str
    reference: bool = False
    """Whether it ships with gnngrid, and is not from the user's store."""
    tuned: Tuning | None
    """Whether its settings were chosen for this task, and by whom."""
    runs: list[Record] = field(repr=False, compare=False)
    """One for each seed and split, finished or not."""
    store: Path = field(repr=False, compare=False)
    best_published: BestPublished | None = field(default=None, repr=False, compare=False)
    """For a reference row, that of its task."""
    latex: str | None = field(default=None, repr=False, compare=False)
    """The user's own LaTeX for its label."""
    place: int | None = field(default=None, repr=False, compare=False)
    """In an experiment file whose order is kept."""
    selected_by: str | None = field(default=None, repr=False, compare=False)
    """The metric that chose its runs' epochs, if it is ranked by another."""

    @property
    def is_incomplete(self) -> bool:
        return bool(self.failed or self.missing or self.running or self.queued)

    @property
    def name(self) -> str:
        return f"{self.label or self.variant} {self.settings}".strip()

    @property
    def finished(self) -> list[Record]:
        return [run for run in self.runs if run.status == "ok"]

    @property
    def claim(self) -> Published | None:
        """Of the preset that these are the unchanged settings of."""
        stored = next(filter(None, (run.config.get("published") for run in reversed(self.runs))), None)
        with suppress(ValidationError):
            return stored and _claims().validate_python(stored)
        return None

    def has_splits_of(self, published: Published) -> bool:
        given = self.runs[0].config.get("split")
        return self.splits == (
            [given] if given is not None else list(range(min(published.seeds, self.runs[0].splits)))
        )

    def finished_on(self, splits: Collection[int]) -> list[Record]:
        return [run for run in self.finished if run.split in splits]

    def merit(self, score: float | None) -> float:
        """A number that is higher for a better score."""
        assert score is not None
        return score if self.higher_is_better else -score

    def to_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}


def mean_score(runs: list[Record], part: str = "test", key: str | None = None) -> float:
    return fmean(split_means(runs, part, key or runs[0].metric))


def grouped[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def new_row(records: list[Record], label: str | None, results: Path, selected_by: str | None = None) -> Row:
    """The row of these records, which have the same settings, code and data."""
    runs = [store.decisive(each) for each in grouped(records, lambda record: record.identity)]
    runs.sort(key=lambda run: (run.seed, run.split))
    finished, counts = [run for run in runs if run.status == "ok"], Counter(run.status for run in runs)
    first = min(runs, key=lambda run: store.PRECEDENCE.index(run.status))
    sample = Sample.of(finished) if finished else None
    row = Row(
        task=first.task,
        variant=first.variant,
        label=label,
        status=first.status,
        tuned=_tuning(first),
        metric=first.metric,
        higher_is_better=first.higher_is_better,
        mean=mean_score(finished) if finished else None,
        std=deviation(sample.scores) if sample and len(sample.scores) > 1 else None,
        n=len(finished),
        interval=sample.interval() if sample else None,
        failed=counts["failed"],
        missing=counts["missing"],
        running=counts["running"],
        queued=counts["queued"],
        reason=next((run.reason for run in runs if run.reason), None),
        valid=mean_score(finished, "valid") if finished else None,
        scores=_mean_scores(finished),
        parameters=_parameters(finished or [first]),
        seconds=fmean(run.seconds for run in finished) if finished else None,
        seeds=sorted({run.seed for run in finished}),
        split_name=first.split_name,
        splits=sorted({run.split for run in finished}),
        data_checksum=first.data_checksum,
        id=first.row[:ID_LENGTH],
        command=_command(first, runs),
        runs=runs,
        store=results,
        selected_by=selected_by,
    )
    if (claim := row.claim) and not selected_by and claim.protocol == "test" and row.has_splits_of(claim):
        row.published, row.published_source = claim.score, claim.source
    return row


def _mean_scores(runs: list[Record]) -> dict[str, float]:
    """Of those that all the runs have."""
    splits = Counter(run.split for run in runs)
    keys = [key for key in (runs[0].test if runs else ()) if all(key in run.test for run in runs)]
    return {key: fsum(run.test[key] / splits[run.split] for run in runs) / len(splits) for key in keys}


def _parameters(runs: list[Record]) -> int | None:
    """With settings for each split, the runs' models differ in size."""
    return None if runs[0].parameters is None else round(fmean(run.parameters or 0 for run in runs))


def _tuning(run: Record) -> Tuning | None:
    if run.config.get("published"):
        return "paper"
    if run.label == TUNED_LABEL.format(run.variant) or run.config.get("per_split"):
        return "yes"
    if any(key_of(each).startswith(("variant.", "model.", "train.")) for each in run.overrides):
        return "by hand"
    return None if run.tuned is None else "yes" if run.tuned else "no"


@cache
def _claims() -> TypeAdapter[Published]:
    return TypeAdapter(Published)


def _command(first: Record, runs: list[Record]) -> str:
    """Return a command that makes these runs. It names the variant and the task, typed or not."""
    by_key = {key_of(each): each for each in first.overrides}
    names = [by_key.get(key, as_override(key, getattr(first, key))) for key in ("variant", "task")]
    typed = [each for each in first.overrides if key_of(each) not in ("variant", "task", "split")]
    if first.is_blend:
        words = ["gnngrid", "fit", *first.options, names[1], *filter(is_setting, typed)]
        return "; ".join(shlex.join([*words, f"split={run.split}", f"seed={run.seed}"]) for run in runs)
    words = ["gnngrid", "run", "-m", *first.options, *names, *filter(is_setting, typed)]
    # Runs whose split followed the seed, and then those of each split that was given.
    commands = []
    for group in grouped(runs, lambda run: run.config.get("split")):
        split = [] if group[0].config.get("split") is None else [f"split={group[0].split}"]
        commands.append(shlex.join([*words, *split, f"seed={','.join(str(run.seed) for run in group)}"]))
    return "; ".join(commands)
