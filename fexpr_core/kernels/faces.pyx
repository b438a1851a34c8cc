"""The arithmetic between a network's outputs and a face."""

from libc.math cimport exp, rint

cdef enum:
    CHUNK = 256


def apply_head(const float[:, ::1] features, const float[:, ::1] head, float[:, ::1] out):
    """Fill out with features @ head[:-1] + head[-1]. Unlike BLAS, it gives a row the same answer in any batch."""
    cdef Py_ssize_t i, k, chunk, feature, n_used, column, n_features = features.shape[1], n_columns = head.shape[1]
    cdef Py_ssize_t used[CHUNK]
    cdef const float* weights
    cdef float* sums
    cdef float value
    with nogil:
        for i in range(features.shape[0]):
            sums, weights = &out[i, 0], &head[n_features, 0]
            for column in range(n_columns):
                sums[column] = weights[column]
            for chunk in range((n_features + CHUNK - 1) // CHUNK):
                n_used = 0  # most features are zero after a ReLU, and a branch on each would be mispredicted
                for feature in range(chunk * CHUNK, min((chunk + 1) * CHUNK, n_features)):
                    used[n_used] = feature
                    n_used += features[i, feature] != 0
                for k in range(n_used):
                    value, weights = features[i, used[k]], &head[used[k], 0]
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


cdef inline double sigmoid(double logit) noexcept:
    return 1 / (1 + exp(-min(max(logit, -30), 30)))


cdef inline double rounded(double value, double per_unit) noexcept:
    return rint(value * per_unit) / per_unit + 0.0  # the sum turns -0.0 into 0.0


def round_named(tuple names, list values, double per_unit):
    """Each name's value, to the nearest 1 / per_unit. Python's round takes ten times as long."""
    return {names[i]: rounded(values[i], per_unit) for i in range(min(len(names), len(values)))}


def round_each(values, double per_unit):
    return [rounded(value, per_unit) for value in values]


def round_points(tuple points, double per_unit):
    return tuple([(rounded(x, per_unit), rounded(y, per_unit)) for x, y in points])
