"""Draw the scores against a swept setting, or the ranks across tasks.

examples:
  gnngrid plot --against model.layers -o depth.pdf
  gnngrid plot --against model.hidden,train.lr --variant gcn -o map.svg
  gnngrid plot --against parameters --task cora -o size.png
  gnngrid plot --against ranks --best -o ranks.pdf
"""

import sys
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..board.matrix import matrix_of
from ..board.rows import Row
from ..board.sweeps import COSTS, panels_of, swept_keys, values_in, varying_keys
from ..errors import UsageError, suggestion
from ..outputs import picture_path, write_output
from . import AddArgument
from .leaderboard import add_filters, add_ranking_arguments, filters_of, leaderboard

RANKS = "ranks"


def plot(
    rows: list[Row], against: Sequence[str] | str | None = None, output: str | Path = "plot.pdf"
) -> Path:
    """Draw a leaderboard's rows against one key, two keys, "parameters", "seconds" or "ranks".

    By default it is the key that was swept over the most values.
    """
    path = picture_path(output)
    keys = _keys(rows, against.split(",") if isinstance(against, str) else list(against or ()))
    if unranked := [row.name for row in rows if not row.rank]:
        print(
            f"{len(unranked):,} rows have no rank, and are not drawn, such as {unranked[0]}", file=sys.stderr
        )

    # matplotlib takes half a second to import.
    from ..board.critical_difference import rank_figure
    from ..board.figures import heat_figure, line_figure, rendered

    if keys == [RANKS]:
        draw = partial(rank_figure, matrix_of(rows))
    elif not (panels := panels_of(rows, keys)):
        raise UsageError(f"no ranked row has {' and '.join(keys)}")
    else:
        draw = partial(line_figure, panels, keys[0]) if len(keys) == 1 else partial(heat_figure, panels, keys)
    write_output(path, rendered(draw, path.suffix[1:].lower()))
    return path


def _keys(rows: list[Row], given: list[str]) -> list[str]:
    if not given:
        counts = swept_keys(rows)
        swept = [key for key, count in counts.items() if count == max(counts.values())]
        if len(swept) == 1:
            return swept
        found = f"{', '.join(swept)} were swept" if swept else "no key was swept"
        raise UsageError(
            f"{found}: give --against with one key or two, or with {', '.join(COSTS)} or {RANKS}"
        )
    if len(given) > 2 or (len(given) == 2 and (given[0] == given[1] or {*given} & {*COSTS, RANKS})):
        raise UsageError(f"--against takes one setting or two, or else one of {', '.join(COSTS)} and {RANKS}")
    for key in given:
        if key not in (*COSTS, RANKS) and not any(key in values_in(row) for row in rows):
            raise UsageError(
                f"no row has the key {key}. {suggestion(key, [*varying_keys(rows), *COSTS, RANKS])}"
            )
    return given


def add_arguments(add: AddArgument) -> None:
    add_filters(add)
    add_ranking_arguments(add)
    add(
        "-x", "--against", metavar="KEY", help=f"one setting, or two as A,B; or {', '.join(COSTS)} or {RANKS}"
    )
    add("-o", "--output", metavar="FILE", default="plot.pdf", help="a .pdf, .svg or .png file (plot.pdf)")


def execute(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("best", "reference", "metric")}
    path = plot(leaderboard(**filters_of(arguments), **options), arguments.against, arguments.output)
    print(f"The figure is in {path}")
