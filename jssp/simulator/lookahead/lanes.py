"""A Numba type that holds 16 floats in SIMD registers.

LLVM does not vectorise the look-ahead's loops by itself. With these few operations a kernel says
so directly, and LLVM maps them to whatever vector instructions the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numba.np.arrayobj import populate_array

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _as_vector(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
    """Take lanes as they are, read them from a float32 array, or repeat a number in each."""
    if numba_type == _lanes:
        return value
    if isinstance(numba_type, types.Array):
        return builder.load(_address(context, builder, numba_type, value), align=4)
    number = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _address(context: Any, builder: Any, numba_type: Any, array: Any) -> Any:
    data = context.make_array(numba_type)(context, builder, array).data
    return builder.bitcast(data, _VECTOR.as_pointer())


def _lanewise(operation: Callable[..., Any], *argument_types: Any) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return operation(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    return _lanes(*argument_types), generate


def _select(comparison: str) -> Callable[..., Any]:
    return lambda ir, a, b, yes, no: ir.select(ir.fcmp_ordered(comparison, a, b), yes, no)


@intrinsic
def lanes(_context: Any, source: Any) -> Any:
    """Read lanes from an array of 16 floats, or fill them with one number."""
    return _lanewise(lambda _builder, vector: vector, source)


@intrinsic
def where_less(_context: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    return _lanewise(_select("<"), a, b, yes, no)


@intrinsic
def where_equal(_context: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    return _lanewise(_select("=="), a, b, yes, no)


@intrinsic
def maximum(_context: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, a, b: _select(">")(builder, a, b, a, b), a, b)


@intrinsic
def minimum(_context: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, a, b: _select("<")(builder, a, b, a, b), a, b)


@intrinsic
def square_root(_context: Any, a: Any) -> Any:
    def operation(builder: Any, vector: Any) -> Any:
        signature = ir.FunctionType(_VECTOR, [_VECTOR])
        name = f"llvm.sqrt.v{LANES}f32"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, name), [vector]
        )

    return _lanewise(operation, a)


@intrinsic
def store(_context: Any, array: Any, source: Any) -> Any:
    """Write lanes, or one number to each, into an array of 16 floats."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _as_vector(context, builder, source, values[1])
        builder.store(vector, _address(context, builder, array, values[0]), align=4)

    return types.void(array, source), generate


@intrinsic(prefer_literal=True)
def scratch(_context: Any, room: Any, shape: Any) -> Any:
    """Make a float32 array on the calling function's stack, in a constant `room` of lanes."""
    array_type = types.Array(types.float32, len(shape), "C")

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        memory = cgutils.alloca_once(builder, _VECTOR, size=room.literal_value)
        sizes = zip(cgutils.unpack_tuple(builder, values[1]), shape, strict=True)
        lengths = [context.cast(builder, size, kind, types.intp) for size, kind in sizes]
        strides = [cgutils.intp_t(4)]
        for length in lengths[:0:-1]:
            strides.insert(0, builder.mul(length, strides[0]))
        data = builder.bitcast(memory, ir.FloatType().as_pointer())
        array = context.make_array(array_type)(context, builder)
        populate_array(array, data, lengths, strides, strides[-1], meminfo=None)
        return array._getvalue()

    return array_type(room, shape), generate


def _define_arithmetic(python_operator: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_context: Any, a: Any, b: Any) -> Any:
        return _lanewise(getattr(ir.IRBuilder, instruction), a, b)

    @overload(python_operator, jit_options={"forceinline": True})
    def _implement(a, b):  # type: ignore[no-untyped-def]  # Numba compares the annotations
        return (lambda a, b: apply(a, b)) if _lanes in (a, b) else None


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
