"""Halves a picture, again and again."""

from cython cimport view
from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcpy

cdef enum:
    CACHE_LINE = 64


cdef inline uint16_t pair_sum(const uint8_t* pair) noexcept nogil:
    # One load of both: without AVX2, clang does not vectorise loads of every other byte.
    cdef uint16_t both = 0
    memcpy(&both, pair, 2)
    return (both & 255) + (both >> 8)


def halve(list octaves, Py_ssize_t left, Py_ssize_t top, Py_ssize_t right, Py_ssize_t bottom):
    """Fill each octave after the first with the 2x2 means of the one before, as far as a region of the first reaches.

    Each octave is half the size of the one before, rounded down, and the region lies within the first.
    """
    cdef const uint8_t[::view.strided, ::view.contiguous] larger
    cdef uint8_t[::view.strided, ::view.contiguous] smaller
    cdef const uint8_t* upper
    cdef const uint8_t* lower
    cdef uint8_t* out
    cdef Py_ssize_t octave, row, i
    for octave in range(1, len(octaves)):
        left, top, right, bottom = left // 2, top // 2, right // 2, bottom // 2
        if left >= right:
            return
        # Not `larger = smaller`: clang would then fear that the two overlap, and not vectorise.
        larger, smaller = octaves[octave - 1], octaves[octave]
        with nogil:
            for row in range(top, bottom):
                upper, lower, out = &larger[2 * row, 2 * left], &larger[2 * row + 1, 2 * left], &smaller[row, left]
                for i in range(right - left):  # vectorised
                    out[i] = <uint16_t>(pair_sum(upper + 2 * i) + pair_sum(lower + 2 * i) + 2) >> 2


def prefetch(const uint8_t[:, :, :] pixels):
    """Read a byte of each cache line of a part of a picture. The result means nothing.

    These reads do not wait for one another. A conversion's would, at every row, and take five times as long.
    """
    cdef Py_ssize_t row, column, last = pixels.shape[1] - 1, step = max(CACHE_LINE // max(abs(pixels.strides[1]), 1), 1)
    cdef uint8_t total = 0
    for row in range(pixels.shape[0] if last >= 0 else 0):
        column = 0
        while column < last:
            total += pixels[row, column, 0]
            column += step
        total += pixels[row, last, 0]
    return total
