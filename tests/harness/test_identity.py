"""What makes a command train again, and what does not."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from gnngrid.harness import UsageError, dry_run, leaderboard, run
from gnngrid.harness.identity import digests as identity
from gnngrid.harness.identity.user_code import load_code
from gnngrid.harness.training.loop import Training
from support import make_cell, write

QUICK = ("train.epochs=2", "wandb.mode=disabled")
LAYERS = '''
import torch
from gnngrid.variants import MLP
from helpers.maths import scaled

UNUSED = 1

class Mine(MLP):
    """A layer."""
    def forward(self, graph, h):
        from helpers import late
        return scaled(super().forward(graph, h)) + late.SHIFT

class Other(MLP):
    def forward(self, graph, h):
        return torch.tanh(super().forward(graph, h))

if __name__ == "__main__":
    print("demo")
'''
FILES = {
    "own/layers.py": LAYERS,
    "own/helpers/maths.py": "from .constants import FACTOR\ndef scaled(h):\n    return h * FACTOR\n",
    "own/helpers/constants.py": "FACTOR = 2\n",
    "own/helpers/late.py": "SHIFT = 0\n",
    "own/variant/mine.yaml": "_target_: layers.Mine\n",
}


@pytest.fixture
def own():
    for path, text in FILES.items():
        write(path, text)


def edit(path, old, new):
    assert old in Path(path).read_text()
    write(path, Path(path).read_text().replace(old, new))


def mine(*overrides):
    return run("variant=mine", *QUICK, *overrides, config_dir="own")[0]


def test_the_same_command_trains_only_what_is_missing(capsys):
    first = run("variant=gcn,mlp", "seed=0,1", *QUICK)
    again = run("seed=2,1,0", *QUICK[::-1], "variant=mlp,gcn")
    assert {record.id for record in first} < {record.id for record in again}
    assert len(list(Path("results/runs").iterdir())) == 6
    assert capsys.readouterr().out.endswith("6 runs: 2 trained, 4 stored before\n")


@pytest.mark.parametrize(
    ("overrides", "is_same"),
    [
        ("train.weight_decay=0", True),
        ("train.lr=1e-2", True),
        ("fast_gpu=true", True),
        (
            "device=cpu backend=dgl threads=1 checkpoint_seconds=1 wandb.project=other results=elsewhere",
            True,
        ),
        ("split=0", True),
        ("~search ~variant.search", True),
        ("train.lr=0.02", False),
        ("variant.bias=false", False),
        ("+model.last_layer.bias=true", False),
        ("task.normalize_rows=true", False),
        ("task.data.signal=0.6", False),
        ("seed=10", False),
        ("split=1", False),
    ],
)
def test_which_overrides_make_another_run(overrides, is_same):
    assert (make_cell(*overrides.split()).identity == make_cell().identity) == is_same


def test_a_version_with_a_new_key_has_the_same_runs(monkeypatch):
    @dataclass(frozen=True)
    class Later(Training):
        momentum: float = 0.9

    config = make_cell().config
    before = identity.essential_settings(config)
    monkeypatch.setattr(identity, "Training", Later)
    for momentum, is_same in ((0.9, True), (0.5, False)):
        config["train"]["momentum"] = momentum
        assert (identity.essential_settings(config) == before) == is_same


def test_a_new_revision_reaches_its_users_and_no_others(own, monkeypatch):
    def identities():
        return [make_cell(f"variant={name}", folder="own").identity for name in ("mlp", "mine", "gcn")]

    before = identities()
    monkeypatch.setitem(identity.REVISIONS, "MLP", 2)
    assert [a == b for a, b in zip(before, identities(), strict=True)] == [False, False, True]


@pytest.mark.parametrize(
    ("path", "old", "new", "is_same"),
    [
        ("layers.py", "+ late.SHIFT", "+ (\n late.SHIFT  # a comment\n)", True),
        ("layers.py", "A layer.", "Another docstring.", True),
        ("layers.py", "torch.tanh", "torch.relu", True),
        ("layers.py", "UNUSED = 1", "import math\nUNUSED: int = 2\n@torch.no_grad()\ndef new(): pass", True),
        ("layers.py", '"demo"', '"other"', True),
        ("layers.py", "+ late", "- late", False),
        ("layers.py", "UNUSED = 1", "torch.manual_seed(1)", False),
        ("layers.py", "UNUSED = 1", "Mine = None", False),
        ("helpers/maths.py", "h * FACTOR", "h / FACTOR", False),
        ("helpers/constants.py", "2", "3", False),
        ("helpers/late.py", "0", "1", False),
    ],
)
def test_which_edits_make_another_run(own, path, old, new, is_same):
    before = make_cell("variant=mine", folder="own").code
    edit(f"own/{path}", old, new)
    assert (make_cell("variant=mine", folder="own").code == before) == is_same


def test_code_that_is_reached_without_its_name_counts(own):
    edit("own/layers.py", "scaled(super()", "globals()['Oth' + 'er'] and scaled(super()")
    before = make_cell("variant=mine", folder="own").code
    edit("own/layers.py", "torch.tanh", "torch.relu")
    assert make_cell("variant=mine", folder="own").code != before


def test_edited_code_runs_again_in_a_row_of_its_own_until_the_edit_is_undone(own):
    first = mine()
    edit("own/helpers/constants.py", "2", "0")
    (preview,) = dry_run("variant=mine", *QUICK, config_dir="own")
    assert (preview.state, preview.why) == ("to run", "the code of layers.Mine changed")
    second = mine()
    assert second.test != first.test
    assert [(row.n, row.scores) for row in leaderboard()] == [(1, second.test)]
    edit("own/helpers/constants.py", "0", "2")
    assert mine().id == first.id
    assert [(row.superseded, row.scores) for row in leaderboard(superseded=True)] == [
        (False, first.test),
        (True, second.test),
    ]


def test_a_module_that_was_imported_before_its_edit_is_imported_again(monkeypatch):
    write("lib/notebook_layers.py", "from gnngrid.variants import MLP\nclass A(MLP):\n    needs = ('pos',)\n")
    monkeypatch.syspath_prepend("lib")
    __import__("notebook_layers")
    edit("lib/notebook_layers.py", "('pos',)", "(      )")
    assert run("variant=mlp", "variant._target_=notebook_layers.A", *QUICK)[0].status == "ok"
    del sys.modules["notebook_layers"]


def test_seeds_join_a_stored_row_after_its_defaults_changed(own):
    first = mine("model.hidden=8")
    write("own/kind_defaults/node/mine.yaml", "# @package _global_\ntrain: {lr: 0.5}\n")
    (preview,) = dry_run("variant=mine", "model.hidden=8", *QUICK, config_dir="own")
    assert preview.why == "train.lr is 0.5, not 0.01 as stored"
    added = run("seed=range(3)", QUICK[1], like=leaderboard()[0].id, config_dir="own")
    assert (added[0].id, [row.seeds for row in leaderboard()]) == (first.id, [[0, 1, 2]])
    (elsewhere,) = run("results=again", QUICK[1], like=first.folder("results"), config_dir="own")
    assert elsewhere.test == first.test
    edit("own/helpers/constants.py", "2", "0")
    with pytest.raises(UsageError, match=r"would not join row .*layers.Mine changed"):
        run("seed=5", like=first.row, config_dir="own")
    with pytest.raises(UsageError, match="no row with the id xyz"):
        run(like="xyz")


def test_two_stores_merge_by_copying():
    run("seed=0,1", *QUICK)
    run("seed=1,2", *QUICK, "results=other")
    shutil.copytree("other", "results", dirs_exist_ok=True)
    assert [(row.n, row.seeds) for row in leaderboard()] == [(3, [0, 1, 2])]
    assert {each.state for each in dry_run("seed=range(3)", *QUICK)} == {"done"}


def test_a_damaged_run_is_named_and_trained_again(capsys):
    (first,) = run(*QUICK)
    (first.folder("results") / "run.json").write_text("{")
    (second,) = run(*QUICK)
    assert (second.test, second.id != first.id) == (first.test, True)
    assert capsys.readouterr().err.count(first.id) == 1


def test_a_dry_run_says_why_and_writes_nothing():
    assert [each.why for each in dry_run(*QUICK)] == ["nothing like it is stored"]
    assert not Path("results").exists()
    run("variant=gcn,schnet", *QUICK)
    run("train.lr=1e30", *QUICK)
    states = [each.state for each in dry_run("variant=gcn,schnet", "seed=0,1", *QUICK)]
    assert states == ["done", "to run", "not applicable", "not applicable"]
    (failed,) = dry_run("train.lr=1e30", *QUICK)
    assert (failed.state, "Diverged" in failed.why) == ("failed", True)


def test_a_key_applies_to_the_variants_that_have_it():
    records = run("variant=gcn,gat", "variant.heads=1,2", *QUICK)
    assert [(each.variant, each.config["variant"].get("heads")) for each in records] == [
        ("gcn", None),
        ("gat", 1),
        ("gat", 2),
    ]


def test_a_value_that_is_computed_from_the_seed_follows_it():
    records = run("seed=1,2", "model.layers=${seed}", *QUICK)
    assert [record.config["model"]["layers"] for record in records] == [1, 2]


def test_a_function_that_hydra_fetches_by_name_counts(own):
    words = ("variant=mlp", "task.loss={_target_:hydra.utils.get_method,path:helpers.maths.scaled}")
    before = make_cell(*words, folder="own").code
    edit("own/helpers/constants.py", "2", "0")
    assert make_cell(*words, folder="own").code != before


def test_every_user_of_an_edited_helper_gets_the_new_one(monkeypatch):
    write("lib/shared_helper.py", "NEEDS = ('pos',)")
    imports = "from gnngrid.variants import MLP\nfrom shared_helper import NEEDS"
    for name in "pq":
        write(
            f"lib/user_{name}.py",
            f"{imports}\nclass A(MLP):\n    needs = NEEDS",
        )
    monkeypatch.syspath_prepend("lib")
    words = ("variant=mlp", "variant._target_=user_p.A,user_q.A", *QUICK)
    assert [each.status for each in run(*words)] == ["not applicable"] * 2
    write("lib/shared_helper.py", "NEEDS = ()")
    assert [each.status for each in run(*words)] == ["ok"] * 2


def test_code_that_a_command_has_read_stays_as_it_was(own):
    cell = make_cell("variant=mine", folder="own")
    layer = cell.variant.func
    edit("own/layers.py", "+ late", "- late")
    load_code("layers.Other")
    assert cell.variant.func is layer


def test_a_merged_store_does_not_supersede_the_owners_code(own):
    owners = mine()
    edit("own/helpers/constants.py", "2", "0")
    mine("results=colleague")
    shutil.copytree("colleague", "results", dirs_exist_ok=True)
    assert [row.scores for row in leaderboard()] == [owners.test]


PRIMED = """
from pathlib import Path
from gnngrid.variants import MLP

class Primed(MLP):
    def __init__(self, a, b, source="", more=()):
        super().__init__(a, b)
        self.factor = float(Path(source).read_text()) if Path(source).is_file() else 1

    def forward(self, graph, h):
        return super().forward(graph, h) * self.factor
"""


@pytest.fixture
def primed():
    write("own/primed.py", PRIMED)
    write("own/variant/mine.yaml", "_target_: primed.Primed")
    write("factor", "1")


def test_an_edit_of_a_file_that_a_setting_names_makes_another_run(primed):
    first = mine("+variant.source=factor")
    write("factor", "0")
    (preview,) = dry_run("variant=mine", "+variant.source=factor", *QUICK, config_dir="own")
    assert preview.why == "the file factor changed"
    second = mine("+variant.source=factor")
    assert [row.scores for row in leaderboard()] == [second.test] != [first.test]
    write("factor", "1")
    assert mine("+variant.source=factor").id == first.id


@pytest.mark.parametrize(
    ("override", "path", "counts"),
    [
        ("+variant.more=[{path:a/b.txt}]", "a/b.txt", True),
        ("+variant.source=a", "a/deep/b.txt", True),
        ("+variant.source=b.txt", "own/b.txt", True),
        ("+model.last_layer.source=factor", "factor", True),
        ("+variant.source=.", "factor", False),
        ("model.readout=mean", "mean", False),
        (f"+variant.source={'x' * 5000}", "factor", False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_which_files_count(primed, override, path, counts):
    rows = set()
    for content in "12":
        write(path, content)
        rows.add(make_cell("variant=mine", override, folder="own").row)
    assert len(rows) == 1 + counts


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("backend=fused,dgl", "backend does not make another run"),
        ("threads=range(1,3)", "threads does not"),
        ("launcher=joblib,slurm", "launcher does not"),
        ("wandb.project=a,b", "wandb.project does not"),
        ("model.params=5000 model.hidden=8,16", "model.params sets model.hidden"),
        ("both.yaml", "backend does not"),
    ],
)
def test_a_sweep_that_would_be_halved_is_refused(overrides, message):
    write("both.yaml", "tasks: [communities]\nrows: {A: {variant: gcn}, B: {variant: gcn, backend: dgl}}")
    for command in (run, dry_run):
        with pytest.raises(UsageError, match=message):
            command(*overrides.split(), *QUICK)
    assert not Path("results").exists()
