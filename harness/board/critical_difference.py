"""Mean ranks across tasks, with the groups that Nemenyi's test cannot tell apart (Demšar 2006)."""

import math

import numpy as np
from matplotlib.figure import Figure
from scipy.special import chdtrc, ndtr

from ..errors import UsageError
from .figures import COLUMN_INCHES
from .matrix import Matrix
from .plots import wrapped
from .statistics import LEVEL

MOST_RANKED = 30


def critical_difference(count: int, tasks: int) -> float:
    """From the range of `count` normal values. scipy.stats has it too, and takes seconds to import."""
    z, ranges = np.linspace(-8, 8, 401), np.linspace(2, 7, 501)
    within = (ndtr(z + ranges[:, None]) - ndtr(z)) ** (count - 1)
    chances = count * np.trapezoid(np.exp(-z * z / 2) / math.sqrt(2 * math.pi) * within, z)
    return float(np.interp(1 - LEVEL, chances, ranges)) * math.sqrt(count * (count + 1) / (12 * tasks))


def friedman_p_value(mean_ranks: list[float], tasks: int) -> float:
    count = len(mean_ranks)
    spread = sum((rank - (count + 1) / 2) ** 2 for rank in mean_ranks)
    return float(chdtrc(count - 1, 12 * tasks / (count * (count + 1)) * spread))


def groups_of(mean_ranks: list[float], tasks: int) -> list[tuple[float, float]]:
    """The first and last rank of each. Unless Friedman's test finds some difference, all are one group."""
    if friedman_p_value(mean_ranks, tasks) >= LEVEL:
        return [(min(mean_ranks), max(mean_ranks))]
    reach = critical_difference(len(mean_ranks), tasks)
    firsts = {}
    for place, rank in enumerate(ordered := sorted(mean_ranks)):
        if near := [each for each in ordered[place + 1 :] if each - rank < reach]:
            firsts.setdefault(near[-1], rank)
    return [(first, last) for last, first in firsts.items()]


def rank_figure(matrix: Matrix) -> Figure:
    lines = sorted((line for line in matrix.lines if line.mean_rank), key=lambda line: line.mean_rank or 0)
    if (tasks := len(matrix.common_tasks)) < 2:
        raise UsageError(
            "ranks need two variants or more, and two tasks or more that all of them have finished"
        )
    if (count := len(lines)) > MOST_RANKED:
        raise UsageError(f"{count:,} rows are too many to draw: choose up to {MOST_RANKED}, as with --best")
    ranks = [line.mean_rank or 0 for line in lines]
    groups = groups_of(ranks, tasks)
    names = [wrapped(f"{line.name} ({line.mean_rank:.2f})", 26) for line in lines]
    # The bars lie under the axis, and each name has a line below them.
    levels = 0.6 * len(groups) + np.cumsum([name.count("\n") + 1.2 for name in names])
    figure = Figure(figsize=(COLUMN_INCHES, 0.75 + 0.13 * levels[-1]), layout="constrained")
    axes = figure.add_subplot()
    for rank, level in zip(ranks, levels, strict=True):
        axes.plot([rank, rank, 0.8], [0, level, level], color="black", linewidth=0.6)
    for place, group in enumerate(groups, start=1):
        axes.plot(group, [0.6 * place] * 2, color="black", linewidth=3)
    axes.set(xlim=(0.8, count + 0.2), ylim=(levels[-1] + 0.5, 0), xticks=range(1, count + 1, count // 11 + 1))
    axes.set_yticks(levels, names)
    axes.tick_params(left=False, bottom=False, top=True, labelbottom=False, labeltop=True)
    axes.spines[:].set_visible(False)
    axes.spines["top"].set_visible(True)
    figure.suptitle(
        f"Mean rank on {tasks} tasks; bars join what is not told apart\n"
        f"critical difference {critical_difference(count, tasks):.2f}, "
        f"Friedman's p = {friedman_p_value(ranks, tasks):.2g}",
        size=8,
    )
    return figure
