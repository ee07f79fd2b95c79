"""Filtered ranks of a test set from the same DistMult embeddings: gnngrid's evaluation and PyKEEN's."""

import logging
import os
import tempfile
from collections.abc import Callable
from typing import Any

import torch


def evaluations(cell: Any) -> dict[str, Callable[[], float]]:
    os.environ.setdefault("PYSTOW_HOME", tempfile.mkdtemp())
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.models import DistMult
    from pykeen.triples import CoreTriplesFactory

    logging.getLogger("torch_max_mem").setLevel(logging.ERROR)
    model, triples, data = cell.new_model().eval(), cell.task.triples, cell.data
    factory = CoreTriplesFactory(triples["train"], len(data.entities), len(data.relations))
    theirs = DistMult(
        triples_factory=factory,
        embedding_dim=cell.config["model"]["hidden"],
        entity_constrainer=None,
        random_seed=0,
    )
    with torch.no_grad():
        theirs.entity_representations[0]._embeddings.weight.copy_(model.encoder.embedding.weight)
        theirs.relation_representations[0]._embeddings.weight.copy_(model.head.relations)

    def ours() -> float:
        # PyKEEN builds its filter in each call too.
        cell.task._known.clear()
        return cell.task.evaluate(model, "test")["mrr"]

    def pykeen() -> float:
        known = [triples["train"], triples["valid"]]
        results = RankBasedEvaluator().evaluate(
            theirs, triples["test"], batch_size=256, use_tqdm=False, additional_filter_triples=known
        )
        return results.get_metric("both.realistic.inverse_harmonic_mean_rank")

    return {"gnngrid": ours, "PyKEEN": pykeen}
