import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT


def test_an_installed_wheel_runs_a_grid_away_from_the_checkout():
    shutil.copytree(ROOT, "checkout", ignore=shutil.ignore_patterns(".*", "build", "results", "*.egg-info"))
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "install", "./checkout", "--no-deps", "--no-build-isolation", "--target", "site"], check=True
    )
    assert {path.name.split("-")[0] for path in Path("site").iterdir()} == {"gnngrid", "bin"}
    assert {path.relative_to(ROOT) for path in ROOT.glob("conf/**/*.yaml")} == {
        path.relative_to("site/gnngrid") for path in Path("site/gnngrid").rglob("*.yaml")
    }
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


def test_a_python_without_a_dgl_wheel_gets_the_versions_that_work(tmp_path):
    for name in ("scripts/run", "scripts/setup", "pyproject.toml", "constraints.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, name)
    Path("sitecustomize.py").write_text("import sys; sys.version_info = (3, 13, 0)")
    environment = os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(tmp_path)}
    done = subprocess.run(["scripts/run", "list"], env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Python 3.11 or 3.12" in done.stderr
    assert not Path(".venv").exists()


@pytest.mark.parametrize(
    ("folder", "above"),
    [
        ("kernels", ["variants", "tasks", "harness"]),
        ("variants", ["tasks", "harness"]),
        ("tasks", ["harness"]),
    ],
)
def test_imports_run_one_way(folder, above):
    forbidden = [f"{start}{name}" for name in above for start in ("from ..", "from ...", "from .. import ")]
    for path in (ROOT / folder).rglob("*.py"):
        assert not any(words in path.read_text() for words in [*forbidden, "import hydra", "omegaconf"]), path
