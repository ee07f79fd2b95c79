from dataclasses import replace

import dgl
import pytest
import torch

from gnngrid.tasks import NodeClassification
from gnngrid.tasks.batching import sampling
from gnngrid.tasks.task import Model
from gnngrid.variants.stack.settings import NotApplicableError, Stack
from support import batches, make_cell, train

ON_BLOCKS = ["mlp", "gcn", "sage", "gat", "gatv2", "gin", "rgcn", "ggnn", "mpnn", "transformer", "compgcn"]


def rich_cell(*overrides):
    """Edges with features, types and weights, some of them loops and repeats; sparse features."""
    cell = make_cell("task.data.nodes=120", "model.dropout=0", "task.random_walk=2", *overrides)
    torch.manual_seed(0)
    edges = torch.cat([cell.data.edges[:, 20:], torch.tensor([[3, 3, 9, 9, 4], [3, 3, 5, 5, 4]])], dim=1)
    count, features = edges.shape[1], cell.data.features * (cell.data.features > 1)
    extras = {
        "edge_feat": torch.randn(count, 2),
        "edge_type": torch.randint(3, (count,)),
        "edge_weight": torch.rand(count),
    }
    # A node's repeated loops are alike, as the sampler may list them in any order.
    for values in extras.values():
        values[-4] = values[-5]
    data = replace(cell.data, edges=edges, features=features, **extras)
    return cell, lambda **settings: NodeClassification(data, random_walk=2, **settings)


@pytest.mark.parametrize(
    "overrides",
    [
        *ON_BLOCKS,
        "gcn variant.norm=mean variant.self_loops=false",
        "sage model.jumping_knowledge=concat model.layers=3",
        "mlp model.layers=0",
    ],
)
def test_layerwise_inference_and_full_fanout_equal_the_whole_graph(overrides, monkeypatch):
    monkeypatch.setattr(sampling, "PIECE_EDGES", 200)
    cell, new_task = rich_cell(*f"variant={overrides}".split())
    whole, sampled = new_task(), new_task(sampling=True, fanout=[1000])
    model = Model(whole, cell.variant, Stack(**cell.config["model"]))
    assert sampled.evaluate(model.eval(), "test") == pytest.approx(whole.evaluate(model, "test"), rel=1e-4)
    losses = [task.loss(model, next(batches(task))) for task in (whole, sampled)]
    torch.testing.assert_close(*losses)


@pytest.mark.parametrize("overrides", ["rgcn", "gcn", "sage", "rgcn variant.norm=none"])
def test_sampled_neighbours_are_right_on_average(overrides):
    linear = ["model.layers=1", "model.norm=none", "model.activation=none"]
    cell, new_task = rich_cell(*f"variant={overrides}".split(), *linear)
    whole, sampled = new_task(), new_task(sampling=True)
    encoder = Model(whole, cell.variant, Stack(**cell.config["model"])).encoder.eval()
    batch, sampler = sampled._whole["test"], sampled._samplers["test"]
    dgl.seed(0)
    mean = sum(encoder(sampler.sample(batch, [2])).nodes[-1].detach() for _ in range(300)) / 300
    exact = encoder(batch).nodes[-1][batch.queries]
    assert (mean - exact).norm() < 0.1 * exact.norm()


def test_each_layer_gets_its_fanout_of_real_edges():
    data = make_cell("task.data.degree=60").data
    task = NodeClassification(data, sampling=True)
    batch = task._samplers["train"].sample(next(batches(task)), task.fanout)
    assert [set(layer_graph.graph.dst.degrees().tolist()) for layer_graph in batch.layer_graphs] == [
        {25},
        {10},
    ]
    first, ids = (
        batch.layer_graphs[0].graph,
        torch.cdist(batch.node_feat.to_dense(), data.features).argmin(dim=1),
    )
    assert torch.isin(
        ids[first.src.ids] * 1000 + ids[first.dst.ids], data.edges[0] * 1000 + data.edges[1]
    ).all()


@pytest.mark.parametrize("variant", ["sage", "gin", "gcn"])
def test_sampled_training_learns_and_is_repeatable(variant):
    cell = make_cell(
        f"variant={variant}", "task.sampling=true", "task.fanout=[4]", "task.batch_size=50", "train.epochs=15"
    )
    curves = train(cell)[1]
    assert curves == train(cell)[1]
    # The features alone give 0.69.
    assert max(row["valid/accuracy"] for row in curves) > 0.75


@pytest.mark.parametrize(
    "overrides",
    ["chebnet", "gatedgcn", "pinsage", "transformer variant.attention=full", "gcn model.virtual_node=true"],
)
def test_variants_that_look_further_are_not_applicable(overrides):
    with pytest.raises(NotApplicableError, match="needs the whole graph"):
        make_cell(*f"variant={overrides}".split(), "task.sampling=true").new_model()
