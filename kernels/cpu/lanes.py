# pyright: basic, reportCallIssue=false, reportArgumentType=false, reportAttributeAccessIssue=false
"""A register of eight floats, or sixteen with AVX-512.

LLVM vectorises no loop as short as a head's width by itself.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, register_model

LANES = 16 if "+avx512f" in codegen.get_host_cpu_features().split(",") else 8
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
INT, BYTES = ir.IntType(32), ir.IntType(8).as_pointer()


class LanesType(types.Type):
    pass


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


lanes = LanesType("lanes")


def _primitive(result: Any) -> Any:
    """Makes a Numba function of `emit(builder, *values)`, which gets an array as the address of its data."""

    def define(emit: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(
                    signature.args[0], cgutils.unpack_tuple(builder, arguments[0]), strict=True
                )
            ]
            return emit(builder, *values) or context.get_dummy_value()

        def typer(_: Any, *kinds: Any) -> Any:
            return result(types.StarArgTuple.from_types(kinds)), generate

        typer.__name__ = emit.__name__
        return intrinsic(typer)

    return define


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result, [each.type for each in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values, **options)


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, INT(0))
    return builder.shuffle_vector(first, first, INTEGERS(None))


def _at(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), FLOATS.as_pointer())


def _first(builder: Any, count: Any) -> Any:
    return builder.icmp_signed(
        "<", INTEGERS(list(range(LANES))), _repeated(builder, builder.trunc(count, INT))
    )


@_primitive(lanes)
def load(builder: Any, data: Any, index: Any, count: Any = None) -> Any:
    """With `count`, only so many are read, and the rest are zero."""
    address = _at(builder, data, index)
    if count is None:
        return builder.load(address, align=4, typ=FLOATS)
    return _call(
        builder,
        f"llvm.masked.load.v{LANES}f32.p0",
        FLOATS,
        address,
        INT(4),
        _first(builder, count),
        FLOATS(None),
    )


@_primitive(types.none)
def store(builder: Any, data: Any, index: Any, values: Any, count: Any) -> None:
    address = _at(builder, data, index)
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
        with whole:
            builder.store(values, address, align=4)
        with part:
            _call(
                builder,
                f"llvm.masked.store.v{LANES}f32.p0",
                ir.VoidType(),
                values,
                address,
                INT(4),
                _first(builder, count),
            )


@_primitive(lanes)
def repeat(builder: Any, value: Any) -> Any:
    return _repeated(builder, builder.fptrunc(value, ir.FloatType()))


@_primitive(lanes)
def add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b)


@_primitive(lanes)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, a, b, c)


@_primitive(lanes)
def if_positive(builder: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """NaN counts as positive, so that a ReLU passes it on."""
    return builder.select(builder.fcmp_unordered(">", test, FLOATS(None)), then, otherwise)


@_primitive(types.float32)
def total(builder: Any, values: Any) -> Any:
    return _call(
        builder,
        f"llvm.vector.reduce.fadd.v{LANES}f32",
        ir.FloatType(),
        ir.FloatType()(-0.0),
        values,
        fastmath=("reassoc",),
    )


@_primitive(types.none)
def prefetch(builder: Any, data: Any, index: Any) -> None:
    address = builder.bitcast(builder.gep(data, [index]), BYTES)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, INT(0), INT(3), INT(1))
