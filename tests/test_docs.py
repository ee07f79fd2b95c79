import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import torch.nn.functional as F
from safetensors.torch import load_file
from torch_geometric.nn import GCN2Conv

from gnngrid import harness, tasks, variants
from gnngrid.harness import leaderboard
from gnngrid.harness.cli import main
from samples import assay_rows, lines_of
from support import CONTROLS, OF_ONE_KIND, ROOT, VARIANTS, make_cell, train, write

PAGES = ["../README.md", *sorted(path.name for path in (ROOT / "docs").glob("*.md"))]
# These have tests of their own: below, in own/test_predicting.py and in harness/test_tracking.py.
FOLLOWED = ("experiments.md", "extending.md", "own-", "paper.md", "wandb.md")
# The tests themselves, and the benchmarks.
NO_COMMANDS = ("scripts/test", "scripts/benchmark", "scripts/gpu", "scripts/defaults", "scripts/reference")
EARLIER_RUNS = {
    "leaderboard.md": ["run task=cora", "run paper.yaml"],
    "store.md": ["run task=cora"],
}


def blocks(page, *languages):
    found = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    return [text for language, text in found if language in languages]


def write_files_of(page):
    for text in blocks(page, "python", "yaml", "latex"):
        write(*text[2:].split("\n", 1))


@pytest.fixture
def own_folder():
    write_files_of("extending.md")


def test_the_tutorial_ends_in_a_page(real_data, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    write_files_of("paper.md")
    write("ablation.yaml", Path("ablation.yaml").read_text().replace("seeds: 5", "seeds: 2"))
    for words in commands("paper.md"):
        more = ["train.epochs=2"] * (words[0] == "tune" or "ablation.yaml" in words)
        more += ["trials=2", "reruns=0", "seed=0,1"] * (words[0] == "tune")
        assert main([*words, *more]) == 0, words
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, stdin=subprocess.DEVNULL)
    text = subprocess.check_output(["pdftotext", "paper.pdf", "-"], text=True)
    assert all(each in text for each in ("anchored (tuned)", "gcn (reference)", "w/o h0", "model.layers"))
    rows = leaderboard(experiment="ablation.yaml", overrides=["train.epochs=2"])
    assert [row.name for row in rows] == ["Anchored", "without h0", "without dropout"]
    assert [row.difference for row in rows] == pytest.approx([row.mean - rows[0].mean for row in rows])


def test_the_commands_of_the_page_on_extending(own_folder):
    for line in "".join(blocks("extending.md", "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    rows = {(row.variant, row.task): row for row in leaderboard()}
    assert (len(rows), {row.status for row in rows.values()}) == (19, {"ok"})
    assert (rows["gin", "rings"].metric, rows["gin", "rings"].mean) == ("f1", 1)
    assert rows["mlp", "rings"].mean < 0.5
    assert len(make_cell("task=rings", folder="own").new_model().head) == 3
    # Label smoothing puts a floor under the loss.
    assert rows["gin", "rings"].scores["loss"] > 0.19
    curves = json.loads(next(Path("results/runs").glob("communities-edge_conv*/curves.json")).read_text())
    assert curves[0]["diagnostic/neighbour_size"] > 0


@pytest.mark.parametrize("sampling", ["false", "true"])
def test_the_pages_gcnii_is_short_and_scores_as_pygs(own_folder, sampling):
    assert len(Path("own/gcnii.py").read_text().splitlines()) < 25
    settings = ["variant=my_gcnii", "task=communities", f"task.sampling={sampling}", "model.layers=4"]
    settings += ["model.norm=none", "model.residual=false", "train.epochs=3", "wandb.mode=disabled"]
    (record,) = harness.run(*settings, config_dir="own")
    weights = load_file(next(Path("results/runs").glob("*/weights.safetensors")))
    data = make_cell(*settings, folder="own").data
    h = initial = data.features @ weights["encoder.embedding.weight"] + weights["encoder.embedding.bias"]
    for index in range(4):
        layer = GCN2Conv(h.shape[1], alpha=0.1, theta=0.5, layer=index + 1)
        layer.weight1.data = weights[f"encoder.layers.{index}.linear.weight"]
        h = layer(h, initial, data.edges).relu()
    rows = data.splits[0]["test"]
    loss = F.cross_entropy(
        F.linear(h[rows], weights["head.weight"], weights["head.bias"]), data.targets[rows]
    )
    assert record.test["loss"] == pytest.approx(loss.item(), rel=1e-4)


def test_a_layers_term_is_part_of_the_loss(own_folder):
    cells = [
        make_cell("variant=edge_conv", f"variant.penalty={each}", "train.epochs=1", folder="own")
        for each in (0, 2)
    ]
    squares = sum(
        layer.difference.weight.square().sum().item() for layer in cells[0].new_model().encoder.layers
    )
    without, penalised = (train(cell)[1][0]["train/loss"] for cell in cells)
    assert penalised - without == pytest.approx(2 * squares, rel=1e-4)


@pytest.mark.parametrize("page", ["variants.md", "running.md"])
def test_python_examples_run(page):
    (code,) = blocks(page, "python")
    exec(code, names := {})
    assert "out" in names or {record.status for record in names["records"]} == {"ok"}


def test_every_variant_has_its_row():
    page = (ROOT / "docs/variants.md").read_text()
    assert [
        variant for variant in (*VARIANTS, *OF_ONE_KIND, *CONTROLS) if f"\n| `{variant}` |" not in page
    ] == []


def test_the_commands_of_the_page_on_experiments(monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    write("paper.yaml", blocks("experiments.md", "yaml")[0])
    for line in blocks("experiments.md", "sh")[0].splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    assert [row.n for row in leaderboard(experiment="paper.yaml")] == [3] * 7
    assert "GAT, one head" in Path("table.tex").read_text()
    assert [(row.label, row.n) for row in leaderboard(experiment="tuned.yaml")] == [("GCN", 3)]


def commands(page):
    demo = (ROOT / "scripts/run").read_text().partition("\nfi\n")[2].replace("\\\n", "")
    for line in "".join(blocks(page, "sh")).splitlines():
        if (words := shlex.split(line, comments=True)) == ["scripts/run"]:
            yield from map(shlex.split, re.findall(r'"\$gnngrid" (.*)', demo))
        elif words[0] not in NO_COMMANDS:
            assert words[0] in ("gnngrid", "scripts/run"), line
            yield words[1:]


def shortened(words):
    """One epoch and few seeds. Of the largest sets, the data is read and the models are built."""
    words = [
        re.sub(r"^(seed=range\()[\d,]+", r"\g<1>1", re.sub(r"^trials=\d+", "trials=2", word))
        for word in words
    ]
    if "task=molhiv" in words or "task=fb15k237" in words:
        return [*words, "task.random_walk=0", "--dry-run"]
    if words[0] == "reproduce" and not words[-1].startswith(("reproduce", "md")):
        words.append("seed=0")
    is_trained = words[0] in ("run", "fit", "tune") or "seed=0" in words or "paper.yaml" in words
    return words + ["variant.trees=5"] * (words[0] == "fit") + ["train.epochs=1"] * is_trained


def as_a_shell_would(word):
    if re.fullmatch("[0-9a-f]{8}", word):
        return [leaderboard()[0].id]
    return sorted(map(str, Path().glob(word))) if word.endswith("*") else [word]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if not page.startswith(FOLLOWED) and any(commands(page))]
)
def test_a_pages_commands_run(page, own_folder, real_data, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    write("paper.yaml", blocks("experiments.md", "yaml")[0])
    for name in ("assay.csv", "new_compounds.csv"):
        write(name, lines_of(assay_rows()))
    for words in [*map(str.split, EARLIER_RUNS.get(page, [])), *commands(page)]:
        words = [each for word in shortened(words) for each in as_a_shell_would(word)]
        assert main(words) == 0, words


def test_the_public_names_are_those_that_are_listed():
    sections = (ROOT / "docs/python.md").read_text().split("\n## ")[1:]
    listed = {
        section.split()[0]: set(
            re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", section, re.MULTILINE)))
        )
        for section in sections
    }
    assert listed == {package.__name__: set(package.__all__) for package in (harness, variants, tasks)}


@pytest.mark.parametrize("page", [*PAGES, "../CHANGELOG.md"])
def test_links_lead_somewhere(page):
    path = ROOT / "docs" / page
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", path.read_text()):
        target = path.parent / file if file else path
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
