from pathlib import Path

import pytest
import yaml

from gnngrid.harness import UsageError, catalogue, run
from gnngrid.harness.cli import main
from support import OF_ONE_KIND, ROOT, VARIANTS, make_cell, write

TASKS = {entry.name: entry.kind for entry in catalogue() if entry.group == "task"}


def shown(capsys, *arguments):
    assert main(["run", *arguments, "--cfg", "job"]) == 0
    return yaml.safe_load(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("variant=gcn,gta", "no variant named gta. Did you mean gat?"),
        ("variant=GCN", "Did you mean gcn?"),
        ("task=communities,core", "no task named core. Did you mean cora?"),
        ("varient=gcn", "no key varient. Did you mean variant?"),
        ("train.epoch=3", "no key train.epoch. Did you mean train.epochs?"),
        ("trian.epochs=3", "Did you mean train.epochs?"),
        ("lr=0.1", "Did you mean train.lr?"),
        ("seeds=0,1", "Did you mean seed?"),
        ("variant=gat variant.head=2", "Did you mean variant.heads?"),
        ("variant=mlp,gcn variant.heads=2", "the grid has no key variant.heads. Choose from"),
        ("results=a,b", "one store"),
        ("seed=range(1000000000)", "100,000 runs at most"),
        ("launcher=jobib", "Did you mean joblib?"),
        ("threads=0", "threads cannot be 0"),
        ("wandb.project=a/b", "W&B refuses"),
        ("+model.hiden=3", "no key model.hiden. Did you mean model.hidden?"),
        ("+variant.bais=false", "Did you mean variant.bias?"),
        ("+model.last_layer.bais=false", "Did you mean model.last_layer.bias?"),
        ("+task.data.node=5", "Did you mean task.data.nodes?"),
        ("+variant.edge_feats=3", "set by gnngrid"),
        ("backend=fused,dlg", "backend cannot be dlg. Did you mean dgl?"),
        ("wandb.mode=ofline", "Did you mean offline?"),
        ("model.norm=bach", "Did you mean batch?"),
        ("variant=rgcn variant.norm=degre", "Did you mean degree?"),
        ("device=cuda:99", "device cannot be cuda:99"),
        ("train.epochs=0", "train.epochs cannot be 0"),
        ("train.epochs=2.5", "train.epochs cannot be 2.5"),
        ("train.lr=nan", "train.lr cannot be nan"),
        ("model.dropout=1.5", "model.dropout cannot be 1.5"),
        ("model=big", "model is a group of settings"),
        ("seed=0,-1", "seed cannot be -1"),
        ("seed=range(0)", "the grid is empty"),
        ("task.inductive=true task.laplacian=2", "other eigenvectors"),
        ("seed=0,x", "seed cannot be x"),
        ("split=10", "last split is 9"),
        ("variant=gcn,gat model.hidden=30", "gat on communities: heads=4 must divide"),
        ("model.params=10", "too few: the narrowest model has"),
        ("task.metric=rmse", "does not fit these targets"),
        ("task.metric=acuracy", "Did you mean accuracy?"),
        ("task.fanout=[]", "task.fanout cannot be []"),
        ("variant._target_=no.Such", "no.Such cannot be loaded"),
        ("gcn", "gcn"),
        ("~train", "lacks train"),
        ("results=/dev/null/results", "cannot be written to"),
    ],
)
def test_a_mistake_is_named_before_anything_trains(overrides, message):
    with pytest.raises(UsageError) as error:
        run(*overrides.split())
    assert message in str(error.value)
    assert not Path("results/runs").exists()


def test_the_command_prints_one_line_for_a_mistake(capsys):
    assert main(["run", "variant=gta"]) == 2
    assert capsys.readouterr() == ("", "gnngrid: there is no variant named gta. Did you mean gat?\n")


def test_missing_data_stops_the_whole_grid_before_it_starts(monkeypatch):
    monkeypatch.setenv("GNNGRID_DATA", "absent")
    with pytest.raises(UsageError, match="cora: GNNGRID_DATA"):
        run("task=communities,cora")
    assert not Path("results/runs").exists()


def test_layers_of_config_win_in_order(capsys):
    layers = ["variant/gcn", "kind_defaults/node/gcn", "task_defaults/communities/gcn", "paper/mine"]
    keys = ["hidden", "layers", "activation", "readout"]
    for depth, layer in enumerate(layers):
        settings = {"model": dict.fromkeys(keys[depth:], layer)}
        write(f"own/{layer}.yaml", f"# @package _global_\n{yaml.safe_dump(settings)}")
    model = shown(capsys, "--config-dir", "own", "paper=mine", "model.dropout=0.1")["model"]
    # The task, which comes after the variant, sets the width.
    assert [model[key] for key in [*keys, "dropout"]] == [32, *layers[1:], 0.1]


def test_a_paper_can_switch_the_tuned_defaults_off(capsys):
    write("own/paper/mine.yaml", "# @package _global_\ndefaults:\n  - override /kind_defaults: null\n")
    assert shown(capsys, "variant=gin", "-cd", "own")["variant"]["batch_norm"] is False
    assert shown(capsys, "variant=gin", "-cd", "own", "paper=mine")["variant"]["batch_norm"] is True


def test_every_defaults_file_is_one_that_hydra_will_find():
    """Hydra ignores a misnamed file in an optional group."""
    for group, folders in (("kind_defaults", TASKS.values()), ("task_defaults", TASKS)):
        for path in (ROOT / "conf" / group).glob("*/*"):
            assert path.parent.name in folders
            assert path.name in [f"{variant}.yaml" for variant in (*VARIANTS, *OF_ONE_KIND)]
            task = next(name for name, kind in TASKS.items() if path.parent.name in (name, kind))
            make_cell(f"variant={path.stem}", f"task={task}")


@pytest.mark.parametrize("task", TASKS)
def test_every_task_has_a_valid_config(task):
    kind = yaml.safe_load((ROOT / "conf" / "kind" / f"{TASKS[task]}.yaml").read_text())
    assert make_cell(f"task={task}").config["task"]["_target_"] == kind["task"]["_target_"]


@pytest.mark.parametrize(
    ("overrides", "device"),
    [("variant=dimenet", "cuda"), ("backend=dgl", "cpu"), ("variant=sage variant.aggregator=lstm", "cpu")],
)
def test_auto_takes_a_gpu_only_for_what_runs_without_dgls_kernels(overrides, device, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr("torch.version.cuda", None)
    assert make_cell(*overrides.split(), "device=auto").device.type == device


def test_the_split_follows_the_seed_unless_it_is_given():
    assert [make_cell(*each).split for each in (["seed=3"], ["seed=12"], ["seed=3", "split=1"])] == [3, 2, 1]


def test_a_users_own_primary_config_can_hold_a_grid():
    grid = {"mode": "MULTIRUN", "sweeper": {"params": {"variant": "mlp,sage"}}}
    config = {"defaults": ["gnngrid", "_self_"], "train": {"epochs": 2}, "hydra": grid}
    write("own/study.yaml", yaml.safe_dump(config))
    records = run(config_dir="own", config_name="study", multirun=False)
    assert [(record.variant, record.epochs) for record in records] == [("mlp", 2), ("sage", 2)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("task/mine", "task: {data: {_target_: a.b}}", "names its kind"),
        ("task/mine", "defaults: [/kind: node, _self_]", "`# @package _global_` as its first line"),
        ("paper/mine", "train: {epochs: 1}", "a file in paper/ must start with"),
        ("variant/mine", "_target_: dgl.nn.APPNPConv\nk: 2", "Layer(in_feats, out_feats, ...)"),
        (
            "variant/mine",
            "_target_: dgl.nn.SAGEConv\naggregator_type: maen",
            "DGLError: Invalid aggregator_type",
        ),
        ("variant/mine", "_target_: buggy.Layer", "NameError: name 'oops' is not defined (buggy.py, line 2)"),
    ],
)
def test_a_mistake_in_a_users_file_is_one_message(name, text, message):
    write(f"own/{name}.yaml", text)
    write("own/buggy.py", "def Layer(in_feats, out_feats):\n    return oops\n")
    with pytest.raises(UsageError) as error:
        run(name.replace("/", "="), config_dir="own")
    assert message in str(error.value)


def test_each_call_runs_its_own_folders_code():
    for folder, bias in (("a", True), ("b", False)):
        write(f"{folder}/variant/mine.yaml", "_target_: same_name.Layer")
        code = f"    def __init__(self, a, b):\n        super().__init__(a, b, bias={bias})\n"
        write(f"{folder}/same_name.py", f"from gnngrid.variants import MLP\nclass Layer(MLP):\n{code}")
    first, second = (run("variant=mine", "train.epochs=1", config_dir=each)[0].parameters for each in "ab")
    assert first - second == 2 * 32


def test_a_module_among_the_settings_is_not_shared_between_layers():
    write("own/variant/mine.yaml", "_target_: dgl.nn.GraphConv\nactivation: {_target_: torch.nn.PReLU}")
    first, second = make_cell("variant=mine", folder="own").new_model().encoder.layers
    assert first.layer._activation.weight is not second.layer._activation.weight


@pytest.mark.parametrize("override", ["results=~/kept", "results='~/kept'"])
def test_a_tilde_is_the_home_folder(override, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    run(override, "train.epochs=1", "wandb.mode=disabled")
    assert (len(list(Path("home/kept/runs").iterdir())), Path("~").exists()) == (1, False)


def test_list_shows_built_in_and_own_names(capsys):
    write("own/variant/mine.yaml", "# My [bold]own[/bold] layer\n_target_: mine.Layer\n")
    assert main(["list", "--config-dir", "own"]) == 0
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if line.strip()}
    assert {*VARIANTS, *TASKS} < set(lines)
    assert "My [bold]own[/bold] layer" in lines["mine"]
    assert lines["umls"].split()[1] == "link"
