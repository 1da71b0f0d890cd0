"""Matrix products on explicit vectors.

A network's matrices are small and already in cache. BLAS spends much of its time on such matrices copying them into
its own layout, and cannot add the bias on the way; these register tiles do neither. Matrices are flat and row-major,
and a row is a whole number of vectors. LLVM splits a vector over as many registers as the processor needs.
"""

from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils, config

from neuroevo.network.compiled import Floats, compiled

LANES = 16
CHANNELS = 8
"""The most curves that an input can have: they share one short vector."""

intrinsic: Any = extending.intrinsic  # Its declared type keeps the first argument, which callers do not pass.

# Only AVX-512 has the registers for a tile of more than four vectors.
_ROOMY = vars(config)["CPU_NAME"] is None and "+avx512f" in binding.get_host_cpu_features().flatten()


class _Emitter:
    """Emits loads, stores and arithmetic on vectors of `lanes` floats, for the arguments of one intrinsic."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any, lanes: int) -> None:
        self.builder, self.lanes = builder, lanes
        self.vector = ir.VectorType(ir.FloatType(), lanes)
        self.arguments = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, types.intp if isinstance(kind, types.Integer) else types.float32)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]

    def at(self, array: Any, *terms: tuple[Any, Any]) -> Any:
        """Return the address in `array` of the sum of the products of `terms`."""
        for term in terms:
            count, stride = (cgutils.intp_t(factor) if isinstance(factor, int) else factor for factor in term)
            array = self.builder.gep(array, [self.builder.mul(count, stride)])
        return array

    def load(self, address: Any) -> Any:
        return self.builder.load(self.builder.bitcast(address, self.vector.as_pointer()), align=4)

    def store(self, value: Any, address: Any) -> None:
        self.builder.store(value, self.builder.bitcast(address, self.vector.as_pointer()), align=4)

    def shuffle(self, first: Any, second: Any, order: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), self.lanes)(order))

    def splat(self, scalar: Any) -> Any:
        first = self.builder.insert_element(self.vector(None), scalar, ir.IntType(32)(0))
        return self.shuffle(first, first, [0] * self.lanes)

    def fma(self, base: Any, scale: Any, value: Any) -> Any:
        return self.builder.fadd(base, self.builder.fmul(scale, value, flags=["contract"]), flags=["contract"])


def _tile(rows: int, vectors: int) -> Any:
    """Return an intrinsic that computes `rows` by `vectors` of a product, holding them in registers throughout."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Emitter(context, builder, signature, arguments, LANES)
        out, out_row, start, start_row, a, a_row, a_step, b, width, depth, i, j = code.arguments
        cells = [(r, v) for r in range(rows) for v in range(vectors)]
        sums = {
            (r, v): cgutils.alloca_once_value(
                builder, code.load(code.at(start, (i, start_row), (r, start_row), (j, 1), (v, LANES)))
            )
            for r, v in cells
        }
        with cgutils.for_range(builder, depth) as loop:
            right = [code.load(code.at(b, (loop.index, width), (j, 1), (v, LANES))) for v in range(vectors)]
            for r in range(rows):
                left = code.splat(builder.load(code.at(a, (i, a_row), (loop.index, a_step), (r, a_row))))
                for v in range(vectors):
                    builder.store(code.fma(builder.load(sums[r, v]), left, right[v]), sums[r, v])
        for r, v in cells:
            code.store(builder.load(sums[r, v]), code.at(out, (i, out_row), (r, out_row), (j, 1), (v, LANES)))

    @intrinsic
    def tile(_: Any, product: Any, i: Any, j: Any) -> Any:
        def unpack(context: Any, builder: Any, _: Any, arguments: Any) -> None:
            flat = [*cgutils.unpack_tuple(builder, arguments[0]), *arguments[1:]]
            emit(context, builder, types.void(*product, i, j), flat)

        return types.void(product, i, j), unpack

    return tile


_tile_4x4, _tile_4x2, _tile_8x1, _tile_4x1 = _tile(4, 4), _tile(4, 2), _tile(8, 1), _tile(4, 1)


@compiled
def multiply(
    out: Floats,
    out_row: int,
    start: Floats,
    start_row: int,
    a: Floats,
    a_row: int,
    a_step: int,
    b: Floats,
    shape: tuple[int, int, int],
) -> None:
    """Set `out = start + a @ b`, for a `shape` of (rows, depth, width). Rows are rounded up to a multiple of 4.

    `out_row`, `start_row`, `a_row` and `a_step` are strides: 0 repeats a row, and swapping the last two transposes `a`.
    """
    rows, depth, width = shape
    product = (out, out_row, start, start_row, a, a_row, a_step, b, width, depth)
    j = 0
    while _ROOMY and j + 4 * LANES <= width:
        for i in range(0, rows, 4):
            _tile_4x4(product, i, j)
        j += 4 * LANES
    if _ROOMY and j + 2 * LANES <= width:
        for i in range(0, rows, 4):
            _tile_4x2(product, i, j)
        j += 2 * LANES
    while j < width:
        tall = rows // 8 * 8 if _ROOMY else 0
        for i in range(0, tall, 8):
            _tile_8x1(product, i, j)
        for i in range(tall, rows, 4):
            _tile_4x1(product, i, j)
        j += LANES


@intrinsic
def _transpose_block(_: Any, out: Any, matrix: Any, rows: Any, width: Any, i: Any, j: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Emitter(context, builder, signature, arguments, LANES)
        out, matrix, rows, width, i, j = code.arguments
        block = [code.load(code.at(matrix, (i, width), (r, width), (j, 1))) for r in range(LANES)]
        half = LANES // 2
        zips = [[first + lane // 2 + lane % 2 * LANES for lane in range(LANES)] for first in (0, half)]
        for _ in range(half.bit_length()):  # Each perfect shuffle moves one bit from the row index to the column's.
            block = [code.shuffle(block[r], block[r + half], order) for r in range(half) for order in zips]
        for r in range(LANES):
            code.store(block[r], code.at(out, (j, rows), (r, rows), (i, 1)))

    return types.void(out, matrix, rows, width, i, j), emit


@compiled
def transpose(out: Floats, matrix: Floats, rows: int, width: int) -> None:
    """Write the transpose of `matrix`, both of whose sides are multiples of `LANES`, to `out`."""
    for i in range(0, rows, LANES):
        for j in range(0, width, LANES):
            _transpose_block(out, matrix, rows, width, i, j)


@intrinsic
def add_scaled(_: Any, out: Any, at: Any, base: Any, base_at: Any, scale: Any, step: Any, step_at: Any) -> Any:
    """Set `out[at:] = base[base_at:] + scale * step[step_at:]`, for `CHANNELS` numbers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Emitter(context, builder, signature, arguments, CHANNELS)
        out, at, base, base_at, scale, step, step_at = code.arguments
        base, step = code.load(code.at(base, (base_at, 1))), code.load(code.at(step, (step_at, 1)))
        code.store(code.fma(base, code.splat(scale), step), code.at(out, (at, 1)))

    return types.void(out, at, base, base_at, scale, step, step_at), emit
