"""Turns one level of the pyramid into the planes that the trees read.

A cell is 2x2 pixels. Every plane holds one 7-bit value a cell, so that the difference of two fits a signed byte.
Planes are handled flat, so that each loop is long and vectorises; values that wrap round a row are never read.
"""

from cython cimport view
from libc.stdint cimport uint8_t

cdef enum:
    FINE  # mean tone of the cell
    COARSE  # mean tone of the 2x2 cells that start here
    FINE_ACROSS  # gradient in the cell
    FINE_DOWN
    ACROSS  # gradient in 2x2 cells
    DOWN
    FALLING
    RISING
    PLANE_COUNT

N_PLANES = PLANE_COUNT
N_TONE_PLANES = FINE_ACROSS
REACH = 2  # a value depends on this many further cells, to the right and below


cdef inline uint8_t mean(uint8_t a, uint8_t b) noexcept nogil:
    return (a + b + 1) >> 1


cdef inline uint8_t gap(uint8_t a, uint8_t b) noexcept nogil:
    return <uint8_t>(max(a, b) - min(a, b))


cdef inline uint8_t pooled(uint8_t a, uint8_t b, uint8_t c, uint8_t d) noexcept nogil:
    """Half the sum of four 7-bit values, or 127."""
    return min(mean(a + b, c + d), <uint8_t>127)


cdef inline uint8_t tone(uint8_t value) noexcept nogil:
    """Close to 8 * sqrt(value), from four straight lines. It makes a difference depend less on the lighting."""
    cdef uint8_t dark = min(value, <uint8_t>63)
    cdef uint8_t steep = min(<uint8_t>(dark + dark + dark), <uint8_t>(min(value, <uint8_t>127) + 16))
    return min(steep, min(<uint8_t>((value >> 1) + 33), <uint8_t>((value >> 2) + 64)))


cdef int split(
    const uint8_t[::view.strided, ::view.contiguous] grey, Py_ssize_t margin, uint8_t[:, :, ::1] corners
) except -1 nogil:
    """Deal each cell's four pixels out to four planes, and repeat the picture's edge into the margins."""
    cdef Py_ssize_t n_cells = grey.shape[1] // 2, row, half, source, i
    cdef uint8_t first, last
    for row in range(corners.shape[1]):
        for half in range(2):
            source = min(max(2 * (row - margin) + half, 0), grey.shape[0] - 1)
            for i in range(n_cells):  # vectorised
                corners[2 * half, row, margin + i] = grey[source, 2 * i]
                corners[2 * half + 1, row, margin + i] = grey[source, 2 * i + 1]
            first, last = grey[source, 0], grey[source, 2 * n_cells - 1]
            for i in range(margin):
                corners[2 * half, row, i] = corners[2 * half + 1, row, i] = first
            for i in range(margin + n_cells, corners.shape[2]):
                corners[2 * half, row, i] = corners[2 * half + 1, row, i] = last
    return 0


cdef int gradient(
    const uint8_t[::1] corners, Py_ssize_t[4] starts, Py_ssize_t[4] ends, uint8_t[::1] out, Py_ssize_t at, Py_ssize_t n
) except -1 nogil:
    """Pool, in each cell, the gaps between four pairs of pixels."""
    cdef Py_ssize_t i, a = starts[0], b = starts[1], c = starts[2], d = starts[3]
    cdef Py_ssize_t to_a = ends[0], to_b = ends[1], to_c = ends[2], to_d = ends[3]
    for i in range(n):  # vectorised
        out[at + i] = pooled(
            gap(corners[a + i], corners[to_a + i]),
            gap(corners[b + i], corners[to_b + i]),
            gap(corners[c + i], corners[to_c + i]),
            gap(corners[d + i], corners[to_d + i]),
        )
    return 0


cdef int widen(
    const uint8_t[::1] fine, Py_ssize_t start, Py_ssize_t pitch, uint8_t[::1] out, Py_ssize_t at, Py_ssize_t n
) except -1 nogil:
    cdef Py_ssize_t i
    for i in range(n):  # vectorised
        out[at + i] = pooled(fine[start + i], fine[start + i + 1], fine[start + i + pitch], fine[start + i + pitch + 1])
    return 0


def compute(
    const uint8_t[::view.strided, ::view.contiguous] grey,
    Py_ssize_t margin,
    uint8_t[:, :, ::1] corners,
    uint8_t[::1] scratch,
    uint8_t[::1] out,
):
    """Fill out, the flat form of (N_PLANES, rows, columns), from a picture of at least 2x2 pixels.

    The picture starts `margin` cells from the top and left. corners is (4, rows, columns), and scratch is the flat
    form of the same memory with one more plane after it. The last REACH rows and columns of out mean nothing.
    """
    cdef Py_ssize_t pitch = corners.shape[2], size = corners.shape[1] * pitch, n = size - pitch - 1, i
    # Where the cell's pixels are in scratch:  a b   To the right is + 1, and below is + pitch.
    #                                          c d
    cdef Py_ssize_t a = 0, b = size, c = 2 * size, d = 3 * size, spare = 4 * size, wide = n - pitch - 1
    with nogil:
        split(grey, margin, corners)
        for i in range(4 * size):  # vectorised
            scratch[i] = tone(scratch[i])
        for i in range(size):  # vectorised
            out[i] = mean(mean(scratch[a + i], scratch[b + i]), mean(scratch[c + i], scratch[d + i]))
        for i in range(n):  # vectorised
            out[COARSE * size + i] = mean(mean(out[i], out[i + 1]), mean(out[i + pitch], out[i + pitch + 1]))
        gradient(scratch, [a, b, c, d], [b, a + 1, d, c + 1], out, FINE_ACROSS * size, n)
        widen(out, FINE_ACROSS * size, pitch, out, ACROSS * size, wide)
        gradient(scratch, [a, b, c, d], [c, d, a + pitch, b + pitch], out, FINE_DOWN * size, n)
        widen(out, FINE_DOWN * size, pitch, out, DOWN * size, wide)
        gradient(scratch, [a, b, c, d], [d, c + 1, b + pitch, a + pitch + 1], scratch, spare, n)
        widen(scratch, spare, pitch, out, FALLING * size, wide)
        gradient(scratch, [b, a + 1, d, c + 1], [c, d, a + pitch, b + pitch], scratch, spare, n)
        widen(scratch, spare, pitch, out, RISING * size, wide)
