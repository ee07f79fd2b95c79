"""Users' plain graphs and second knowledge graphs, and the answers that their runs give."""

import pandas as pd
import pytest

from gnngrid.harness import check, inspect_runs, predict, run
from gnngrid.harness.cli import main
from gnngrid.tasks.data import DataError
from gnngrid.tasks.own import read_links, read_triples
from samples import family_rows, friend_rows, lines_of, write_shop
from support import OWN_CONFIGS, write

FRIENDS = friend_rows()[1:]
PAIRS = [row[:2] for row in FRIENDS]


@pytest.fixture(autouse=True)
def files(monkeypatch, isolated):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    write("friends.csv", lines_of(friend_rows()))
    write("family.csv", lines_of(family_rows("a")))
    write("other.csv", lines_of(family_rows("b")))


def parts(data):
    return {
        part: {frozenset(data.entities[end] for end in pair) for pair in data.triples[rows, ::2].tolist()}
        for part, rows in data.splits[0].items()
    }


@pytest.mark.parametrize(
    "text",
    [
        lines_of(PAIRS),
        lines_of(PAIRS, " "),
        "Friends in May\n\n" + lines_of([["From", "To"], *PAIRS], ";"),
        lines_of([["source", "target"], *PAIRS, *(pair[::-1] for pair in PAIRS), ["p1", "p1"]], "\t"),
        lines_of([["source", "target", "label"], *([*pair, 1] for pair in PAIRS), ["p0", "p59", 0]]),
    ],
    ids=["bare", "spaces", "title", "both ways and a loop", "false rows"],
)
def test_other_ways_to_save_the_edges(text):
    write("other.txt", text)
    found = parts(read_links("other.txt"))
    assert found == parts(read_links("friends.csv"))
    assert sum(map(len, found.values())) == len(PAIRS)


def test_the_newest_edges_are_tested_and_a_repeat_counts_when_it_was_first_seen():
    write("friends.csv", lines_of([*friend_rows(), [*PAIRS[0][::-1], "2031-01-01"]]))
    dates = {frozenset(row[:2]): row[2] for row in FRIENDS}
    train, valid, test = (
        sorted(map(dates.get, each)) for each in parts(read_links("friends.csv", "since")).values()
    )
    assert train[-1] < valid[0] <= valid[-1] < test[0]
    assert len(train + valid + test) == len(PAIRS)


def test_loops_alone_are_refused():
    write("loops.csv", "source,target\na,a\nb,b\n")
    with pytest.raises(DataError, match="no edge between two nodes"):
        read_links("loops.csv")


@pytest.mark.parametrize(
    ("path", "variant"), [("friends.csv", "gcn"), ("shop", "sage"), ("friends.csv", "common_neighbours")]
)
def test_predicting_the_test_pairs_gives_their_stored_scores(path, variant):
    write_shop()
    (record,) = run("task=links", f"task.path={path}", f"variant={variant}", "train.epochs=2")
    stored = record.folder("results") / "test_predictions.csv"
    assert predict("results", stored)["score_pred"].tolist() == pytest.approx(
        pd.read_csv(stored)["score_pred"].tolist(), abs=1e-4
    )


def test_partners_are_new_and_the_best():
    run("task=links", "task.path=friends.csv", "train.epochs=2", "seed=0,1")
    write("asked.csv", "source,target\np0,?\nnobody,p1\n")
    found = predict("results", "asked.csv", top=3)
    assert found["problem"].tolist() == ["", "", "", "the model does not know this node"]
    others = {f"p{k}" for k in range(1, 60)} - {each for pair in PAIRS if "p0" in pair for each in pair}
    write("all.csv", lines_of([["source", "target"], *(["p0", each] for each in sorted(others))]))
    best = predict("results", "all.csv").nlargest(3, "score_pred")
    assert found["partner_pred"][:3].tolist() == best["target"].tolist()


def test_a_recommendation_run_ranks_as_it_was_tested():
    (record,) = run("task=tiny_items", "train.epochs=2", config_dir=OWN_CONFIGS)
    first, _, second, _, rank = pd.read_csv(record.folder("results") / "test_predictions.csv").iloc[0]
    (score,) = predict("results", f"{first:.0f},{second:.0f}")["score_pred"]
    assert (predict("results", f"{first:.0f},?", top=200)["score_pred"] > score).sum() + 1 == rank


def test_the_test_graph_is_apart_and_needs_known_relations():
    write("loud.csv", lines_of(family_rows("a")).replace("parent", "PARENT"))
    data, alone = read_triples("family.csv", test_path="loud.csv"), read_triples("family.csv")
    assert data.relations == alone.relations
    tested, own = data.triples[data.splits[0]["test"]], alone.splits[0]
    assert (len(tested), len(data.test_graph)) == (len(own["valid"]) + len(own["test"]), len(own["train"]))
    assert min(tested[:, ::2].min(), data.test_graph[:, ::2].min()) >= len(alone.entities)
    write("odd.csv", lines_of(family_rows("b")).replace("sibling", "rival"))
    with pytest.raises(DataError, match="relations that training has not: rival"):
        read_triples("family.csv", test_path="odd.csv")


def test_a_new_entitys_answer_is_explained_by_triples_of_its_graph():
    words = ["task=triples", "task.path=family.csv", "task.test_path=other.csv", "variant=nbfnet"]
    (record,) = run(*words, "model.layers=2", "train.epochs=6")
    assert record.test["mrr"] > 0.6
    facts = [*family_rows("b"), ["Zoe", "parent", "b3"]]
    write("new.csv", lines_of(facts))
    found = predict("results", "Zoe,grandparent,?", graph="new.csv", top=3)
    assert found["tail_pred"][0] == "b0"
    assert found["paths"][0].startswith("Zoe –parent→ b3 ")
    for answer, paths in zip(found["tail_pred"], found["paths"], strict=True):
        for path in filter(None, paths.split("; ")):
            words = path.split()
            assert (words[0], words[-1]) == ("Zoe", answer)
            for start, arrow, end in zip(words[::2], words[1::2], words[2::2], strict=False):
                assert [start, arrow[1:-1], end][:: 1 if arrow.endswith("→") else -1] in facts
    assert "paths" not in predict("results", "a5,parent,?", paths=0)


def test_a_table_of_entities_takes_no_other_graph(capsys):
    run("task=triples", "task.path=family.csv", "variant=complex", "train.epochs=1")
    assert main(["predict", "results", "b1,parent,?", "--graph", "other.csv"]) != 0
    assert "--graph needs nbfnet" in capsys.readouterr().err


def test_paths_have_curves_and_no_embeddings_to_draw():
    run("task=triples", "task.path=family.csv", "variant=nbfnet", "model.layers=1", "train.epochs=1")
    text = inspect_runs("results", output="runs.svg").read_text()
    assert ("Learning curves" in text, "embeddings" in text) == (True, False)


def test_check_holds_nbfnet_to_the_contract_and_exempts_complex():
    assert {each.status for each in check("variant=nbfnet")} == {"ok"}
    assert [each.status for each in check("variant=complex")] == ["exempt"]
