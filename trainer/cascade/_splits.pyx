"""Finds the best threshold for each candidate feature of a tree's node."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint8_t, uint16_t
from libc.string cimport memset


def rate(
    const uint8_t[:, ::1] positives,
    const uint8_t[:, ::1] negatives,
    const uint16_t[:, ::1] pairs,
    double positive_weight,
    double negative_weight,
    bint discrete,
    int32_t[::1] thresholds,
    double[::1] losses,
):
    """For each pair of cells, the threshold on their difference that splits the samples best, and its loss.

    Samples are columns of 7-bit values; all positives weigh the same, and so do all negatives. The loss is the
    weighted error if discrete, and otherwise the exponential loss that is left after the best leaves.
    """
    cdef int32_t counts[2][2][256]  # two copies of each, so that runs of one value do not wait for each other
    cdef Py_ssize_t pair, i, a, b
    cdef double positive, negative, loss
    cdef double all_positive = positives.shape[1] * positive_weight, all_negative = negatives.shape[1] * negative_weight
    with nogil:
        for pair in range(pairs.shape[0]):
            memset(counts, 0, sizeof(counts))
            a, b = pairs[pair, 0], pairs[pair, 1]
            count(positives[a], positives[b], counts[0])
            count(negatives[a], negatives[b], counts[1])
            positive = negative = 0
            losses[pair] = 1e300
            for i in range(255):
                positive += (counts[0][0][i] + counts[0][1][i]) * positive_weight
                negative += (counts[1][0][i] + counts[1][1][i]) * negative_weight
                if discrete:
                    loss = min(positive + all_negative - negative, negative + all_positive - positive)
                else:
                    loss = sqrt((positive + positive_weight) * (negative + negative_weight)) + sqrt(
                        (all_positive - positive + positive_weight) * (all_negative - negative + negative_weight)
                    )
                if loss < losses[pair]:
                    losses[pair], thresholds[pair] = loss, i - 128


cdef inline int count(const uint8_t[::1] a, const uint8_t[::1] b, int32_t[2][256] counts) except -1 nogil:
    cdef Py_ssize_t i, n = a.shape[0]
    for i in range(n // 2):
        counts[0][<uint8_t>(128 + a[2 * i] - b[2 * i])] += 1
        counts[1][<uint8_t>(128 + a[2 * i + 1] - b[2 * i + 1])] += 1
    if n % 2:
        counts[0][<uint8_t>(128 + a[n - 1] - b[n - 1])] += 1
    return 0
