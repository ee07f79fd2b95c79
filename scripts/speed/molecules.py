"""`fit` and default rows beside chemprop's default model, on the tables in potency/ or adme/.

All have the same test rows. It needs the `chemprop` command, which may be that of another environment.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import pandas as pd
from sklearn.metrics import root_mean_squared_error

from gnngrid.harness import leaderboard

GNNGRID = Path(sys.executable).with_name("gnngrid")
SEED = 1000
TASK = "task=molecules", "task.path=table.csv", "task.target=y", f"seed={SEED}"


def cpu_seconds(*command: object) -> float:
    """With an empty cache, so that reading and describing the molecules count."""
    before = os.times()
    with tempfile.TemporaryDirectory() as cache:
        variables = os.environ | {"XDG_CACHE_HOME": cache, "OMP_NUM_THREADS": "1"}
        subprocess.run([*map(str, command)], check=True, capture_output=True, env=variables)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def tables(name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    for path in sorted(Path(os.environ["GNNGRID_DATA"], name).resolve().glob("*.csv")):
        if name == "potency":
            yield path.stem, pd.read_csv(path).filter(["smiles", "y", "split"])
        elif (stem := path.stem.removesuffix("_train")) != path.stem:
            parts = [
                pd.read_csv(path.with_stem(f"{stem}_{each}")).assign(split=each) for each in ("train", "test")
            ]
            yield stem, pd.concat(parts, ignore_index=True).rename(columns={"activity": "y"})


def default(variant: str) -> dict[str, float]:
    taken = cpu_seconds(GNNGRID, "run", f"variant={variant}", *TASK, f"results={variant}")
    return {"RMSE": leaderboard(variant)[0].scores["rmse"], "CPU seconds": taken}


def fit() -> dict[str, float]:
    taken = cpu_seconds(GNNGRID, "fit", *TASK, "results=fit")
    (tested,) = map(pd.read_csv, Path("fit").glob("runs/*-fit-*/test_predictions.csv"))
    covered = tested.y_measured.between(tested.y_pred_low, tested.y_pred_high).mean()
    error = root_mean_squared_error(tested.y_measured, tested.y_pred)
    return {"RMSE": error, "CPU seconds": taken, "covered": covered}


def chemprop() -> dict[str, float]:
    """It validates on the rows that a default row does."""
    default("constant")
    rows = pd.read_csv("table.csv")
    (validated,) = Path("constant").glob("runs/*/valid_predictions.csv")
    rows.loc[rows.smiles.isin(pd.read_csv(validated).smiles), "split"] = "val"
    rows.to_csv("parts.csv", index=False)
    columns = "--smiles-columns", "smiles", "--target-columns", "y", "--splits-column", "split"
    taken = cpu_seconds(
        "chemprop", "train", "-i", "parts.csv", *columns, "-o", "chemprop", "--pytorch-seed", SEED
    )
    predicted = pd.read_csv("chemprop/model_0/test_predictions.csv").merge(rows, on="smiles")
    return {"RMSE": root_mean_squared_error(predicted.y_y, predicted.y_x), "CPU seconds": taken}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", choices=["potency", "adme"])
    parser.add_argument("models", nargs="*", default=["fit", "gin", "forest", "svm", "chemprop"])
    arguments = parser.parse_args()
    found = {}
    for name, table in tables(arguments.sets):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            table.to_csv("table.csv", index=False)
            for model in arguments.models:
                found[model, name] = (
                    fit() if model == "fit" else chemprop() if model == "chemprop" else default(model)
                )
                print(name, model, found[model, name], file=sys.stderr)
    print(pd.DataFrame(found).T.groupby(level=0, sort=False).mean().round(3))
