"""Four numbers in one vector register, as a type that compiled code can add and multiply.

numba leaves loops of length four scalar, which makes a sweep nearly three times slower.
Positions count through the flattened array.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

FAST = ("contract", "reassoc")
_REGISTER = ir.VectorType(ir.DoubleType(), 4)
_INTEGER, _BYTES = ir.IntType(32), ir.IntType(8).as_pointer()
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class _Four(types.Type):
    pass


_FOUR = _Four("four")
register_model(_Four)(lambda manager, kind: models.PrimitiveModel(manager, kind, _REGISTER))


@_intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(_address(context, builder, array, *given), align=8)

    return _FOUR(array, types.intp), generate


@_intrinsic
def store(_: Any, array: Any, position: Any, four: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        builder.store(given[2], _address(context, builder, array, *given[:2]), align=8)

    return types.void(array, types.intp, _FOUR), generate


@_intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start to bring this position into the cache. It may be past the end of the array."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *given), _BYTES)
        kind = ir.FunctionType(ir.VoidType(), [_BYTES, _INTEGER, _INTEGER, _INTEGER])
        to_read, to_keep, as_data = map(_INTEGER, (0, 3, 1))
        function = builder.module.declare_intrinsic("llvm.prefetch", [_BYTES], kind)
        builder.call(function, [address, to_read, to_keep, as_data])

    return types.void(array, types.intp), generate


@_intrinsic
def spread(_: Any, number: Any) -> Any:
    """One number in all four places."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        four = ir.Constant(_REGISTER, ir.Undefined)
        for lane in range(4):
            four = builder.insert_element(four, given[0], _INTEGER(lane))
        return four

    return _FOUR(types.float64), generate


@_intrinsic
def pick(_: Any, four: Any, lane: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.extract_element(*given)

    return types.float64(_FOUR, types.intp), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, position: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [position]), _REGISTER.as_pointer())


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _FOUR if a == b == _FOUR else None)
    lower_builtin(operation, _FOUR, _FOUR)(
        lambda context, builder, signature, given: getattr(builder, instruction)(*given, flags=FAST)
    )


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
