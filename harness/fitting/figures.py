"""The report's pictures, as SVG."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from ..board.plots import STYLE

BLUE, GREY = "#2563b0", "#8b94a3"
MOST_POINTS, MOST_CLASSES, BINS = 2000, 12, 8


def picture(draw: Callable[..., None], *arguments: Any) -> str:
    # The browser draws the text, so it does not matter which letters matplotlib's font lacks.
    with mpl.rc_context(STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure((3.7, 3.4), layout="constrained")
        draw(figure.subplots(), *arguments)
        figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def against_measured(axes: Any, truth: np.ndarray, values: np.ndarray, unit: str) -> None:
    rows = np.random.default_rng(0).permutation(len(truth))[:MOST_POINTS]
    ends = [min(truth.min(), values.min()), max(truth.max(), values.max())]
    axes.plot(ends, ends, color=GREY, linewidth=1)
    axes.scatter(truth[rows], values[rows], s=12, color=BLUE, alpha=0.6, linewidths=0)
    axes.set(xlabel=f"measured {unit}", ylabel="predicted", title="Predicted against measured")


def interval_errors(axes: Any, errors: np.ndarray, reach: np.ndarray) -> None:
    shares = np.sort(errors / reach)
    axes.plot(shares, np.linspace(100 / len(shares), 100, len(shares)), color=BLUE, drawstyle="steps-post")
    axes.axvline(1, color=GREY, linewidth=1)
    axes.axhline(90, color=GREY, linewidth=1)
    title = f"The 90% intervals cover {(shares <= 1).mean():.0%}"
    axes.set(xlabel="error, in half widths of its interval", ylabel="% of test rows within", title=title)
    axes.set(xlim=(0, 2), ylim=(0, 100))


def confusion(axes: Any, truth: np.ndarray, called: np.ndarray, names: Sequence[str]) -> None:
    """Of many classes, the commonest."""
    common = np.sort((-np.bincount(truth, minlength=len(names))).argsort(kind="stable")[:MOST_CLASSES])
    counts = np.array([[((truth == row) & (called == column)).sum() for column in common] for row in common])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for place, count in np.ndenumerate(counts):
        colour = "white" if shares[place] > 0.6 else "black"
        axes.text(*place[::-1], count, ha="center", va="center", color=colour, size=min(9, 60 / len(common)))
    labels = [names[each][:14] for each in map(int, common)]
    axes.set_xticks(range(len(common)), labels, rotation=90 * (len("".join(labels)) > 30))
    axes.set_yticks(range(len(common)), labels)
    axes.set(xlabel="predicted", ylabel="measured", title="Confusion matrix")


def precision_recall(axes: Any, is_positive: np.ndarray, chances: np.ndarray, is_called: np.ndarray) -> None:
    from sklearn.metrics import precision_recall_curve

    precision, recall, _ = precision_recall_curve(is_positive, chances)
    axes.plot(recall, precision, color=BLUE, drawstyle="steps-post")
    axes.axhline(is_positive.mean(), color=GREY, linewidth=1, label="by chance")
    if is_called.any():
        point = is_called[is_positive].mean(), is_positive[is_called].mean()
        axes.plot(*point, "o", color="black", label="at the threshold")
    axes.legend(frameon=False)
    axes.set(
        xlabel="recall", ylabel="precision", title="Precision and recall", xlim=(0, 1.02), ylim=(0, 1.02)
    )


def reliability(axes: Any, has_happened: np.ndarray, chances: np.ndarray) -> None:
    """In bins of equally many rows."""
    bins = np.array_split(chances.argsort(kind="stable"), min(BINS, max(len(chances) // 10, 1)))
    said, found = (np.array([each[rows].mean() for rows in bins]) for each in (chances, has_happened))
    axes.plot(*[[0, max(said.max(), found.max())]] * 2, color=GREY, linewidth=1)
    axes.plot(said, found, "o-", color=BLUE)
    axes.set(xlabel="predicted probability", ylabel="share that came true", title="Calibration")


def molecule(drawn: Any, effects: np.ndarray | None = None) -> str:
    """Atoms with a positive effect are red, and those with a negative one blue."""
    from rdkit.Chem.Draw import rdMolDraw2D

    drawer = rdMolDraw2D.MolDraw2DSVG(*((240, 130) if effects is None else (340, 240)))
    drawer.drawOptions().prepareMolsBeforeDrawing = False
    colours = {}
    if effects is not None:
        drawer.drawOptions().useBWAtomPalette()
        scale = mpl.colormaps["coolwarm"](0.5 + 0.42 * effects / max(np.abs(effects).max(), 1e-12))
        colours = {atom: tuple(colour[:3]) for atom, colour in enumerate(scale.tolist())}
    drawer.DrawMolecule(
        _prepared(drawn), highlightAtoms=list(colours), highlightBonds=[], highlightAtomColors=colours
    )
    drawer.FinishDrawing()
    return drawer.GetDrawingText()


def _prepared(drawn: Any) -> Any:
    from rdkit import Chem, rdBase
    from rdkit.Chem import rdCoordGen

    with rdBase.BlockLogs():
        Chem.KekulizeIfPossible(drawn)
    rdCoordGen.AddCoords(drawn)
    return drawn
