"""A table's learning curves and its scores against time, as one SVG picture."""

import io
import textwrap
import warnings
from statistics import fmean
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator

from .rows import Row

MOST_ROWS, MOST_RUNS, MOST_POINTS = 10, 10, 400
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gnngrid",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
MARKERS = "osD^vP<X>p"


def picture(table: list[Row], all_names: list[str]) -> bytes | None:
    """A row has the same colour in each picture, if there are enough colours."""
    # The user's own rows come first, so that reference rows do not crowd them out.
    rows = sorted((row for row in table if row.rank), key=lambda row: row.reference)[:MOST_ROWS]
    if not rows:
        return None
    with mpl.rc_context(STYLE), warnings.catch_warnings():  # pyright: ignore[reportArgumentType]
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(10, 3.3))
        curves, costs = figure.subplots(1, 2, gridspec_kw={"wspace": 0.25})
        handles: list[Any] = []
        for place, row in enumerate(rows):
            index = all_names.index(row.name) if len(all_names) <= MOST_ROWS else place
            curve = _mean_curve(row)
            curves.plot(
                list(curve),
                list(curve.values()),
                color=f"C{index}",
                linewidth=1.2,
                marker="." * (len(curve) < 2),
            )
            point = costs.errorbar(
                row.seconds or 0,
                row.mean or 0,
                row.std,
                color=f"C{index}",
                marker=MARKERS[index],
                capsize=2,
                linewidth=1,
            )
            handles.append(point.lines[0])
        metric = rows[0].metric
        curves.set(title="Learning curves, mean over runs", xlabel="epoch", ylabel=f"validation {metric}")
        curves.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        costs.set(title="Score against time", xlabel="seconds for a run", ylabel=f"test {metric} ± std")
        times = [row.seconds or 0 for row in rows]
        if max(times) > 30 * min(times) > 0:
            costs.set_xscale("log")
            costs.xaxis.set_major_formatter("{x:g}")
            costs.xaxis.set_minor_formatter(LogFormatter(labelOnlyBase=True))
        names = [wrapped(row.name, 36) for row in rows]
        costs.legend(handles, names, loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def wrapped(name: str, width: int = 44) -> str:
    return textwrap.fill("".join(filter(str.isprintable, name)), width, max_lines=3)


def _mean_curve(row: Row) -> dict[int, float]:
    """A run that stopped early keeps its last score, so that the mean does not jump where one ends."""
    key, curves = f"valid/{row.metric}", (run.curves(row.store) or [] for run in row.finished[:MOST_RUNS])
    scored = ({each["epoch"]: each[key] for each in curve if each.get(key) is not None} for curve in curves)
    runs = list(filter(None, scored))
    epochs = sorted(set().union(*runs))
    epochs = epochs[:: len(epochs) // MOST_POINTS + 1]
    filled = [np.interp(epochs, list(run), list(run.values())) for run in runs]
    return {epoch: fmean(each[index] for each in filled) for index, epoch in enumerate(epochs)}
