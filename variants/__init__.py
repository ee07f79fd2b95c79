"""GNN variants as DGL modules, and the stack of layers around them."""

from ..kernels import triton_kernels
from . import dgl_setup as dgl_setup
from .chebnet import ChebNet
from .compgcn import CompGCN
from .degrees import attach_degrees, degree_norm, for_all_neighbours
from .dimenet import DimeNet
from .encoder import Encoded, Encoder
from .extras import add_loss, collect_extras, log_diagnostic
from .fingerprint import Fingerprint
from .functions import (
    AdditiveAttention,
    Attention,
    DotAttention,
    DynamicAttention,
    RelationLinear,
    ReluOfSum,
    SoftmaxSum,
)
from .gat import GAT
from .gatedgcn import GatedGCN
from .gatv2 import GATv2
from .gcn import GCN
from .ggnn import GGNN
from .gin import GIN
from .graphs import structure_of, with_self_loops
from .inputs import Batch, Hop, Schema
from .message_passing import Backend, MessagePassing, set_backend, split_input
from .mlp import MLP
from .mpnn import MPNN
from .parts import Projection
from .pinsage import PinSAGE
from .rgcn import RGCN
from .sage import SAGE
from .schnet import SchNet
from .stack import NotApplicableError, Stack, Variant
from .transformer import Transformer

__all__ = [
    "GAT",
    "GCN",
    "GGNN",
    "GIN",
    "MLP",
    "MPNN",
    "RGCN",
    "SAGE",
    "AdditiveAttention",
    "Attention",
    "Backend",
    "Batch",
    "ChebNet",
    "CompGCN",
    "DimeNet",
    "DotAttention",
    "DynamicAttention",
    "Encoded",
    "Encoder",
    "Fingerprint",
    "GATv2",
    "GatedGCN",
    "Hop",
    "MessagePassing",
    "NotApplicableError",
    "PinSAGE",
    "Projection",
    "RelationLinear",
    "ReluOfSum",
    "SchNet",
    "Schema",
    "SoftmaxSum",
    "Stack",
    "Transformer",
    "Variant",
    "add_loss",
    "attach_degrees",
    "collect_extras",
    "degree_norm",
    "for_all_neighbours",
    "log_diagnostic",
    "set_backend",
    "split_input",
    "structure_of",
    "triton_kernels",
    "with_self_loops",
]
