"""Loops over a luma plane. Callers own the outputs; rows may be padded, or run backwards."""

from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcpy

ctypedef fused sample_t:
    uint8_t
    uint16_t

cdef enum:
    TILE = 16
    HALF = 128  # of a tile's pixels


cdef void _stretch_row(
    const sample_t* row, uint8_t* out, Py_ssize_t width, uint16_t widen, uint8_t black, uint8_t white, uint16_t gain
) noexcept nogil:
    cdef Py_ssize_t x
    cdef uint8_t level
    for x in range(width):
        if sample_t is uint8_t:
            level = row[x]
        else:
            level = <uint16_t>(row[x] * widen) >> 8  # a variable shift would widen to 32 bits
        level = min(max(level, black), white)
        # Every step fits 16 bits, which keeps eight pixels in a 128-bit vector.
        out[x] = <uint16_t>(<uint8_t>(level - black) * gain + 128) >> 8


def stretch(const sample_t[:, :] luma, uint8_t[:, ::1] out, int depth, bint full_range):
    """Write luma of `depth` bits to `out` as 0-255."""
    if luma.shape[0] != out.shape[0] or luma.shape[1] != out.shape[1]:
        raise ValueError("the planes differ in size")
    if luma.shape[1] > 1 and luma.strides[1] != sizeof(sample_t):
        raise ValueError("the pixels of a row must be adjacent")
    cdef uint8_t black = 0 if full_range else 16
    cdef uint8_t white = 255 if full_range else 235
    cdef uint16_t gain = 255 * 256 // (white - black)
    cdef uint16_t widen = 1 << (16 - depth)
    cdef Py_ssize_t y
    with nogil:
        for y in range(luma.shape[0]):
            _stretch_row(&luma[y, 0], &out[y, 0], luma.shape[1], widen, black, white, gain)


cdef inline void _riffle(const uint8_t* tile, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(HALF):
        out[2 * i] = tile[i]
        out[2 * i + 1] = tile[HALF + i]


cdef void _transpose_tile(const uint8_t* source, Py_ssize_t step, uint8_t* out, Py_ssize_t out_step) noexcept nogil:
    cdef uint8_t[TILE * TILE] a, b
    cdef Py_ssize_t i
    for i in range(TILE):
        memcpy(&a[i * TILE], source + i * step, TILE)
    # A riffle rotates the eight bits of each position by one, so four swap row and column. Compilers vectorise it.
    _riffle(a, b)
    _riffle(b, a)
    _riffle(a, b)
    _riffle(b, a)
    for i in range(TILE):
        memcpy(out + i * out_step, &a[i * TILE], TILE)


def transpose(const uint8_t[:, :] grey, uint8_t[:, :] out):
    """Write the transpose of `grey` to `out`."""
    cdef Py_ssize_t height = grey.shape[0], width = grey.shape[1], row, column, x, y
    if out.shape[0] != width or out.shape[1] != height:
        raise ValueError("the planes differ in size")
    with nogil:
        if height < TILE or width < TILE or grey.strides[1] != 1 or out.strides[1] != 1:
            for y in range(height):
                for x in range(width):
                    out[x, y] = grey[y, x]
        else:
            # The last tile of a row or column overlaps its neighbour.
            for column in range((width + TILE - 1) // TILE):
                x = min(column * TILE, width - TILE)
                for row in range((height + TILE - 1) // TILE):
                    y = min(row * TILE, height - TILE)
                    _transpose_tile(&grey[y, x], grey.strides[0], &out[x, y], out.strides[0])
