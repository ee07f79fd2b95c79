from .mlp import MLP


class Fingerprint(MLP):
    """The chemist's control: an MLP of a molecule's Morgan fingerprint (Rogers & Hahn 2010).

    A task that has fingerprints gives each molecule as one node, whose features are the bits.
    """

    needs = ("fingerprint",)
    node_input = "fingerprint"
    receptive_field = "neighbours"
