# The rows that kernels hand to each other.

from libc.stdint cimport int32_t

cdef struct Hit:
    int32_t window
    int32_t score
    int32_t cluster

cdef enum:  # the columns of a spot
    X
    Y
    SIZE
    ROLL
    SCORE
    CLUSTER
