"""The revision of each built-in part. It is part of a run's identity.

Raise one only when the part's maths, or the default of one of its arguments, changes: its stored runs are
then superseded, and run again. tests/harness/test_revisions.py notices such a change.
"""

REVISIONS = {
    # Every run has these two: all that lies around the layers, and the loop.
    "Stack": 1,
    "Training": 1,
    "ChebNet": 1,
    "CompGCN": 1,
    "DimeNet": 1,
    "Fingerprint": 1,
    "GAT": 1,
    "GatedGCN": 1,
    "GATv2": 1,
    "GCN": 1,
    "GGNN": 1,
    "GIN": 1,
    "MLP": 1,
    "MPNN": 1,
    "PinSAGE": 1,
    "RGCN": 1,
    "SAGE": 1,
    "SchNet": 1,
    "Transformer": 1,
    "EnergyPrediction": 1,
    "GraphPrediction": 1,
    "LinkPrediction": 1,
    "NodeClassification": 1,
    "Recommendation": 1,
}
