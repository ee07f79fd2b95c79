"""GNN variants as DGL modules, and what a variant of your own is made of."""

from ..kernels import triton_kernels
from .appnp import APPNP
from .chebnet import ChebNet
from .compgcn import CompGCN
from .complex import Complex
from .dimenet import DimeNet
from .dirgnn import DirGNN
from .dmpnn import DMPNN
from .fingerprint import Fingerprint
from .gat import GAT
from .gatedgcn import GatedGCN
from .gatv2 import GATv2
from .gcn import GCN
from .gcnii import GCNII
from .ggnn import GGNN
from .gin import GIN
from .gps import GPS
from .grand import GRAND
from .hgt import HGT
from .mlp import MLP
from .mpnn import MPNN
from .nbfnet import NBFNet
from .nn.extras import add_loss, log_diagnostic
from .nn.linear import Projection
from .passing.backends import set_backend
from .passing.degrees import attach_degrees, degree_norm, for_all_neighbours
from .passing.functions import (
    AdditiveAttention,
    Attention,
    DotAttention,
    DynamicAttention,
    RelationLinear,
    ReluOfSum,
    SoftmaxSum,
)
from .passing.graphs import structure_of, with_self_loops
from .passing.message_passing import MessagePassing, split_input
from .passing.sampler import DegreeSampler
from .pinsage import PinSAGE
from .pna import PNA
from .rgcn import RGCN
from .sage import SAGE
from .schnet import SchNet
from .sgc import SGC
from .transformer import Transformer

__all__ = [
    "APPNP",
    "DMPNN",
    "GAT",
    "GCN",
    "GCNII",
    "GGNN",
    "GIN",
    "GPS",
    "GRAND",
    "HGT",
    "MLP",
    "MPNN",
    "PNA",
    "RGCN",
    "SAGE",
    "SGC",
    "AdditiveAttention",
    "Attention",
    "ChebNet",
    "CompGCN",
    "Complex",
    "DegreeSampler",
    "DimeNet",
    "DirGNN",
    "DotAttention",
    "DynamicAttention",
    "Fingerprint",
    "GATv2",
    "GatedGCN",
    "MessagePassing",
    "NBFNet",
    "PinSAGE",
    "Projection",
    "RelationLinear",
    "ReluOfSum",
    "SchNet",
    "SoftmaxSum",
    "Transformer",
    "add_loss",
    "attach_degrees",
    "degree_norm",
    "for_all_neighbours",
    "log_diagnostic",
    "set_backend",
    "split_input",
    "structure_of",
    "triton_kernels",
    "with_self_loops",
]
