import ast
import os
import re
import shutil
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

from gnngrid import variants
from support import ROOT, VARIANTS


def test_an_installed_wheel_runs_a_grid_away_from_the_checkout():
    shutil.copytree(ROOT, "checkout", ignore=shutil.ignore_patterns(".*", "build", "results", "*.egg-info"))
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "install", "./checkout", "--no-deps", "--no-build-isolation", "--target", "site"], check=True
    )
    assert {path.name.split("-")[0] for path in Path("site").iterdir()} == {"gnngrid", "bin"}
    sources = ["conf/**/*.yaml", *(f"{name}/**/*.py" for name in ("harness", "kernels", "tasks", "variants"))]
    files = [path.relative_to(ROOT) for pattern in sources for path in ROOT.glob(pattern)]
    assert [path for path in files if not ("site/gnngrid" / path).is_file()] == []
    code = """
import sys
from gnngrid.harness import leaderboard, run
run("variant=gcn,gat", "task=communities,family_tree", "train.epochs=1")
modules = [module for name, module in sys.modules.items() if name.startswith("gnngrid.")]
print([row.status for row in leaderboard()], all("/site/gnngrid/" in module.__file__ for module in modules))
"""
    environment = os.environ | {"PYTHONPATH": str(Path("site").resolve())}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.splitlines()[-1] == "['ok', 'ok', 'ok', 'ok'] True"


def test_an_old_python_is_told_the_versions_that_work(tmp_path):
    for name in ("scripts/run", "scripts/setup", "pyproject.toml", "constraints.txt", ".python-version"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, name)
    Path("sitecustomize.py").write_text("import sys; sys.version_info = (3, 11, 0)")
    environment = os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(tmp_path)}
    done = subprocess.run(["scripts/run", "list"], env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Python 3.12 or later" in done.stderr
    assert not Path(".venv").exists()


def test_a_missing_dgl_is_named_with_its_remedy():
    code = """
import importlib.util, sys
find_spec = importlib.util.find_spec
importlib.util.find_spec = lambda name, *more: None if name == "dgl" else find_spec(name, *more)
from gnngrid.harness.cli import main
sys.exit(main(["run"]))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "gnngrid: DGL is not installed: run `gnngrid install-dgl`\n")


def imported_by(path):
    package = ".".join(["gnngrid", *path.relative_to(ROOT).parts[:-1]])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("kernels", r"gnngrid\.(?!kernels)|dgl|hydra|omegaconf|wandb"),
        ("variants", r"gnngrid\.(?!kernels|variants)|hydra|omegaconf|wandb"),
        ("tasks", r"gnngrid\.(?!kernels|variants|tasks)|hydra|omegaconf|wandb"),
        ("controls", r"gnngrid\.harness|hydra|omegaconf|wandb|pickle|joblib"),
    ],
)
def test_imports_run_one_way(folder, forbidden):
    imports = [(path.name, name) for path in (ROOT / folder).rglob("*.py") for name in imported_by(path)]
    assert any(name.startswith(f"gnngrid.{folder}.") for _, name in imports)
    assert [each for each in imports if re.match(forbidden, each[1])] == []


def test_the_harness_imports_downwards():
    order = ["storage", "training", "identity", "config", "running", "board"]
    order += ["tuning", "fitting", "prediction", "inspection", "commands"]
    assert {path.parent.name for path in ROOT.glob("harness/*/__init__.py")} == set(order)
    upwards = [
        (path.name, name)
        for level, folder in enumerate(order)
        for path in (ROOT / "harness" / folder).glob("*.py")
        for name in imported_by(path)
        if name.startswith(tuple(f"gnngrid.harness.{higher}." for higher in order[level + 1 :]))
    ]
    assert upwards == []


def test_no_variant_imports_the_kernels():
    """What a variant computes goes through variants/passing, and so follows the back end."""
    files = [ROOT / "variants" / f"{name}.py" for name in VARIANTS]
    assert [path.name for path in files if any(".kernels" in name for name in imported_by(path))] == []


def test_no_task_names_a_variant():
    layers = {name for name in variants.__all__ if name.lower() in VARIANTS}
    names = {name.rpartition(".")[2] for path in (ROOT / "tasks").rglob("*.py") for name in imported_by(path)}
    assert len(layers) == len(VARIANTS)
    assert not names & layers
