"""GNN variants as DGL modules, and the stack of layers around them."""

from . import dgl_setup as dgl_setup
from .encoder import Encoded, Encoder, NotApplicableError, Stack
from .functions import AdditiveAttention, RelationLinear, ReluOfSum, SoftmaxSum
from .gat import GAT
from .gcn import GCN
from .gin import GIN
from .graphs import attach_degrees, structure_of, symmetric_norm, with_self_loops
from .inputs import Batch, Hop, Schema
from .message_passing import Backend, MessagePassing, set_backend, split_input
from .mlp import MLP
from .parts import Projection
from .rgcn import RGCN
from .sage import SAGE

__all__ = [
    "GAT",
    "GCN",
    "GIN",
    "MLP",
    "RGCN",
    "SAGE",
    "AdditiveAttention",
    "Backend",
    "Batch",
    "Encoded",
    "Encoder",
    "Hop",
    "MessagePassing",
    "NotApplicableError",
    "Projection",
    "RelationLinear",
    "ReluOfSum",
    "Schema",
    "SoftmaxSum",
    "Stack",
    "attach_degrees",
    "set_backend",
    "split_input",
    "structure_of",
    "symmetric_norm",
    "with_self_loops",
]
