"""The arithmetic between a network's outputs and a face."""

from libc.math cimport cos, exp, rint, sin

from fexpr_core.kernels.rows cimport ROLL, SIZE, X, Y


cdef inline double within(double value, double low, double high) noexcept:
    return min(max(value, low), high)


def apply_head(const float[:, ::1] features, const float[:, ::1] head, float[:, ::1] out):
    """Fill out with features @ head[:-1] + head[-1]. Unlike BLAS, it gives a row the same answer in any batch."""
    cdef Py_ssize_t i, feature, column, n_features = features.shape[1], n_columns = head.shape[1]
    cdef const float* weights
    cdef float* sums
    cdef float value
    with nogil:
        for i in range(features.shape[0]):
            sums, weights = &out[i, 0], &head[n_features, 0]
            for column in range(n_columns):
                sums[column] = weights[column]
            for feature in range(n_features):
                value, weights = features[i, feature], &head[feature, 0]
                if value != 0:  # most are, after a ReLU
                    for column in range(n_columns):  # vectorised
                        sums[column] += value * weights[column]


def activate(const float[:, ::1] outputs, Py_ssize_t n_labels, const double[:, ::1] ranges):
    """For each row, three lists: the labels' probabilities, the signals within their ranges, and the other columns."""
    cdef Py_ssize_t i, j, n_signals = ranges.shape[0]
    cdef double top, total
    rows = []
    for i in range(outputs.shape[0]):
        top, total = outputs[i, 0], 0
        for j in range(n_labels):
            top = max(top, outputs[i, j])
        for j in range(n_labels):
            total += exp(outputs[i, j] - top)
        probabilities = [exp(outputs[i, j] - top) / total for j in range(n_labels)]
        signals = [
            ranges[j, 0] + (ranges[j, 1] - ranges[j, 0]) * sigmoid(outputs[i, n_labels + j]) for j in range(n_signals)
        ]
        rows.append((probabilities, signals, [outputs[i, j] for j in range(n_labels + n_signals, outputs.shape[1])]))
    return rows


cpdef double sigmoid(double logit) noexcept:
    return 1 / (1 + exp(-within(logit, -30, 30)))


def place(spot, list answer, bint mirrored):
    """The x, y, width, height and landmarks in the picture of a face that a network saw at a spot.

    The answer starts as the refining net's: a logit, x, y, log height, log width, then x and y of five landmarks.
    """
    cdef double x = spot[X], y = spot[Y], size = spot[SIZE], roll = spot[ROLL], across, down
    cdef double down_x = -size * sin(roll), down_y = size * cos(roll), side = -1 if mirrored else 1
    points = []
    for i in (1, 7, 5, 9, 13, 11) if mirrored else (1, 5, 7, 9, 11, 13):
        across, down = side * within(answer[i], -1000, 1000), within(answer[i + 1], -1000, 1000)
        points.append((x + down_y * across + down_x * down, y - down_x * across + down_y * down))
    width, height = size * exp(within(answer[4], -2, 1)), size * exp(within(answer[3], -1, 1))
    return *points[0], width, height, tuple(points[1:])


cdef inline double rounded(double value, double per_unit) noexcept:
    return rint(value * per_unit) / per_unit + 0.0  # the sum turns -0.0 into 0.0


def round_named(tuple names, list values, double per_unit):
    """Each name's value, to the nearest 1 / per_unit. Python's round takes ten times as long."""
    return {names[i]: rounded(values[i], per_unit) for i in range(min(len(names), len(values)))}


def round_each(tuple values, double per_unit):
    return tuple([rounded(value, per_unit) for value in values])


def all_within(tuple points, double margin, double width, double height):
    """Whether each point is at least `margin` inside a picture."""
    cdef double x, y
    for x, y in points:
        if not (margin <= x <= width - margin and margin <= y <= height - margin):
            return False
    return True


def clip(double centre, double length, double limit):
    """The start and length of the part of a span that lies between 0 and limit, in quarters."""
    cdef double start = rounded(within(centre - length / 2, 0, limit), 4)
    return start, rounded(within(centre + length / 2, 0, limit), 4) - start
