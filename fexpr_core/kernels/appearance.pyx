"""Compares two crops of a face by their detail, which light hardly changes and another face does not share."""

from libc.math cimport sqrt
from libc.stdint cimport int16_t, int32_t, uint8_t

cdef enum:
    LARGEST_SIDE = 256
    RADIUS = 4  # of the wide blur, and so the border that has no detail
    WIDE_AREA = (2 * RADIUS + 1) * (2 * RADIUS + 1)
    REACH = 4  # the largest shift that is tried

BORDER_PX = RADIUS


cdef inline int16_t three(const int16_t* values) noexcept nogil:
    return values[0] + values[1] + values[2]


def detail(const uint8_t[:, ::1] crop, int16_t[:, ::1] out):
    """Fill out, which is the crop less a border, with the crop's 3x3 means less its 9x9 means."""
    cdef Py_ssize_t side = crop.shape[1], n = out.shape[1], row, i
    cdef int16_t narrow[LARGEST_SIDE]
    cdef int16_t wide[LARGEST_SIDE]
    cdef int16_t near, far
    cdef const uint8_t* pixels
    cdef int16_t* result
    if side > LARGEST_SIDE or n != side - 2 * RADIUS or out.shape[0] != crop.shape[0] - 2 * RADIUS:
        raise ValueError("out is not the crop less its border")
    for i in range(side):
        wide[i] = 0
    for row in range(2 * RADIUS):
        for i in range(side):
            wide[i] += crop[row, i]
    for row in range(out.shape[0]):
        pixels, result = &crop[row, 0], &out[row, 0]
        for i in range(side):  # vectorised
            wide[i] += pixels[2 * RADIUS * side + i]
            narrow[i] = pixels[(RADIUS - 1) * side + i] + pixels[RADIUS * side + i] + pixels[(RADIUS + 1) * side + i]
        for i in range(n):  # vectorised
            near = three(&narrow[i + RADIUS - 1])
            far = three(&wide[i]) + three(&wide[i + 3]) + three(&wide[i + 6])  # with an inner loop, clang gives up
            result[i] = <int16_t>(WIDE_AREA // 9 * near - far) >> 4  # within 1148, so that a row's squares fit 32 bits
        for i in range(side):  # vectorised
            wide[i] -= pixels[i]


cdef double correlation(const int16_t* a, const int16_t* b, Py_ssize_t side, Py_ssize_t n_rows) noexcept nogil:
    cdef double ab = 0, aa = 0, bb = 0
    cdef int32_t row_ab, row_aa, row_bb
    cdef Py_ssize_t i, _
    for _ in range(n_rows):
        row_ab = row_aa = row_bb = 0
        for i in range(side - 2 * REACH):  # vectorised
            row_ab += a[i] * b[i]
            row_aa += a[i] * a[i]
            row_bb += b[i] * b[i]
        ab, aa, bb, a, b = ab + row_ab, aa + row_aa, bb + row_bb, a + side, b + side
    return ab / (sqrt(aa * bb) + 1)


cdef double best_correlation(
    const int16_t* a, const int16_t* b, Py_ssize_t side, Py_ssize_t n_rows, double enough
) noexcept nogil:
    """Shift b a pixel at a time, for as long as that raises the correlation."""
    cdef double best = correlation(a, b, side, n_rows), before = -2, value
    cdef Py_ssize_t x = 0, y = 0, from_x, from_y, to_x, to_y, direction
    while before < best < enough:
        before, from_x, from_y = best, x, y
        for direction in range(4):
            to_x, to_y = from_x + (direction == 0) - (direction == 1), from_y + (direction == 2) - (direction == 3)
            if -REACH <= to_x <= REACH and -REACH <= to_y <= REACH:
                value = correlation(a, b + to_y * side + to_x, side, n_rows)
                if value > best:
                    best, x, y = value, to_x, to_y
    return best


def likeness(const int16_t[:, ::1] a, const int16_t[:, ::1] b, double enough):
    """The correlation of two square details' upper halves, or of their lower if that is more, at the best shift.

    The search stops at a correlation of `enough`.
    """
    cdef Py_ssize_t side = a.shape[0], half = side // 2, n_rows = half - REACH
    if n_rows < 1 or not side == a.shape[1] == b.shape[0] == b.shape[1]:
        raise ValueError("the details are too small, or differ in shape")
    cdef double upper = best_correlation(&a[REACH, REACH], &b[REACH, REACH], side, n_rows, enough)
    if upper >= enough:
        return upper
    return max(upper, best_correlation(&a[half, REACH], &b[half, REACH], side, n_rows, enough))
