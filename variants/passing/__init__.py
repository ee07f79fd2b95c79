"""Message passing: the base class of every variant, its two back ends, and graphs as they see them."""

# This comes before any import of DGL.
from . import dgl_setup as dgl_setup
