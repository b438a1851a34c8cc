"""Works on spots: rows of x, y (the centre), size, roll, score and cluster, each a square that may hold a face."""

from libc.math cimport expf, fabsf
from libc.stdint cimport uint8_t

from fexpr_core.kernels.rows cimport CLUSTER, ROLL, SCORE, SIZE, Hit, X, Y, is_on


def place(
    const Hit[::1] hits,
    Py_ssize_t pitch,
    float origin,
    float step_x,
    float step_y,
    float size,
    float floor,
    float[:, ::1] out,
):
    """Turn one level's hits into spots, scored by their height above floor. origin is the first centre, in cells."""
    cdef Py_ssize_t i
    for i in range(hits.shape[0]):
        out[i, X] = (hits[i].window % pitch + origin) * step_x
        out[i, Y] = (hits[i].window // pitch + origin) * step_y
        out[i, SIZE], out[i, ROLL], out[i, CLUSTER] = size, 0, hits[i].cluster
        out[i, SCORE] = max(hits[i].score - floor, 1)


cdef inline float shared(float a, float a_size, float b, float b_size) noexcept nogil:
    return max(min((a_size + b_size) / 2 - fabsf(a - b), min(a_size, b_size)), <float>0)


def merge(
    const float[:, ::1] spots,
    const Py_ssize_t[::1] by_score,
    const Py_ssize_t[::1] by_y,
    float overlap,
    uint8_t[::1] taken,
    float[:, ::1] out,
):
    """Let each spot, from the best down, absorb those that overlap it by more than `overlap` of their union.

    by_score and by_y are the orders that sort the spots, rising; taken starts as zeros; scores are positive. A group
    has its members' weighted mean place, the sum of their scores and its best member's cluster. Return the count.
    """
    cdef Py_ssize_t n = spots.shape[0], n_groups = 0, rank, best, other, low, high, middle
    cdef float x, y, size, reach, common, weight, weights, sum_x, sum_y, sum_size
    with nogil:
        for rank in range(n - 1, -1, -1):
            best = by_score[rank]
            if taken[best]:
                continue
            x, y, size = spots[best, X], spots[best, Y], spots[best, SIZE]
            # Only a band of rows can overlap enough, which keeps a large picture from costing n squared.
            reach, low, high = size / overlap / 2, 0, n
            while low < high:
                middle = (low + high) // 2
                if spots[by_y[middle], Y] < y - reach:
                    low = middle + 1
                else:
                    high = middle
            weights = sum_x = sum_y = sum_size = 0
            while low < n and spots[by_y[low], Y] <= y + reach:
                other = by_y[low]
                low += 1
                if taken[other]:
                    continue
                common = shared(x, size, spots[other, X], spots[other, SIZE])
                common *= shared(y, size, spots[other, Y], spots[other, SIZE])
                if other == best or common > overlap * (size * size + spots[other, SIZE] * spots[other, SIZE] - common):
                    taken[other], weight = True, spots[other, SCORE]
                    weights += weight
                    sum_x += weight * spots[other, X]
                    sum_y += weight * spots[other, Y]
                    sum_size += weight * spots[other, SIZE]
            out[n_groups, X], out[n_groups, Y] = sum_x / weights, sum_y / weights
            out[n_groups, SIZE], out[n_groups, ROLL] = sum_size / weights, 0
            out[n_groups, SCORE], out[n_groups, CLUSTER] = weights, spots[best, CLUSTER]
            n_groups += 1
            if n_groups == out.shape[0]:
                break
    return n_groups


def find_apart(const float[:, ::1] spots, float[:, ::1] faces, uint8_t[::1] out):
    """Mark in out the spots that are on none of the faces. A face takes the cluster of the first spot that is on it."""
    cdef Py_ssize_t i, face
    for i in range(spots.shape[0] - 1, -1, -1):
        out[i] = True
        for face in range(faces.shape[0]):
            if is_on(spots[i, X], spots[i, Y], spots[i, SIZE], &faces[face, 0]):
                out[i], faces[face, CLUSTER] = False, spots[i, CLUSTER]


def move_passed(float[:, ::1] spots, const float[:, ::1] answers, float lowest_logit):
    """Move to the front the spots whose answers, the screening net's, are high enough, and return how many.

    Each is put where its face seems to be, and scored by its odds.
    """
    cdef Py_ssize_t i, n_passed = 0
    cdef float size
    for i in range(spots.shape[0]):
        if answers[i, 0] > lowest_logit:
            size = spots[i, SIZE]
            spots[n_passed, X] = spots[i, X] + within(answers[i, 1], 1) * size
            spots[n_passed, Y] = spots[i, Y] + within(answers[i, 2], 1) * size
            spots[n_passed, SIZE] = size * expf(within(answers[i, 3], 1))
            spots[n_passed, SCORE] = expf(within(answers[i, 0], 20))
            spots[n_passed, ROLL], spots[n_passed, CLUSTER] = spots[i, ROLL], spots[i, CLUSTER]
            n_passed += 1
    return n_passed


cdef inline float within(float value, float limit) noexcept nogil:
    return min(max(value, -limit), limit)
