"""The decoders and the terms for each triple, against torch's complex numbers."""

import pytest
import torch
import torch.nn.functional as F

from support import assert_same, batches, make_cell


def as_complex(vectors):
    return torch.complex(*vectors.chunk(2, dim=-1))


FORMULAS = {
    "distmult": lambda h, r, t: (h * r * t).sum(dim=-1),
    "complex": lambda h, r, t: (as_complex(h) * as_complex(r) * as_complex(t).conj()).sum(dim=-1).real,
    "transe": lambda h, r, t: -(h + r - t).norm(dim=-1),
    "rotate": lambda h, r, t: -(as_complex(h) * as_complex(r).sgn() - as_complex(t)).norm(dim=-1),
}


@pytest.mark.parametrize("reciprocal", [True, False])
@pytest.mark.parametrize("decoder", FORMULAS)
def test_the_loss_equals_its_formula(decoder, reciprocal):
    weight = 0.5 * (decoder in ("distmult", "complex"))
    words = f"task.decoder={decoder} task.reciprocal={reciprocal} task.n3=0.1 task.relation_loss={weight}"
    cell = make_cell("task=family_tree", "variant=complex", "model.hidden=6", *words.split())
    model, batch = cell.new_model().double(), next(batches(cell.task))
    entities, relations = model.encoder.embedding.weight, model.head.relations
    is_backwards = (batch.queries[:, 1] >= len(relations))[:, None]
    types = batch.queries[:, 1] % len(relations)
    asked, vectors, answers = entities[batch.queries[:, 0]], relations[types], entities[batch.targets]

    def scores(h, r, t):
        return FORMULAS[decoder](t, r, h).where(is_backwards, FORMULAS[decoder](h, r, t))

    factors = torch.cat([asked, vectors, answers])
    moduli = (as_complex(factors) if decoder in ("complex", "rotate") else factors).abs()
    expected = (
        F.cross_entropy(scores(asked[:, None], vectors[:, None], entities), batch.targets)
        + weight * F.cross_entropy(scores(asked[:, None], relations, answers[:, None]), types)
        + 0.1 * moduli.pow(3).sum() / len(types)
    )
    assert_same(cell.task.loss(model, batch), expected, [entities, relations])


def test_a_distance_cannot_predict_relations():
    with pytest.raises(ValueError, match="needs the decoder distmult or complex"):
        make_cell("task=family_tree", "variant=complex", "task.decoder=transe").new_model()
