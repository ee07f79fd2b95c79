"""Stored models and tasks in a user's own code, and runs that start from a stored one."""

import shutil

import dgl
import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from gnngrid.harness import UsageError, leaderboard, load_model, load_task, predict, run
from support import OWN_CONFIGS

QUICK = ("train.epochs=2", "model.hidden=8", "wandb.mode=disabled")


def stored(record):
    return pd.read_csv(record.folder("results") / "test_predictions.csv")


def weights(record):
    return load_file(record.folder("results") / "weights.safetensors")


@pytest.mark.parametrize(
    "words", ["task.normalize_rows=true", "variant=gat task.random_walk=3 task.inductive=true"]
)
def test_a_node_model_gives_its_runs_predictions_and_its_states(words):
    (record,) = run(*words.split(), "seed=3", *QUICK)
    state = torch.get_rng_state()
    data, model = load_task("communities"), load_model(record)
    assert torch.get_rng_state().equal(state)
    (graph,), rows = data.graphs, data.splits[3]["test"]
    assert graph.ndata["test_mask"][:, 3].nonzero().flatten().equal(rows.sort().values)
    logits = model(graph)
    np.testing.assert_allclose(
        logits[rows].softmax(dim=1).detach(), stored(record).filter(like="_p("), atol=1e-5
    )
    states = model.states(graph)
    assert [each.shape for each in states] == [(graph.num_nodes(), 8)] * 3
    torch.testing.assert_close(model.model.head(states[-1]), logits)
    features = graph.ndata["feat"].clone().requires_grad_()
    model(graph, features)[0, 0].backward()
    assert 0 < features.grad.any(dim=1).sum() < len(features)
    with pytest.raises(UsageError, match="columns, and its shape is"):
        model(graph, features[:, :1])
    table = predict("results", "communities")
    pd.testing.assert_frame_equal(
        table[table.part == "test"].filter(like="_p(").reset_index(drop=True),
        stored(record).sort_values("index").filter(like="_p(").reset_index(drop=True),
        atol=1e-5,
    )
    with pytest.raises(UsageError, match="does not have the inputs"):
        predict("results", "counting")


@pytest.mark.parametrize("words", ["variant=gin task.rdkit_descriptors=true", "variant=fingerprint"])
def test_a_model_of_molecules_takes_a_batch_and_another_tasks_name(words, real_data):
    (record,) = run("task=molfreesolv", *words.split(), *QUICK)
    data = load_task("molfreesolv")
    batch = dgl.batch([data.graphs[row] for row in data.splits[0]["test"]])
    values = load_model("results")(batch).detach()
    np.testing.assert_allclose(values, stored(record).filter(like="_pred"), atol=1e-4)
    assert (values - data.labels[data.splits[0]["test"]]).square().mean().sqrt() == pytest.approx(
        record.test["rmse"]
    )
    if "fingerprint" in words:
        assert len(predict("results", "molesol").dropna()) == 1128


def test_a_model_of_energies_gives_forces_as_gradients():
    (record,) = run("task=tiny_atoms", "variant=schnet", *QUICK, config_dir=OWN_CONFIGS)
    data = load_task("tiny_atoms", config_dir=OWN_CONFIGS)
    rows = data.splits[0]["test"]
    batch = dgl.batch([data.graphs[row] for row in rows])
    batch.ndata["pos"].requires_grad_()
    energies = load_model(leaderboard()[0])(batch)
    assert (energies - data.labels[rows]).abs().mean().item() == pytest.approx(
        record.test["energy_mae"], rel=1e-4
    )
    (gradient,) = torch.autograd.grad(energies.sum(), batch.ndata["pos"])
    assert (gradient + batch.ndata["forces"]).abs().mean().item() == pytest.approx(
        record.test["force_mae"], rel=1e-4
    )
    assert len(predict("results", "tiny_atoms")) == len(data.graphs)


@pytest.mark.parametrize(
    "words", ["variant=rgcn", "variant=nbfnet task.queries_per_epoch=32 task.valid_queries=8"]
)
def test_a_model_of_triples_scores_queries(words):
    (record,) = run("task=family_tree", *words.split(), "model.layers=2", *QUICK)
    data = load_task("family_tree")
    triples = data.labels[data.splits[0]["test"]][:20]
    assert data.graphs[0].num_edges() == len(data.splits[0]["train"])
    scores = load_model(record)(data.graphs[0], queries=triples[:, :2]).detach()
    for (head, relation, tail), own, rank in zip(
        triples, scores, stored(record).tail_pred_rank, strict=False
    ):
        rivals = np.delete(
            own.numpy(), data.labels[(data.labels[:, 0] == head) & (data.labels[:, 1] == relation), 2]
        )
        assert (
            (rivals > own[tail].item() + 1e-5).sum() < rank <= 1 + (rivals >= own[tail].item() - 1e-5).sum()
        )
    if "rgcn" in words:
        assert (
            predict("results", "family_tree").tail_pred_rank.tolist()
            == stored(record).tail_pred_rank.tolist()
        )


def test_a_model_of_plain_links_scores_pairs():
    (record,) = run("task=tiny_pairs", *QUICK, config_dir=OWN_CONFIGS)
    data = load_task("tiny_pairs", config_dir=OWN_CONFIGS)
    scores = load_model(record)(data.graphs[0], queries=data.labels[data.splits[0]["test"], ::2])
    np.testing.assert_allclose(scores.detach(), stored(record).score_pred, atol=1e-5)
    np.testing.assert_allclose(
        predict("results", "tiny_pairs").score_pred, stored(record).score_pred, atol=1e-5
    )


def test_a_frozen_encoder_is_the_stored_one_of_the_same_seed():
    origins = run("variant=gin", "model.norm=batch", "model.layers=1", "seed=0,1", *QUICK)
    words = f"train.init={origins[0].row[:8]}", "train.epochs=2", "wandb.mode=disabled"
    frozen = run(*words, "train.freeze=true", "task.label_fraction=0.5", "seed=0,1")
    for origin, record in zip(origins, frozen, strict=True):
        same = {name for name, values in weights(record).items() if values.equal(weights(origin)[name])}
        assert (record.variant, same) == (
            "gin",
            {name for name in weights(origin) if name.startswith("encoder.")},
        )
    (tuned,) = run(*words, "train.lr=1e-5")
    gaps = [
        (weights(tuned)[name] - each).abs().max()
        for name, each in weights(origins[0]).items()
        if "hidden.w" in name
    ]
    assert 0 < max(gaps) < 1e-4
    shutil.rmtree(origins[0].folder("results"))
    assert len(predict(tuned.folder("results"), "communities")) > 0


def test_the_origin_is_part_of_the_identity_and_has_seen_no_test_row(capsys):
    first, second = run("seed=0,10", *QUICK)
    shutil.copytree(first.folder("results"), "origin")
    words = "train.init=origin", *QUICK[::2]
    (before,) = run(*words)
    assert run(*words)[0].id == before.id
    shutil.copytree(second.folder("results"), "origin", dirs_exist_ok=True)
    assert run(*words)[0].row != before.row
    for more, message in [
        ("split=1", "learned from this run's test rows"),
        ("task.labels_per_class=5", "learned from this run's test rows"),
        ("variant=gat", "is a run of gcn"),
        ("model.hidden=16", "does not fit"),
    ]:
        with pytest.raises(UsageError, match=message):
            run(*words, more)
    (other,) = run(*words, "task=long_range", "train.freeze=true")
    assert "the embedding is learned anew" in capsys.readouterr().err
    assert weights(other)["encoder.layers.0.linear.weight"].equal(
        weights(second)["encoder.layers.0.linear.weight"]
    )
