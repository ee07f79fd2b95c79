"""What -o may replace."""

import shutil
from pathlib import Path

import pytest

from gnngrid.harness import run
from gnngrid.harness.cli import main
from made_up import stored
from support import write

ASSAY = "smiles,y\n" + "".join(f"{'C' * size}O,{size / 7}\n" for size in range(1, 31))


@pytest.mark.parametrize("options", [[], ["--across"]])
@pytest.mark.parametrize("suffix", ["txt", "md", "tex", "html", "json", "csv"])
def test_a_leaderboard_replaces_only_a_leaderboard(suffix, options, capsys):
    stored("gcn", 0.5)
    path = Path(f"out.{suffix}")
    command = ["leaderboard", "-o", str(path), *options]
    write(path, ASSAY)
    assert (main(command), path.read_text()) == (2, ASSAY)
    assert "not overwritten" in capsys.readouterr().err
    write(path, "")
    assert main(command) == 0
    stored("newcomer", 0.6)
    assert (main(command), "newcomer" in path.read_text()) == (0, True)
    # As on another machine.
    shutil.rmtree("cache/gnngrid/outputs")
    assert main(command) == 0
    write(path, edited := path.read_text() + "my notes")
    assert (main(command), path.read_text()) == (2, edited)


def test_a_link_is_written_through_and_guarded_like_its_file():
    stored("gcn", 0.5)
    write("assay.csv", ASSAY)
    Path("link.csv").symlink_to("assay.csv")
    assert main(["leaderboard", "-o", "link.csv"]) == 2
    Path("assay.csv").unlink()
    assert (main(["leaderboard", "-o", "link.csv"]), Path("assay.csv").read_text()[:5]) == (0, "task,")


def test_predictions_embeddings_and_pictures_replace_only_their_own():
    write("assay.csv", ASSAY)
    write("new.csv", "smiles\nCCN\n")
    run(
        "task=molecules",
        "task.path=assay.csv",
        "task.target=y",
        "task.scaffold=false",
        "train.epochs=1",
        "wandb.mode=disabled",
    )
    for name in ("mine.npz", "mine.png"):
        write(name, ASSAY)
    for *words, name in (
        ("predict", "results", "new.csv", "-o", "assay.csv"),
        ("predict", "results", "new.csv", "--embeddings", "mine.npz"),
        ("inspect", "results", "-o", "mine.png"),
    ):
        assert (main([*words, name]), Path(name).read_text()) == (2, ASSAY)
        assert [main([*words, f"other_{name}"]) for _ in range(2)] == [0, 0]
