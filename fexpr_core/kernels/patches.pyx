"""Cuts square patches out of a picture and prepares them for the networks."""

from cython cimport view
from libc.math cimport cos, fabs, sin, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from fexpr_core.kernels.rows cimport ROLL, SIZE, X, Y

ctypedef const uint8_t[::view.strided, ::view.contiguous] Grey

cdef enum:
    ONE = 1 << 16  # positions are fixed point, so that every build cuts the same patch
    MID_GREY = 128
    LEVELS_PER_DEVIATION = 40

INPUT_ZERO = MID_GREY
INPUT_SCALE = 1.0 / LEVELS_PER_DEVIATION


cdef inline int64_t fixed(double value) noexcept nogil:
    """Bounded, so that no spot can overflow, not even a NaN."""
    return <int64_t>(value * ONE) if fabs(value) < 1e9 else 0


cdef inline uint8_t blend(int a, int b, int c, int d, int64_t x, int64_t y) noexcept nogil:
    cdef int across = (x >> 8) & 255, down = (y >> 8) & 255
    cdef int upper = (a << 8) + (b - a) * across, lower = (c << 8) + (d - c) * across
    return ((upper << 8) + (lower - upper) * down + (1 << 15)) >> 16


cdef int resample(Grey grey, double x0, double y0, double dx, double dy, uint8_t[:, ::1] patch) except -1 nogil:
    """Start at (x0, y0); step by (dx, dy) along a row, and at right angles to that between rows."""
    cdef Py_ssize_t side = patch.shape[0], row, column, left, top, right, bottom
    cdef int64_t last_x = (grey.shape[1] - 1) * ONE, last_y = (grey.shape[0] - 1) * ONE
    cdef int64_t start_x = fixed(x0), start_y = fixed(y0), step_x = fixed(dx), step_y = fixed(dy)
    cdef int64_t x, y, end_x, end_y, near_x, near_y
    for row in range(side):
        x, y = start_x - row * step_y, start_y + row * step_x
        end_x, end_y = x + (side - 1) * step_x, y + (side - 1) * step_y
        if min(x, end_x) >= 0 and max(x, end_x) < last_x and min(y, end_y) >= 0 and max(y, end_y) < last_y:
            for column in range(side):
                left, top = x >> 16, y >> 16
                patch[row, column] = blend(
                    grey[top, left], grey[top, left + 1], grey[top + 1, left], grey[top + 1, left + 1], x, y
                )
                x += step_x
                y += step_y
        else:
            for column in range(side):
                near_x, near_y = min(max(x, 0), last_x), min(max(y, 0), last_y)
                left, top = near_x >> 16, near_y >> 16
                right, bottom = left + (near_x < last_x), top + (near_y < last_y)
                patch[row, column] = blend(
                    grey[top, left], grey[top, right], grey[bottom, left], grey[bottom, right], near_x, near_y
                )
                x += step_x
                y += step_y
    return 0


def cut(list octaves, const float[:, ::1] spots, double zoom, uint8_t[:, :, ::1] out):
    """Fill out[i] with the square of side size * zoom at spots[i] (x, y, size, roll), turned upright.

    Each of the octaves is half the size of the one before; the one nearest the patch's own resolution is read, so
    that large faces do not alias. Beyond the picture, its edge repeats.
    """
    cdef Py_ssize_t i, octave, side = out.shape[1]
    cdef double step, shrink, dx, dy, half = (side - 1) / 2.0
    cdef Grey grey
    for i in range(spots.shape[0]):
        step, shrink, octave = spots[i, SIZE] * zoom / side, 1, 0
        while step >= 1.6 and octave + 1 < len(octaves):
            step, shrink, octave = step / 2, shrink * 2, octave + 1
        grey = octaves[octave]
        dx, dy = step * cos(spots[i, ROLL]), step * sin(spots[i, ROLL])
        resample(
            grey,
            spots[i, X] / shrink - 0.5 - half * (dx - dy),
            spots[i, Y] / shrink - 0.5 - half * (dy + dx),
            dx,
            dy,
            out[i],
        )


cdef struct Moments:
    double mean
    double deviation


cdef Moments moments_of(const uint8_t* values, Py_ssize_t n) noexcept nogil:
    cdef uint32_t total = 0, squares = 0  # enough for 256x256
    cdef Py_ssize_t i
    cdef Moments moments
    for i in range(n):  # vectorised
        total += values[i]
        squares += <uint16_t>(values[i] * values[i])
    moments.mean = <double>total / n
    moments.deviation = sqrt(fabs(<double>squares / n - moments.mean * moments.mean))
    return moments


def standardise(const uint8_t[:, :, ::1] patches, uint8_t[:, :, :, ::1] out):
    """Give each (side, side) patch the same mean and contrast, and store it as (side / 2, side / 2, 4).

    Each 2x2 block becomes four channels, because 8-bit convolutions are fast only on multiples of four.
    """
    cdef Py_ssize_t i, row, column, side = patches.shape[1]
    cdef int32_t gain, shift
    cdef Moments moments
    with nogil:
        for i in range(patches.shape[0]):
            moments = moments_of(&patches[i, 0, 0], side * side)
            gain = <int32_t>(4096 * LEVELS_PER_DEVIATION / (moments.deviation + 2))  # the 2 keeps a flat patch flat
            shift = MID_GREY * 4096 + 2048 - <int32_t>(moments.mean * gain)
            for row in range(side // 2):
                for column in range(side // 2):
                    out[i, row, column, 0] = level(patches[i, 2 * row, 2 * column], gain, shift)
                    out[i, row, column, 1] = level(patches[i, 2 * row, 2 * column + 1], gain, shift)
                    out[i, row, column, 2] = level(patches[i, 2 * row + 1, 2 * column], gain, shift)
                    out[i, row, column, 3] = level(patches[i, 2 * row + 1, 2 * column + 1], gain, shift)


cdef inline uint8_t level(int32_t value, int32_t gain, int32_t shift) noexcept nogil:
    return min(max((value * gain + shift) >> 12, 0), 255)


def to_unit_vectors(const uint8_t[:, ::1] rows, float[:, ::1] out):
    """Give each row a mean of zero and a length of one, or less if it is flat. A dot product is then a correlation."""
    cdef Py_ssize_t i, j, n = rows.shape[1]
    cdef float mean, gain
    cdef Moments moments
    for i in range(rows.shape[0]):
        moments = moments_of(&rows[i, 0], n)
        mean, gain = moments.mean, 1 / (sqrt(n) * (moments.deviation + 0.01))
        for j in range(n):
            out[i, j] = (rows[i, j] - mean) * gain


cdef inline int32_t bend(const uint8_t[:, ::1] patch, Py_ssize_t y, Py_ssize_t x, Py_ssize_t step) except -1 nogil:
    return abs(4 * patch[y, x] - patch[y, x - step] - patch[y, x + step] - patch[y - step, x] - patch[y + step, x])


def sharpness(const uint8_t[:, ::1] patch):
    """The patch's fine detail over its coarse: second differences at a step of one pixel, over those at three."""
    cdef Py_ssize_t row, column, side = patch.shape[0]
    cdef int32_t fine = 0, coarse = 0
    for row in range(3, side - 3):
        for column in range(3, side - 3):
            fine += bend(patch, row, column, 1)
            coarse += bend(patch, row, column, 3)
    return fine / (coarse + 1.0)
