"""Apply stored models to a file or a task.

examples:
  gnngrid predict results new_compounds.csv -o predictions.csv
  gnngrid predict results library.sdf --top 100
  gnngrid predict results/runs/shop-gcn-* new_graph/ --embeddings nodes.npz
  gnngrid predict results cora -o nodes.csv        (all rows of a built-in task)
  gnngrid predict results 'aspirin,treats,?' --top 5
"""

from __future__ import annotations

import io
import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from ..identity.user_code import use_code_in, user_folder
from ..outputs import require_replaceable, write_output
from ..prediction.choosing import Located, fitted_model, in_folders, is_store, rows_of_one_task, runs_of
from ..spreadsheet import csv_text
from . import AddArgument

if TYPE_CHECKING:
    import pandas as pd

ANSWERS = 10
XYZ = (".xyz", ".extxyz")


def predict(
    runs: str | Path | Sequence[str | Path],
    input: Any,
    output: str | Path | None = None,
    *,
    embeddings: str | Path | None = None,
    top: int | None = None,
    by: str | None = None,
    lowest: bool = False,
    paths: int = 2,
    graph: str | Path | None = None,
    task: str | None = None,
    variant: str | None = None,
    row: str | None = None,
    config_dir: str | Path | None = None,
) -> pd.DataFrame:
    """`runs` are the folders of runs or of a model, or a store: its fitted model, or else its best row.

    `input` is a path, a task's name, or graphs as `run` takes them for `data`. `output` gets the returned
    table as CSV, or structures as extended XYZ. `embeddings` names an .npz file.
    """
    if not isinstance(input, str | os.PathLike):
        from ..running.own_graphs import as_files

        options = {"embeddings": embeddings, "top": top, "by": by, "lowest": lowest, "config_dir": config_dir}
        with tempfile.TemporaryDirectory() as folder:
            path = as_files(input, None, "data", Path(folder))[0]
            return predict(runs, path, output, task=task, variant=variant, row=row, **options)
    places, source = [runs] if isinstance(runs, str | Path) else list(runs), Path(input).expanduser()
    outputs = _checked_output(output, source, ".csv", *XYZ), _checked_output(embeddings, source, ".npz")
    if top is None and (by or lowest):
        raise UsageError("--by and --lowest say how --top ranks: give that too")
    if top is not None and top < 1:
        raise UsageError(f"--top cannot be {top}: give 1 or more")
    if paths < 0:
        raise UsageError(f"--paths cannot be {paths}: give 0 or more")
    if graph is not None:
        _checked_output(output, Path(graph).expanduser(), ".csv")
    # A blend has no embeddings, so those come from the best row.
    model = None if embeddings and any(map(is_store, places)) else fitted_model(places, task, variant, row)
    if model and embeddings:
        raise UsageError("a blend has no embeddings: give the folder of one of its members")
    if model:
        chosen = in_folders([model[1] / name for name in model[0].blends[0].members])
    else:
        chosen = _chosen(places, task, variant, row)
    config_dir = use_own_code(chosen, config_dir)

    from ..prediction.answers import answer, blended_answer
    from ..prediction.fitted import FittedBlend
    from ..prediction.links import Asking
    from ..prediction.named_task import task_named, task_names
    from ..prediction.screening import best_rows
    from ..running.restoring import Restored
    from ..running.spec import in_command

    how = Asking(top or ANSWERS, paths, None if graph is None else str(graph))
    restored = [Restored(*each) for each in chosen]
    with in_command():
        asked = str(input)
        if not os.path.exists(source) and asked in task_names(config_dir):  # noqa: PTH110 (a query is no path)
            asked = task_named(asked, (), config_dir)
        if model:
            found = blended_answer([FittedBlend.read(each, model[1]) for each in model[0].blends], asked, how)
        else:
            found = answer(restored, asked, how, embeddings is not None)
    table = found.table
    if problems := int((table.iloc[:, -1] != "").sum()):
        print(
            f"{problems:,} of {len(table):,} rows have no prediction: see the column problem",
            file=sys.stderr,
        )
    if top is not None and (fitted := restored[0].preprocessing).target_kind:
        if found.frames or embeddings:
            raise UsageError("--top ranks a table's rows, and goes with neither structures nor --embeddings")
        table = best_rows(found, fitted, top, by, lowest)
    if outputs[0] is not None:
        is_xyz = outputs[0].suffix.lower() in XYZ
        write_output(outputs[0], (found.as_xyz() if is_xyz else csv_text(table)).encode())  # pyright: ignore
    if outputs[1] is not None:
        import numpy as np

        np.savez(content := io.BytesIO(), **found.embeddings)
        write_output(outputs[1], content.getvalue())
    return table


def _chosen(
    places: list[str | Path], task: str | None, variant: str | None, row: str | None
) -> list[Located]:
    if len(places) != 1 or not is_store(places[0]):
        if task or variant or row or not places:
            raise UsageError(
                "give runs' folders, or one store; --task, --variant and --row choose in a store"
            )
        return in_folders(places)
    best, *others = rows_of_one_task(places[0], task, variant, row)
    why = f"the best of {len(others) + 1} rows on validation" if others else "the only row to choose from"
    runs = f"the mean of its {best.n} runs" if best.n > 1 else "its one run"
    score = f"validation {best.metric} {best.valid:.4f}"
    print(f"Using {best.name} on {best.task} (row {best.id}), {why}, with {score}: {runs}", file=sys.stderr)
    return runs_of(best)


def use_own_code(chosen: list[Located], config_dir: str | Path | None) -> str | Path | None:
    """Return its folder. By default it is the folder that the runs were given, if it is still there."""
    options = chosen[0][0].options
    if config_dir is None and "--config-dir" in options and Path(given := options[1]).expanduser().is_dir():
        config_dir = given
    use_code_in(None if config_dir is None else user_folder(config_dir))
    return config_dir


def _checked_output(name: str | Path | None, source: Path, *suffixes: str) -> Path | None:
    if name is None:
        return None
    path = Path(name).expanduser()
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{path} must end in {' or '.join(suffixes)}")
    is_graphs_own = path.name.lower().partition(".")[0] in ("nodes", "edges")
    if (
        path.exists()
        and source.exists()
        and (
            path.samefile(source)
            or (is_graphs_own and path.resolve().parent in (source.resolve(), source.resolve().parent))
        )
    ):
        raise UsageError(f"{path} is the input, and is not overwritten")
    require_replaceable(path)
    return path


def add_row_arguments(add: AddArgument) -> None:
    add("--task", help="in a store: only this task")
    add("--variant", metavar="A,B", help="in a store: only these variants")
    add("--row", metavar="ID", help="in a store: this row of the leaderboard")


def add_arguments(add: AddArgument) -> None:
    add("words", nargs="+", metavar="PATH", help="a store or runs' folders, and then the input")
    add("-o", "--output", metavar="FILE", help="a .csv file, or .xyz for structures; by default it prints")
    add("--embeddings", metavar="FILE", help="also save the rows' embeddings, as .npz")
    add(
        "--top",
        type=int,
        metavar="N",
        help="only the N best rows, or N answers for each open triple or pair (10)",
    )
    add("--by", metavar="COLUMN", help="with --top: the predicted column that ranks the rows")
    add("--lowest", action="store_true", help="with --top: the lowest values are the best")
    add("--paths", type=int, default=2, metavar="K", help="for nbfnet: supporting paths for each answer (2)")
    add("--graph", metavar="FILE", help="for nbfnet: answer over these triples, which may have new entities")
    add_row_arguments(add)


def execute(arguments: Namespace) -> None:
    *runs, source = arguments.words
    if not runs:
        raise UsageError("give a store or runs' folders, and then the file to predict")
    names = (
        "output",
        "embeddings",
        "top",
        "by",
        "lowest",
        "paths",
        "graph",
        "task",
        "variant",
        "row",
        "config_dir",
    )
    table = predict(runs, source, **{name: getattr(arguments, name) for name in names})
    if arguments.output is None:
        print(csv_text(table), end="")  # pyright: ignore[reportArgumentType]
