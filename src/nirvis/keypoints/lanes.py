"""32 floats as one value inside a Numba kernel.

Numba vectorises along a loop, but won't keep a short array of running sums in registers. LLVM maps
this type onto whatever vector registers the CPU has. Nothing here checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 32
_QUARTER = LANES // 4
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("nirvis.lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, pointee: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), pointee.as_pointer())


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(cgutils.int32_t, len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, mask)


@intrinsic
def zeros(_: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR(None)


@intrinsic
def add_scaled(_: Any, total: Any, weight: Any, array: Any, at: Any) -> Any:
    """total + weight * array.flat[at : at + 32]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, factor, source, start = arguments
        values = builder.load(_address(context, builder, array, source, start, _VECTOR), align=4)
        first = builder.insert_element(_VECTOR(None), factor, cgutils.int32_t(0))
        return builder.fadd(sums, builder.fmul(values, _pick(builder, first, [0] * LANES)))

    return _LANES(_LANES, types.float32, array, types.intp), generate


@intrinsic
def store_quarters(_: Any, total: Any, array: Any, at: Any) -> Any:
    """Write each eight of the lanes to array.flat, at `at`, at + 32, at + 64 and at + 96."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, target, start = arguments
        for k in range(4):
            quarter = _pick(builder, sums, [*range(k * _QUARTER, (k + 1) * _QUARTER)])
            place = builder.add(start, start.type(k * LANES))
            builder.store(
                quarter, _address(context, builder, array, target, place, quarter.type), 4
            )

    return types.void(_LANES, array, types.intp), generate
