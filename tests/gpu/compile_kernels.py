"""Compiles each kernel, as it would be launched, to an H100's machine code. That takes no GPU."""

import torch
import triton
from triton.backends.compiler import GPUTarget

from gnngrid.kernels import Structure
from gnngrid.kernels.gpu import attention, norm, pieces, products, sorting, sums
from gnngrid.kernels.ranges import Groups

TYPES = {
    torch.bool: "*u1",
    torch.float32: "*fp32",
    torch.int64: "*i64",
    torch.int32: "*i32",
    int: "i32",
    float: "fp32",
}


def compile_instead(kernel, grid, *arguments, warps=4):
    if not all(grid):
        return
    given = list(zip(kernel.params, arguments, strict=True))
    constants = {each.name: value for each, value in given if each.is_constexpr or value is None}
    signature = {
        each.name: "constexpr" if each.name in constants else TYPES[getattr(value, "dtype", type(value))]
        for each, value in given
    }
    source = triton.compiler.ASTSource(kernel, signature, constants)
    if triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": warps}).asm["cubin"]:
        print(kernel.__name__)


sums.launch = attention.launch = products.launch = norm.launch = sorting.launch = compile_instead
pieces.FEW = 0
graph = Structure.from_edges(torch.arange(3), torch.arange(3), 3)
x, terms = torch.ones(3, 4, 32), torch.ones(3, 4)
for weight in (None, terms[:, 0], terms):
    sums.weighted_sum(graph, x, weight)
sums.edge_dot(graph, x, x, 4, terms)
for given in ((terms, terms, None, terms, 1.0, 0.2), (None, None, terms, None, 1.0, 1.0)):
    attention.backward(graph, x, given, x, *attention.forward(graph, x, given))
products.grouped_product(x.flatten(1), torch.ones(2, 4, 32, 5), Groups([1, 2], x.device))
products.map_gradients(x.flatten(1), torch.ones(3, 20), Groups([1, 2], x.device), torch.ones(2, 4, 32, 5))
sorting.sort(graph.src.ids, 3)
mask, passed, row = torch.ones(3, dtype=torch.bool), terms.bool(), terms[0]
_, statistics = norm.forward(
    terms, mask, row, row, row, row, row.long(), 0.1, 1e-5, True, True, 2.0, passed, terms
)
norm.backward(terms, mask, row, statistics, terms, passed, 2.0)
