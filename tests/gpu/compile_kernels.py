"""Compiles each kernel, as it would be launched, to an H100's machine code. That takes no GPU."""

import torch
import triton
from triton.backends.compiler import GPUTarget

from gnngrid.kernels import Structure
from gnngrid.kernels.gpu import attention, products, sums

TYPES = {torch.float32: "*fp32", torch.int64: "*i64", torch.int32: "*i32", int: "i32", float: "fp32"}


def compile_instead(kernel, grid, *arguments):
    given = list(zip(kernel.params, arguments, strict=True))
    constants = {each.name: value for each, value in given if each.is_constexpr or value is None}
    signature = {
        each.name: "constexpr" if each.name in constants else TYPES[getattr(value, "dtype", type(value))]
        for each, value in given
    }
    source = triton.compiler.ASTSource(kernel, signature, constants)
    if triton.compile(source, GPUTarget("cuda", 90, 32)).asm["cubin"]:
        print(kernel.__name__)


sums.launch = attention.launch = products.launch = compile_instead
graph = Structure.from_edges(torch.arange(3), torch.arange(3), 3)
x, terms = torch.ones(3, 4, 32), torch.ones(3, 4)
for weight in (None, terms[:, 0], terms):
    sums.weighted_sum(graph, x, weight)
sums.edge_dot(graph, x, x, 4, terms)
for given in ((terms, terms, None, terms, 1.0, 0.2), (None, None, terms, None, 1.0, 1.0)):
    attention.backward(graph, x, given, x, *attention.forward(graph, x, given))
products.grouped_product(x.flatten(1), torch.ones(2, 4, 32, 5), [1, 2])
products.map_gradients(x.flatten(1), torch.ones(3, 20), [1, 2], torch.ones(2, 4, 32, 5))
