"""Each built-in part computes what it did at its revision, or stored runs would be taken for today's.

For a new revision, part or argument, `python tests/harness/test_revisions.py` updates the pins.
"""

import inspect
import json
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1]))

from gnngrid import controls, tasks, variants
from gnngrid.harness.identity.digests import PLAIN
from gnngrid.harness.identity.revisions import REVISIONS
from gnngrid.harness.training.loop import Training
from gnngrid.tasks.ranking.pair_decoders import PAIR_DECODERS
from gnngrid.variants.gps import LOCAL
from gnngrid.variants.stack.settings import Stack
from support import CONTROLS, OF_ONE_KIND, VARIANTS, fitted, make_cell, train

PINS = Path(__file__).with_name("revisions.json")
# No tuned defaults, and no dropout, whose masks may be drawn in any way.
BASE = "model.hidden=8 model.layers=2 model.dropout=0 train.epochs=2 train.eval_every=1 train.lr=0.01"
NODES, GRAPHS, ATOMS = "task.data.nodes=200", "task=chembl task.batch_size=512", "task=tiny_atoms"
LINKS = "task=family_tree task.decoder_dropout=0"
PAIRS = "task=tiny_pairs task.decoder_dropout=0"
PATHS = f"variant=nbfnet {LINKS} task._target_=gnngrid.tasks.PathPrediction"
CASES = {
    "Stack": [
        f"{NODES} model.norm=batch model.activation=elu model.jumping_knowledge=max",
        f"{GRAPHS} model.virtual_node=true model.readout=set2set model.residual=true",
    ],
    "Training": [
        f"{NODES} train.optimizer=adamw train.weight_decay=1 train.clip=0.1 train.warmup=1",
        f"{NODES} train.weight_decay=1 train.schedule=cosine",
    ],
    "NodeClassification": [f"{NODES} task.inductive=true task.normalize_rows=true task.random_walk=2"],
    "EdgePrediction": ["task=tiny_payments", "task=tiny_payments task.edge_messages=true"],
    "GraphPrediction": [GRAPHS],
    "LinkPrediction": [LINKS, f"{LINKS} task.decoder=complex task.reciprocal=false"],
    "EnergyPrediction": [ATOMS],
    "Fingerprint": [f"variant=fingerprint {GRAPHS}"],
    "Recommendation": ["task=tiny_items"],
    "PlainLinkPrediction": [f"{PAIRS} task.decoder={each}" for each in PAIR_DECODERS],
    "PathPrediction": [f"{PATHS} +task.senders=4"],
    "NBFNet": [PATHS, f"{PATHS} variant.by_query=false"],
    "Complex": [
        f"variant=complex {LINKS} model.layers=0 task.decoder=complex task.n3=1 task.relation_loss=1"
    ],
    "CommonNeighbours": [f"variant=common_neighbours {PAIRS}"],
    **{
        part: [
            f"variant={part.lower()} {task}"
            for task in ([ATOMS] if part in ("SchNet", "DimeNet") else [NODES, LINKS])
        ]
        for part in REVISIONS
        if part.lower() in VARIANTS
    },
    "GRAND": [f"variant=grand variant.node_dropout=0 task.consistency=1 {NODES}"],
    "GPS": [f"variant=gps variant.local={each} {NODES}" for each in LOCAL],
    "Constant": [f"variant=constant {NODES}"],
    "LabelPropagation": [f"variant=label_propagation {NODES}"],
    "Forest": [f"variant=forest variant.trees=5 {NODES}"],
    "GaussianProcess": [f"variant=gaussian_process {GRAPHS}"],
    "SVM": [f"variant=svm {NODES}"],
}


def validation_scores(cell):
    return cell.task.score(fitted(cell).predict("valid"), "valid")


def losses(part):
    cells = (make_cell(*BASE.split(), "~kind_defaults", *case.split()) for case in CASES[part])
    if part in controls.__all__:
        return [each.get("loss", each.get("mrr")) for each in map(validation_scores, cells)]
    return [row["train/loss"] for cell in cells for row in train(cell)[1]]


def defaults(part):
    target = (
        getattr(variants, part, None)
        or getattr(controls, part, None)
        or getattr(tasks, part, None)
        or {"Stack": Stack, "Training": Training}[part]
    )
    parameters = inspect.signature(target).parameters
    return {name: each.default for name, each in parameters.items() if type(each.default) in PLAIN}


@pytest.mark.parametrize("part", REVISIONS)
def test_a_part_is_as_it_was_at_its_revision(part):
    pinned = json.loads(PINS.read_text())[part]
    assert (pinned["revision"], pinned["defaults"]) == (REVISIONS[part], defaults(part))
    assert losses(part) == pytest.approx(pinned["losses"], rel=1e-3)


def test_every_built_in_variant_and_task_has_a_revision():
    kinds = set(tasks.__all__) - {"Metric", "Decoder"}
    assert {name.lower() for name in REVISIONS} == {
        *VARIANTS,
        *(each.replace("_", "") for each in (*CONTROLS, *OF_ONE_KIND)),
        *map(str.lower, kinds),
        "stack",
        "training",
    }


if __name__ == "__main__":
    old, new = json.loads(PINS.read_text()), {}
    for name, revision in REVISIONS.items():
        new[name] = {"revision": revision, "defaults": defaults(name), "losses": losses(name)}
        # What is pinned for a revision stays.
        if old.get(name, {}).get("revision") == revision:
            new[name] = old[name] | {"defaults": defaults(name) | old[name]["defaults"]}
    PINS.write_text("{\n" + ",\n".join(f'"{name}": {json.dumps(pin)}' for name, pin in new.items()) + "\n}\n")
