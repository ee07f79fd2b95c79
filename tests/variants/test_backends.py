"""Any message and reduce function gives the same on the fused back end as on DGL's update_all."""

import dgl.function as fn
import pytest
import torch

from gnngrid.variants import MessagePassing, ReluOfSum, SoftmaxSum, set_backend
from support import AWKWARD, assert_same, make_graph, rand

GRAPHS = pytest.mark.parametrize("drawn", [AWKWARD, (3, [])], ids=["awkward", "no edges"])
BINARY = [
    f"{a}_{op}_{b}" for a in "uve" for b in "uve" if a != b for op in ("add", "sub", "mul", "div", "dot")
]


def both_backends(message, reduce, drawn, node_shape=(4,), edge_shape=(4,)):
    graph, layer = make_graph(drawn), MessagePassing()
    layer.message, layer.reduce = message, reduce
    u, v, e = rand(drawn[0], *node_shape), rand(drawn[0], *node_shape), rand(len(drawn[1]), *edge_shape)
    outputs = []
    for backend in ("fused", "dgl"):
        set_backend(layer, backend)
        outputs.append(layer.propagate(graph, {"u": u, "h": u}, {"v": v}, {"e": e}))
    assert_same(*outputs, [u, v, e])
    return outputs[0]


@GRAPHS
@pytest.mark.parametrize("reduce", [fn.sum, fn.mean, fn.max, fn.min])
def test_every_built_in_pair(reduce, drawn):
    for message in (fn.copy_u("u", "m"), fn.copy_e("e", "m")):
        both_backends(message, reduce("m", "out"), drawn)
    for name in BINARY:
        both_backends(getattr(fn, name)(name[0], name[-1], "m"), reduce("m", "out"), drawn)


@pytest.mark.parametrize("name", ["u_mul_e", "e_mul_u", "u_add_e"])
@pytest.mark.parametrize(
    ("node_shape", "edge_shape"),
    [
        ((4,), ()),
        ((4,), (1,)),
        ((3, 4), (3, 1)),
        ((3, 3), (3,)),
        ((3, 4), (1, 4)),
        ((1, 4), (3, 1)),
        ((), ()),
        ((), (3,)),
    ],
)
def test_operands_broadcast_as_in_dgl(name, node_shape, edge_shape):
    both_backends(
        getattr(fn, name)(name[0], name[-1], "m"), fn.sum("m", "h"), AWKWARD, node_shape, edge_shape
    )


def gated(edges):
    src_ids, _, _ = edges.edges()
    return {"m": edges.src["u"] * (edges.dst["v"] + edges.data["e"]).sigmoid() + src_ids[:, None]}


@GRAPHS
@pytest.mark.parametrize("reduce", [fn.sum, fn.mean, fn.max])
@pytest.mark.parametrize("message", [gated, ReluOfSum()])
def test_user_messages(message, reduce, drawn):
    both_backends(message, reduce("m", "h"), drawn)


@GRAPHS
def test_a_user_score_with_the_softmax_sum(drawn):
    def dot_attention(edges):
        return {"score": (edges.src["u"] * edges.dst["v"]).sum(-1), "m": edges.src["u"] + edges.data["e"]}

    both_backends(dot_attention, SoftmaxSum(), drawn, (2, 3), (2, 3))


@GRAPHS
def test_a_user_reduce_gives_zeros_where_nothing_arrives(drawn):
    out = both_backends(gated, lambda nodes: {"h": nodes.mailbox["m"].logsumexp(1) + nodes.data["v"]}, drawn)
    silent = make_graph(drawn).in_degrees() == 0
    assert out.shape == (drawn[0], 4)
    assert (out == 0).all(dim=1).equal(silent)


def test_a_subclass_of_a_named_function_is_not_mistaken_for_it():
    class Doubled(ReluOfSum):
        def __call__(self, edges):
            return {"m": 2 * super().__call__(edges)["m"]}

    both_backends(Doubled(), fn.sum("m", "h"), AWKWARD)


def test_a_wrong_back_end_is_refused():
    with pytest.raises(ValueError, match="one of fused, dgl"):
        set_backend(torch.nn.Identity(), "fast")
