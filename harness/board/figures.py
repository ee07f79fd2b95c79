"""Scores against one or two settings, as figures for one column of a paper. They also read in grey."""

import io
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from ..config.overrides import as_hydra_value
from ..errors import UsageError
from .plots import MARKERS, STYLE, wrapped
from .rows import Row
from .sheets import Look, is_share
from .statistics import Sample
from .sweeps import COSTS, Panel, Series

COLUMN_INCHES = 3.3
MOST_PANELS, MOST_LINES, MOST_TICKS, MOST_CELLS = 12, len(MARKERS), 9, 12
PAPER: Any = STYLE | {"font.size": 8, "axes.titlesize": 8, "legend.fontsize": 7, "pdf.fonttype": 42}
# Okabe and Ito's colours for the colour-blind, and two more dark ones.
COLOURS = (
    "#000000",
    "#E69F00",
    "#0072B2",
    "#009E73",
    "#D55E00",
    "#56B4E9",
    "#CC79A7",
    "#777777",
    "#332288",
    "#882255",
)
DASHES = ("-", "--", "-.", ":")


def rendered(draw: Callable[[], Figure], format: str) -> bytes:
    with mpl.rc_context(PAPER), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(format)
        draw().savefig(content := io.BytesIO(), format=format, dpi=300, metadata=undated)
    return content.getvalue()


def _require_few(what: str, count: int, most: int) -> None:
    if count > most:
        raise UsageError(
            f"the figure would have {count:,} {what}, and {most} can be told apart: choose rows with "
            "--variant, --task or an experiment file"
        )


def line_figure(panels: list[Panel], key: str, columns: int = 1) -> Figure:
    names = list(dict.fromkeys(series.name for panel in panels for series in panel.series))
    _require_few("panels", len(panels), MOST_PANELS)
    _require_few("lines", len(names), MOST_LINES)
    columns = min(columns, len(panels))
    labels = list(map(wrapped, names))
    longest = max(len(line) for label in labels for line in label.split("\n"))
    abreast = min(len(names), max(1, 56 * columns // (longest + 9)))
    legend_inches = 0.15 * sum(label.count("\n") + 1 for label in labels) / abreast + 0.2
    lines = -(-len(panels) // columns)
    figure = Figure(figsize=(COLUMN_INCHES * columns, 2.1 * lines + legend_inches), layout="constrained")
    handles = {}
    for place, panel in enumerate(panels, start=1):
        handles |= _draw_lines(figure.add_subplot(lines, columns, place), panel, key, names)
    shown = [(handles[name], label) for name, label in zip(names, labels, strict=True) if name in handles]
    figure.legend(
        *zip(*shown, strict=True), loc="outside lower center", ncols=abreast, frameon=False, handlelength=3
    )
    return figure


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _ordered(values: Iterable[Any]) -> list[str]:
    """The distinct ones as text, with numbers first and by their size."""
    found = {_text(value): value for value in values if value is not None}
    return sorted(found, key=lambda text: (0, found[text], "") if _is_number(found[text]) else (1, 0, text))


def _text(value: Any) -> str:
    return f"{value:g}" if _is_number(value) else value if isinstance(value, str) else as_hydra_value(value)


def _estimate(row: Row) -> tuple[float, float, float]:
    """The mean and its 95% interval, on the splits that the row is ranked on."""
    sample = Sample.of(row.finished_on(row.ranked_splits))
    low, high = sample.interval() or (sample.mean, sample.mean)
    return (sample.mean, max(low, 0), min(high, 1)) if is_share(row.metric) else (sample.mean, low, high)


def _draw_lines(axes: Any, panel: Panel, key: str, names: list[str]) -> dict[str, Any]:
    """A row without the key, or with a word among numbers, is a level line."""
    values = [value for series in panel.series for (value,), _ in series.points if value is not None]
    is_numeric = all(_is_number(value) or value == "per_split" for value in values) and any(
        map(_is_number, values)
    )
    ticks = _ordered(filter(_is_number, values) if is_numeric else values)
    handles = {}
    for place, series in enumerate(panel.series):
        index = names.index(series.name)
        style = {"color": COLOURS[index], "linestyle": DASHES[index % len(DASHES)], "linewidth": 1}
        # Categories' points stand side by side, so that their bars do not cover each other.
        shift = 0.4 * (place - (len(panel.series) - 1) / 2) / len(panel.series)
        points = []
        for (value,), row in series.points:
            if _text(value) in ticks and value is not None:
                points.append((value if is_numeric else ticks.index(_text(value)) + shift, *_estimate(row)))
            else:
                handles[series.name] = axes.axhline(_estimate(row)[0], **style)
        if points:
            x, mean, low, high = np.array(sorted(points)).T
            style |= {} if is_numeric and len(points) > 1 else {"linestyle": "none"}
            bars = np.stack([mean - low, high - mean]).clip(min=0)
            drawn = axes.errorbar(
                x, mean, bars, marker=MARKERS[index], markersize=4, capsize=1.5, elinewidth=0.6, **style
            )
            handles[series.name] = drawn.lines[0]
    axes.set(title=wrapped(panel.title), xlabel=key, ylabel=wrapped(f"test {panel.metric}", 30))
    if not is_numeric:
        axes.set_xticks(range(len(ticks)), [wrapped(each, 48 // len(ticks) + 1) for each in ticks])
        axes.set_xlim(-0.5, len(ticks) - 0.5)
        return handles
    numbers = sorted({*filter(_is_number, values)})
    if numbers[-1] >= 8 * numbers[0] > 0 and np.median(numbers) < 0.4 * numbers[-1]:
        axes.set_xscale("log")
    if len(numbers) <= MOST_TICKS and key not in COSTS:
        axes.set_xticks(numbers, map(_text, numbers))
        axes.minorticks_off()
    elif axes.get_xscale() == "log":
        # The usual labels of a log axis are formulas, which the style turns off for the sake of users' names.
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if numbers[-1] < 300 * numbers[0] else (1,)))
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if key == "parameters" else "{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    return handles


def heat_figure(panels: list[Panel], keys: list[str]) -> Figure:
    """A map for each line that has both keys. Those of one task share their scale."""
    maps = [
        (panel, series)
        for panel in panels
        for series in panel.series
        if len(series.points) > 1 and all(None not in place for place, _ in series.points)
    ]
    if not maps:
        raise UsageError(f"no variant has several rows that differ only in {' and '.join(keys)}")
    _require_few("maps", len(maps), MOST_PANELS)
    heights = [0.7 + 0.24 * len(_ordered(place[1] for place, _ in series.points)) for _, series in maps]
    figure = Figure(figsize=(COLUMN_INCHES, sum(heights)), layout="constrained")
    for axes, (panel, series) in zip(
        figure.subplots(len(maps), squeeze=False, height_ratios=heights).flat, maps, strict=True
    ):
        merits = [row.merit(row.ranked_mean) for own, each in maps if own is panel for _, row in each.points]
        _draw_map(axes, series, min(merits), max(merits))
        axes.set(
            title=wrapped(f"{series.name} on {panel.title}: test {panel.metric}"),
            xlabel=keys[0],
            ylabel=keys[1],
        )
    return figure


def _draw_map(axes: Any, series: Series, worst: float, best: float) -> None:
    """Darker is better, whichever way the metric runs."""
    across, up = (_ordered(place[axis] for place, _ in series.points) for axis in (0, 1))
    _require_few("values of a key", max(len(across), len(up)), MOST_CELLS)
    shades = np.full((len(up), len(across)), np.nan)
    write = Look((), significant=3).writer(series.points[0][1])
    for (x, y), row in series.points:
        column, line = across.index(_text(x)), up.index(_text(y))
        shade = shades[line, column] = (row.merit(row.ranked_mean) - worst) / (best - worst or 1)
        style = {"color": "white" if shade > 0.6 else "black", "size": min(8, 48 / len(across))}
        axes.text(column, line, write(row.ranked_mean or 0), ha="center", va="center", **style)
    axes.imshow(
        shades, cmap="Blues", vmin=-0.1, vmax=1, origin="lower", aspect="auto", interpolation="nearest"
    )
    axes.set_xticks(range(len(across)), across)
    axes.set_yticks(range(len(up)), up)
    axes.spines[:].set_visible(False)
