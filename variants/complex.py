from .passing.message_passing import MessagePassing
from .stack.settings import NotApplicableError


class Complex(MessagePassing):
    """The control for knowledge graphs: a table of entities under the ComplEx decoder, with no layer at all.

    Its defaults set `model.layers=0`, with the N3 penalty (Lacroix et al. 2018) and relation prediction
    (Chen et al. 2021).
    """

    def __init__(self, in_feats: int, out_feats: int) -> None:
        raise NotApplicableError("has no layers, and needs a knowledge graph")
